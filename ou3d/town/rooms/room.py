"""A room's shell, and finding places in it."""

from collections.abc import Iterator

import numpy as np

from ou3d.town.rooms import openings
from ou3d.town.rooms.forms import Group, around, block, lathe, thing
from ou3d.town.solids import sheet, turned
from ou3d.town.world import Kind, Plot, World

TRIES = 14  # places, before a piece is left out
Hole = tuple[float, float, float, float]  # in a wall: its middle, width, bottom and top


class Room:
    """A rectangle that lies along the axes. `taken` holds boxes [N, 2, 3] that nothing more may enter."""

    def __init__(self, world: World, plot: Plot, height: float, wall: float) -> None:
        self.world, self.plot, self.height, self.wall = world, plot, height, wall
        self.sides, self.area = plot.sides, plot.length * plot.width
        self.box = _moved(
            np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) * (plot.length, plot.width, height),
            (plot.x, plot.y, 0, plot.heading),
        )
        self.taken, self.filled, self.sights = np.empty((3, 0, 2, 3))
        self.holes: list[list[Hole]] = [[], [], [], []]

    def add(self, group: Group) -> None:
        """Without taking up any space."""
        for parts in group.things:
            self.world.add(parts)

    def put(self, group: Group, sight: bool = True) -> None:
        """A `sight` is something that a camera may be aimed at."""
        boxes = group.boxes()
        self.add(group)
        self.taken, self.filled = np.r_[self.taken, boxes], np.r_[self.filled, boxes]
        if sight:
            self.sights = np.r_[self.sights, boxes[np.ptp(boxes, axis=1).max(1) > 0.45]]

    def fits(self, box: np.ndarray) -> bool:
        low, high = box[0] + 0.025, box[1] - 0.025
        inside = (low[:2] > self.box[0, :2]).all() and (high < self.box[1]).all()
        return bool(inside and not ((low < self.taken[:, 1]) & (high > self.taken[:, 0])).all(1).any())

    def on_side(self, side: int, along: float, away: float = 0) -> tuple[float, float, float, float]:
        return *self.sides[side].at(along, away), 0, self.sides[side].heading

    def reserve(self, box: np.ndarray, place: tuple[float, ...]) -> None:
        self.taken = np.r_[self.taken, _moved(box, place)[None]]

    def wall_places(self, box: np.ndarray, gap: float = 0) -> Iterator[tuple[int, float, tuple[float, ...]]]:
        """The side, the distance along it and the place, wherever a box fits with its back to a wall."""
        for _ in range(TRIES):
            side = self.world.one_of(range(4))
            slack = max(self.sides[side].length - box[1, 0] + box[0, 0], 0) / 2
            along = slack * np.clip(self.world.between(-1.3, 1.3), -1, 1) - box[:, 0].mean()
            if self.fits(_moved(box, place := self.on_side(side, along, gap - min(box[0, 1], 0)))):
                yield side, along, place

    def against_wall(self, group: Group, clear: float = 0.45, gap: float = 0, sight: bool = True) -> bool:
        """`clear` metres are kept free before it."""
        box = group.bounds()
        for _, _, place in self.wall_places(box, gap):
            self.put(group.at(*place), sight)
            self.reserve(
                box + [[0, 0, 0], [0, clear, 0]]
                if clear and box[0, 2] > 0.5
                else np.array([[box[0, 0], box[1, 1], 0], [box[1, 0], box[1, 1] + clear, 0.3]]),
                place,
            )
            return True
        return False

    def in_the_open(self, group: Group, askew: float = 0.05) -> bool:
        world, group = self.world, group.centred()
        box = group.bounds()
        for _ in range(2 * TRIES):
            turn = world.one_of(range(4)) * np.pi / 2 + world.random.normal(0, askew)
            place = (*world.random.uniform(*self.box[:, :2]), 0, turn)
            if self.fits(_moved(box, place)):
                self.put(group.at(*place))
                return True
        return False

    def pierce(self, width: float, bottom: float, top: float, clear: float) -> tuple[int, tuple[float, ...]] | None:
        """Make a hole where there is space for one, and give its side and place."""
        box = np.array([[-width / 2 - 0.12, 0, bottom], [width / 2 + 0.12, clear, top]])
        for side, along, place in self.wall_places(box):
            if box[1, 0] * 2 < self.sides[side].length:
                self.holes[side].append((along, width, bottom, top))
                self.reserve(box, place)
                self.sights = np.r_[self.sights, _moved(box, place)[None]]
                return side, place
        return None

    def add_window(self, curtained: float) -> None:
        world = self.world
        width, sill = world.spread(0.6, 2.6), world.between(0.55, 1.2) if world.chance(0.88) else 0.12
        top = min(world.between(1.95, 2.6), self.height - 0.18)
        if hole := self.pierce(width, sill + 0.35, top, 0.08):  # low furniture may hide its foot
            side, place = hole
            self.holes[side][-1] = (*self.holes[side][-1][:2], sill, top)
            self.add(openings.window(world, width, sill, top, self.wall).at(*place))
            if world.chance(curtained):
                self.add(openings.curtains(world, width, sill, min(top + 0.15, self.height)).at(*place))

    def add_structure(self) -> None:
        """Chimney breasts, boxed-in corners, stub walls, columns and beams."""
        world, between, height = self.world, self.world.between, self.height
        for _ in range(world.random.poisson(min(self.area / 18, 1.5))):
            width, depth = world.one_of(((between(0.7, 2), between(0.15, 0.7)), (0.12, between(0.5, 1.3))))
            top = height if world.chance(0.9) else between(0.9, 1.3)
            self.against_wall(thing(world, Kind.WALL, block(width, depth, top)), 0, sight=False)
        if self.area > 18 and world.chance(0.3):
            size = between(0.25, 0.7)
            free = self.area > 30 and world.chance(0.5)
            shaft = (
                lathe((size / 2, 0), (size / 2, height))
                if free and world.chance(0.4)
                else block(size, size * between(0.4, 1), height)
            )
            for _ in range(world.one_of((1, 2, 3))):
                (self.in_the_open if free else self.against_wall)(thing(world, Kind.COLUMN, shaft), 0)
        if world.chance(0.25):
            side, width, drop = world.one_of(range(4)), between(0.15, 0.5), between(0.12, 0.4)
            beam = block(self.sides[side].length, width, (height - drop, height))
            for away in np.arange(world.one_of((0, between(0, 2))), self.sides[side - 1].length, between(1.5, 7)):
                self.add(thing(world, Kind.BEAM, beam).at(*self.on_side(side, 0, away)))

    def enclose(self, shared: int | None = None) -> None:
        """The floor, the ceiling, and the walls around their holes. The `shared` wall is a neighbour's."""
        world, plot, height = self.world, self.plot.grown(self.wall), self.height
        corners = np.stack(
            plot.at(*np.meshgrid([-plot.length / 2, plot.length / 2], [-plot.width / 2, plot.width / 2])), -1
        )
        for kind, z in ((Kind.FLOOR, 0), (Kind.CEILING, height)):
            self.add(thing(world, kind, sheet(np.dstack([corners, np.full((2, 2), z)]))))
        skirting, y = world.between(0.06, 0.18), (-self.wall, 0)
        for side in {0, 1, 2, 3} - {shared}:
            end, solids = self.sides[side].length / 2 + self.wall, []
            x = -end
            for along, width, bottom, top in [*sorted(self.holes[side]), (end, 0, 0, height)]:
                plain, hole = (x, along - width / 2), around(along, width)
                solids += [block(plain, y, height), block(plain, 0.015, skirting), block(hole, y, (top, height))]
                solids += [block(hole, y, bottom)] if bottom else []
                x = hole[1]
            self.add(thing(world, Kind.WALL, *solids).at(*self.on_side(side, 0)))


def _moved(box: np.ndarray, place: tuple[float, ...]) -> np.ndarray:
    """The box around a box that is turned and moved."""
    middle, half = (
        turned(box.mean(0), place[3]) + place[:3],
        np.abs(turned(np.diag(box[1] - box[0]), place[3])).sum(0) / 2,
    )
    return np.array([middle - half, middle + half])
