"""Houses, blocks, halls, glasshouses, tanks, stands and parking decks."""

import numpy as np

from ou3d.town.fixtures import car
from ou3d.town.solids import SQUARE, beams, box, circle, loft, ribbon, ring, sheet, turned
from ou3d.town.world import Kind, Plot, Surface, World

ROOFS = ((165, 88, 66), (105, 102, 104), (140, 96, 78), (72, 72, 78), (190, 190, 192), (182, 112, 84))
WALLS = (205, 196, 180)
FOOTING = -6.0  # metres: walls reach the ground on the low side of a slope too


def building(world: World, plot: Plot, height: float, pitched: float, wings: int = 0) -> None:
    """`pitched` is the chance of a pitched roof. Wings are lower or as high, and part of the same object."""
    dark = world.chance(0.06)
    roof = Surface(Kind.BUILDING, world.one_of(ROOFS), world.spread(0.1, 0.9), fuzz=world.spread(0.002, 0.025))
    roof = roof._replace(answer=world.between(0.1, 0.7)) if dark else roof
    wall = Surface(Kind.BUILDING, WALLS, world.between(0.2, 0.8), stop=world.one_of((1, 1, 0.9, 0.7)))
    if world.chance(0.04):
        roof = wall = Surface(Kind.BUILDING, (190, 205, 210), 0.2, cover=world.between(0.4, 0.9), stop=0.3)
    parts = wing(world, plot.length, plot.width, height, world.chance(pitched), roof, wall)
    for _ in range(wings):
        length, width = plot.length * world.between(0.25, 0.7), plot.width * world.between(0.4, 1)
        low = max(height * world.one_of((1, world.between(0.3, 1))), 2.2)
        at = (world.between(-0.5, 0.5) * plot.length, world.one_of((-0.5, 0.5)) * plot.width, 0)
        annexe, turn = wing(world, length, width, low, world.chance(pitched * 0.7), roof, wall), world.one_of((0, 1))
        parts += [(turned(triangles, turn * np.pi / 2) + at, surface) for triangles, surface in annexe]
    world.stand(parts, plot)
    world.take(plot)


def tank(world: World, plot: Plot) -> None:
    """Round: a silo, a dome or a spire."""
    radius, height = min(plot.length, plot.width) / 2, world.spread(3, 25)
    rise, plan = radius * world.spread(0.05, 2.5), circle(radius)
    rings = [ring(plan * np.cos(angle), height + rise * np.sin(angle)) for angle in (0, 0.5, 1, 1.5)]
    skin = Surface(Kind.BUILDING, world.one_of(ROOFS), world.between(0.2, 0.8))
    world.stand([(loft(ring(plan, FOOTING), *rings[:: world.one_of((1, 3))]), skin)], plot)
    world.take(plot)


def stand(world: World, plot: Plot) -> None:
    """Raked seats."""
    across = np.repeat(np.linspace(-0.5, 0.5, int(plot.width / 0.9) + 2) * plot.width, 2)
    z = np.r_[FOOTING, world.between(1, 4) + world.between(0.35, 0.65) * (across[:-2] - across[0]), FOOTING]
    ends = [np.stack([0 * z + side * plot.length / 2, across, z], 1) for side in (-1, 1)]
    world.stand([(ribbon(*ends), Surface(Kind.BUILDING, world.one_of(ROOFS), 0.5, fuzz=0.05))], plot)
    world.take(plot)


def parking_deck(world: World, plot: Plot) -> None:
    """A roof with cars, railings and a ramp, which is no bridge."""
    height, plan = world.spread(2.6, 12), SQUARE * plot[2:4]
    deck = Surface(Kind.BUILDING, (130, 130, 132), world.spread(0.1, 0.6), fuzz=world.spread(0.002, 0.02))
    wall = Surface(Kind.BUILDING, WALLS, world.between(0.2, 0.8), cover=world.between(0.1, 1))
    rail = ring(plan, height + world.between(0.8, 1.5))
    parts = [
        (box(plot.length, plot.width, height - 0.4, height), deck),
        (ribbon(ring(plan, FOOTING), rail), wall),
        (beams(rail[:-1], rail[1:], world.spread(0.05, 0.2)), deck._replace(stop=0.5)),
    ]
    if (run := height / world.between(0.1, 0.2)) < plot.length:
        slope = np.array([(-run / 2, plot.width / 2, 0), (run / 2, plot.width / 2, height)])
        parts.append((ribbon(slope, slope + (0, world.between(3, 7), 0)), deck))
    world.stand(parts, plot)
    full, level = world.spread(0.05, 0.8), world.height(plot.x, plot.y) + height
    for aisle in plot.divided(plot.length, 16):
        for bay in aisle.part(0, 0, plot.length - 2, min(aisle.width - 1, 10.4)).divided(2.6, 5.2):
            if world.chance(full):
                world.add(car(world), (bay.x, bay.y, level), bay.heading + np.pi / 2)
    world.take(plot)


