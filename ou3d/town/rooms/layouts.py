"""What each kind of room holds, and where people put it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ou3d.town.rooms import belongings, plumbing, seats, storage, tables
from ou3d.town.rooms.forms import Group, around, block, thing
from ou3d.town.rooms.openings import door
from ou3d.town.rooms.room import Room
from ou3d.town.world import Kind, Plot, World

Maker = Callable[[World], Group]


def _flanked(world: World, middle: Group, make: Maker, chance: float) -> Group:
    low, high = middle.bounds()[:, 0]
    for side, edge in ((-1, low), (1, high)):
        if world.chance(chance):
            piece = make(world)
            middle += piece.at(edge - piece.bounds()[int(side < 0), 0] + side * world.between(-0.03, 0.1))
    return middle


def _bedroom(room: Room) -> None:
    world = room.world
    for _ in range(2 if room.area > 18 and world.chance(0.2) else 1):
        bed = seats.bed(world)
        stands = storage.night_stand if world.chance(0.8) else tables.side_table
        if not (world.chance(0.85) and room.against_wall(_flanked(world, bed, stands, 0.8), 0.3)):
            room.against_wall(bed if world.chance(0.6) else bed.centred().at(turn=np.pi / 2), 0.3)


def _living_room(room: Room) -> None:
    world = room.world
    for number in range(world.one_of((1, 2, 2))):
        sofa = seats.sofa(world)
        group = _flanked(world, sofa, tables.side_table, 0.4)
        if not number and world.chance(0.8):
            low = tables.coffee_table if world.chance(0.85) else seats.footstool
            group += low(world).at(world.between(-0.2, 0.2), min(sofa.bounds()[1, 1], 1.4) + world.between(0.25, 0.55))
        if not (
            world.chance(0.75) and room.against_wall(group, 0.2, world.spread(0.02, 0.3)) or room.in_the_open(group)
        ):
            room.against_wall(sofa)
    for _ in range(world.one_of((0, 1, 1, 2))):
        room.in_the_open(seats.armchair(world), 0.5)


def _kitchen(room: Room) -> None:
    """Runs of units that meet in the corners."""
    world, first = room.world, room.world.one_of(range(4))
    for turn in range(world.one_of((1, 2, 2, 2, 3, 3))):
        side, start = (first + turn) % 4, 0.62 * (turn > 0)
        full = room.sides[side].length
        length = min((full - start) * world.one_of((1, 1, world.between(0.5, 1))), 5.5)
        along = start + (length - full) / 2 if turn else (full - length) / 2
        room.put(plumbing.kitchen_run(world, length, room.height).at(*room.on_side(side, along)))
        room.reserve(np.array([[-length / 2, 0, 0], [length / 2, 1.3, 0.3]]), room.on_side(side, along))
    if world.chance(0.6):
        room.in_the_open(plumbing.island(world) if world.chance(0.6) else tables.dining_set(world), 0)


def _bathroom(room: Room) -> None:
    world = room.world
    if world.chance(0.7):
        room.against_wall(plumbing.bathtub(world, min(room.plot.length, room.plot.width)), 0)
    for _ in range(2 if room.area > 9 else 1):
        stand, toilet = plumbing.washstand(world), plumbing.toilet(world)
        if not (
            world.chance(0.5)
            and room.against_wall(
                stand + toilet.at(world.one_of((-1, 1)) * (stand.bounds()[1, 0] + world.between(0.3, 0.5))), 0.2
            )
        ):
            room.against_wall(toilet, 0.3)
            room.against_wall(stand, 0.3)


def _dining_room(room: Room) -> None:
    for _ in range(max(int(room.area / 14), 1)):
        any(room.in_the_open(tables.dining_set(room.world)) for _ in range(2))


def _meeting_room(room: Room) -> None:
    width = max(room.plot.length, room.plot.width) * room.world.between(0.4, 0.6)
    if not room.in_the_open(tables.dining_set(room.world, width), 0):
        _dining_room(room)


def _office(room: Room) -> None:
    world = room.world
    for _ in range(min(int(room.area / 7) + 1, 7)):
        desk = tables.desk(world)
        if world.chance(0.2):
            desk += plumbing.wall_unit(
                world, world.between(0.8, 1.5), 0.35, world.between(1.3, 1.5), world.between(1.8, 2.1)
            )
        elif world.chance(0.15):  # a partition
            desk += thing(world, Kind.WALL, block(1.8, (-0.06, 0), world.between(1.1, 1.7)))
        if not (world.chance(0.75) and room.against_wall(desk, 0.1)):
            room.in_the_open(desk)


def _in_rows(room: Room, make: Callable[[], Group], aisles: tuple[float, float]) -> None:
    piece = make().centred()
    for cell in room.plot.grown(-0.7).divided(*(np.ptp(piece.bounds(), axis=0)[:2] + aisles))[:30]:
        placed = piece.at(cell.x, cell.y, 0, cell.heading + room.world.random.normal(0, 0.03))
        if room.fits(placed.bounds()):
            room.put(placed)


def _classroom(room: Room) -> None:
    world = room.world
    make = world.one_of(
        (lambda: tables.desk(world, True), lambda: tables.dining_set(world), lambda: seats.chair(world))
    )
    _in_rows(room, make, (world.between(0.15, 0.7), world.between(0.4, 0.8)))


def _shop(room: Room) -> None:
    def stack() -> Group:
        shelves = storage.shelves(room.world, room.world.between(1.2, 2.6))
        return shelves + shelves.at(turn=np.pi)

    _in_rows(room, stack, (room.world.between(0.3, 1.2), room.world.between(1.1, 2)))


class Purpose(NamedTuple):
    share: float
    sizes: tuple[float, float]  # of a side, in metres
    arrange: Callable[[Room], None]
    by_walls: dict[Maker, float]  # how many, on average
    hung: dict[Maker, float]
    homely: bool = True


_ART: dict[Maker, float] = {belongings.picture: 4.5, storage.wall_shelves: 0.3, belongings.sconce: 0.2}
_BOARDS: dict[Maker, float] = {
    belongings.board: 1.2,
    belongings.picture: 2,
    storage.wall_shelves: 0.4,
    belongings.hung_screen: 0.3,
}
_STORES: dict[Maker, float] = {storage.shelves: 1.5, storage.dresser: 1, storage.wardrobe: 0.6, seats.chair: 0.8}
PURPOSES = (
    Purpose(
        24,
        (2.9, 5.6),
        _bedroom,
        {
            storage.dresser: 1.4,
            storage.wardrobe: 0.4,
            tables.desk: 0.4,
            storage.shelves: 0.5,
            storage.television: 0.25,
            seats.armchair: 0.3,
            seats.chair: 0.3,
            belongings.floor_lamp: 0.25,
            seats.footstool: 0.2,
        },
        _ART | {belongings.hung_cloth: 0.5},
    ),
    Purpose(
        24,
        (3.5, 7.5),
        _living_room,
        {
            storage.television: 0.9,
            storage.shelves: 0.9,
            storage.dresser: 0.6,
            seats.armchair: 0.5,
            tables.side_table: 0.6,
            belongings.floor_lamp: 0.7,
            belongings.plant: 0.6,
            storage.wardrobe: 0.2,
            seats.chair: 0.4,
        },
        _ART | {belongings.hung_screen: 0.25},
    ),
    Purpose(
        16,
        (2.5, 5.5),
        _kitchen,
        {
            plumbing.appliance: 0.4,
            storage.wardrobe: 0.2,
            storage.shelves: 0.2,
            tables.side_table: 0.2,
            seats.chair: 0.3,
        },
        {belongings.picture: 1},
    ),
    Purpose(
        11,
        (1.8, 3.4),
        _bathroom,
        {storage.dresser: 0.15},
        {belongings.hung_cloth: 2, belongings.picture: 0.6, belongings.sconce: 0.6},
    ),
    Purpose(
        8,
        (3.3, 7),
        _dining_room,
        {
            storage.dresser: 0.9,
            storage.wardrobe: 0.7,
            belongings.plant: 0.5,
            tables.side_table: 0.4,
            seats.chair: 0.8,
            storage.shelves: 0.3,
            belongings.floor_lamp: 0.2,
        },
        _ART,
    ),
    Purpose(
        10,
        (2.7, 7),
        _office,
        _STORES | {seats.sofa: 0.2, plumbing.appliance: 0.1, belongings.plant: 0.2},
        _BOARDS,
        False,
    ),
    Purpose(
        4,
        (5, 9.5),
        _classroom,
        _STORES | {plumbing.island: 0.4, belongings.easel: 0.6, tables.desk: 0.6},
        _BOARDS | {belongings.board: 3},
        False,
    ),
    Purpose(
        3,
        (3.8, 8),
        _meeting_room,
        {seats.chair: 2, storage.dresser: 0.5, storage.television: 0.3, belongings.easel: 0.3},
        _BOARDS,
        False,
    ),
    Purpose(2.5, (5, 9), _shop, {storage.shelves: 5, plumbing.island: 0.4, tables.side_table: 0.5}, _ART, False),
)
CORRIDOR = Purpose(
    2.5,
    (4, 12),
    lambda _: None,
    {tables.side_table: 0.3, storage.shelves: 0.2, seats.chair: 0.3},
    _ART | {belongings.board: 0.4, belongings.hung_cloth: 0.4},
    False,
)


def _purpose(world: World) -> Purpose:
    shares = np.array([each.share for each in (*PURPOSES, CORRIDOR)])
    return (*PURPOSES, CORRIDOR)[world.random.choice(len(shares), p=shares / shares.sum())]


def furnished_room(world: World) -> Room:
    """A room, and those that can be seen from it."""
    purpose = _purpose(world)
    length, width = (world.spread(*purpose.sizes) for _ in range(2))
    width = world.between(1.2, 2.8) if purpose is CORRIDOR else width
    height = world.spread(2.3, 2.9 if purpose.homely else 3.4) + world.chance(0.07) * world.between(0, 1.5)
    room = Room(world, Plot(0, 0, length, width), height, world.spread(0.1, 0.3))
    _arrange(room, purpose)
    open_sides = set()
    for _ in range(world.one_of((1, 2, 2, 3)) + 3 * (purpose is CORRIDOR)):
        open_sides |= _add_doorway(room)
    _finish(room, purpose)
    room.enclose()
    for side in open_sides:
        # As long as the wall that it shares, so that no two neighbours overlap.
        purpose = CORRIDOR if world.chance(0.5) else world.one_of(PURPOSES[:6])
        width, wall = world.between(1, 2) if purpose is CORRIDOR else world.spread(*purpose.sizes), room.sides[side]
        beyond = Room(world, wall.part(0, -room.wall - width / 2, wall.length, width), height, room.wall)
        beyond.reserve(np.array([[-wall.length / 2, 0, 0], [wall.length / 2, 0.5, height]]), beyond.on_side(2, 0))
        if purpose.arrange is not _kitchen:  # its units would ignore the way in
            purpose.arrange(beyond)
        _add_doorway(beyond, shut=True)
        _finish(beyond, purpose, 0.4)
        beyond.enclose(shared=2)
    return room


def _arrange(room: Room, purpose: Purpose) -> None:
    if purpose.arrange is _kitchen:
        purpose.arrange(room)
        room.add_structure()
    else:
        room.add_structure()
        purpose.arrange(room)


def _add_doorway(room: Room, shut: bool = False) -> set[int]:
    """Gives its side, if one can see through it."""
    world, arch = room.world, not shut and room.world.chance(0.25)
    width = world.spread(0.8, 3) if arch else world.between(0.68, 0.98) * world.one_of((1, 1, 1, 1, 1.8))
    top = min(world.between(2, 2.7 if arch else 2.15), room.height - 0.1)
    if not (hole := room.pierce(width, 0, top, 0.6)):
        return set()
    swing = (
        0
        if shut
        else world.one_of(
            (0, 0, 0, world.between(0.1, 1.3), world.between(1.3, 1.8), world.between(1.4, 3), -world.between(0.5, 1.6))
        )
    )
    if not arch:
        room.add(door(world, width, top, room.wall, swing).at(*hole[1]))
    return {hole[0]} if arch or swing else set()


def _finish(room: Room, purpose: Purpose, plenty: float = 1) -> None:
    world, poisson = room.world, room.world.random.poisson
    plenty *= world.spread(0.7, 1.8)
    for _ in range(world.one_of((0, 1, 1, 2, 2, 3))):
        room.add_window(0.45 if purpose.homely else 0.12)
    by_walls = purpose.by_walls | {belongings.radiator: 0.2, belongings.litter: 2.5}
    makers = [make for make, count in by_walls.items() for _ in range(poisson(count * plenty))]
    for make in sorted(makers, key=lambda make: world.random.random() + (make is belongings.litter)):
        room.against_wall(make(world), 0.3, world.spread(0.015, 0.12))
    for make, count in (purpose.hung | {belongings.fitting: 2}).items():
        for _ in range(poisson(count * plenty)):
            room.against_wall(make(world), 0.15, sight=make is not belongings.fitting)
    loose: dict[Maker, float] = {
        belongings.litter: world.spread(0.3, 6),
        belongings.laundry: 0.4,
        seats.chair: 0.2,
        belongings.person: 0.1,
    }
    for make, count in loose.items():
        for _ in range(poisson(count * plenty * min(room.area / 15, 1.5))):
            room.in_the_open(make(world), 1)
    plot = room.plot
    if purpose.homely and world.chance(0.5):
        rug = block(
            plot.length * world.between(0.2, 0.7),
            around(0, plot.width * world.between(0.2, 0.7)),
            world.spread(0.005, 0.025),
        )
        room.add(thing(world, Kind.FLOOR, rug).at(plot.x + world.between(-0.2, 0.2), plot.y, 0, plot.heading))
    if purpose.homely or world.chance(0.2):
        light = belongings.ceiling_lamp(world, world.one_of((0, world.between(0.2, room.height - 1.75))))
        cells = plot.divided(4, 4) if world.chance(0.7) else []
    else:
        light = thing(world, Kind.LAMP, block(1.2, world.between(0.15, 0.6), (-0.08, 0))).at(
            z=-world.one_of((0, 0, 0.35))
        )
        cells = plot.divided(2.5, 2.5) if world.chance(0.6) else []
    for cell in cells:
        room.add(light.at(cell.x, cell.y, room.height))