def wing(
    world: World, length: float, width: float, height: float, pitched: bool, roof: Surface, wall: Surface
) -> list[tuple[np.ndarray, Surface]]:
    plan, parapet = SQUARE * (length, width), 0 if pitched or world.chance(0.5) else world.between(0.2, 1.2)
    open_sided = height < 7 and world.chance(0.07)
    walls = [] if open_sided else [ribbon(ring(plan, FOOTING), ring(plan, height + parapet))]
    eave = 0 if parapet else world.spread(0.05, 1.2)
    tiles, gables, ridge = roof_over(world, length + 2 * eave, width + 2 * eave, pitched)
    tops = [tiles + (0, 0, height)]
    if parapet:
        tops.append(ribbon(ring(plan, height + parapet), ring(plan - SQUARE * 0.7, height + parapet)))
    if world.cell < 1.2:
        if wall.stop < 1:
            walls += [box(length - 0.4, width - 0.4, z - 0.2, z) for z in np.arange(0.3, min(height - 1, 20), 3)]
        if height > 3.5 and world.chance(0.2):  # piers or a colonnade, which are no poles
            x, reach = np.arange(-length / 2, length / 2, world.between(3, 8)), world.between(0.2, 1.2)
            for y in (-width / 2 - reach, width / 2 + reach):
                feet = np.stack([x, 0 * x + y, 0 * x - 1], 1)
                walls.append(beams(feet, feet + (0, 0, height + 1), world.between(0.15, 0.45)))
        if height > 5 and world.chance(0.4):
            reach, span = world.between(0.8, 2), length * world.between(0.2, 1)
            walls += [box(span, width + 2 * reach, z, z + 0.3) for z in np.arange(2.8, min(height - 1, 30), 3)]
    for _ in range(min(world.random.poisson(world.spread(0.1, 2) * np.sqrt(length * width) / 2.5), 20)):
        # Chimneys, dormers and plant.
        u, v, large = world.between(-0.42, 0.42), world.between(-0.35, 0.35), world.chance(0.4)
        size = np.minimum(world.random.uniform(0.6, 1.4, 2) * (world.spread(1.5, 6) if large else 0.7), width / 2.5)
        top = height + ridge * (1 - 2 * abs(v)) + world.between(0.3, 1.3 if pitched else 2.8)
        tops.append(box(size[0], size[1], height, top, (u * length, v * width)))
    if world.chance(0.1):
        walls.append(beams((0, 0, height), (0, 0, height + ridge + world.between(1, 4)), 0.05))
    # A pulse that grazes a gutter or a railing carries on to the ground.
    edge = plan + SQUARE * 2 * eave
    rim = ribbon(ring(edge, height + parapet), ring(edge + SQUARE * world.between(0.2, 0.7), height + parapet))
    if not pitched and world.chance(0.2):
        rim = np.concatenate([rim, beams(ring(plan, height + 1.1)[:-1], ring(plan, height + 1.1)[1:], 0.06)])
    sides = np.concatenate([*walls, gables + (0, 0, height)])
    return [(np.concatenate(tops), roof), (sides, wall), (rim, roof._replace(cover=0.8, stop=0.1))]


def roof_over(world: World, length: float, width: float, pitched: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """Its faces, its gable ends and its rise."""
    plan, nothing = SQUARE * (length, width), np.zeros((0, 3, 3))
    if not pitched:
        return loft(ring(plan, (plan[:, 1] + width / 2) * world.one_of((0, 0.02, 0.05)))), nothing, 0
    spans = max(round(width / world.spread(7, 40)), 1)
    rise = min(width / spans / 2 * world.spread(0.15, 1.5), 8)
    if spans == 1 and world.chance(0.4):  # hipped, or a mansard
        inset = min(length, width) * world.one_of((1, 1, world.between(0.2, 0.6)))
        return loft(ring(plan, 0), ring(plan - SQUARE * inset, rise)), nothing, rise
    share = np.linspace(0, 1, 9)[:-1]
    profile = world.one_of((*[1 - np.abs(2 * share - 1)] * 5, np.sin(np.pi * share), share * 0.8))
    z = rise * np.append(np.tile(profile, spans), 0)
    y = np.linspace(-width / 2, width / 2, len(z))
    ends = np.stack([np.stack([0 * z + side * length / 2, y, z], 1) for side in (-1, 1)])
    return sheet(ends), ribbon(ends, ends * (1, 1, 0)) * (max(1 - 0.4 / length, 0), 1, 1), rise
