"""A world drawn at random: land, then water and crossings, streets and power lines, then the blocks between them."""

from collections.abc import Callable, Sequence

import numpy as np

from ou3d.town import bridges, districts, fixtures, land, plants, power
from ou3d.town.plants import Species
from ou3d.town.world import Plot, World

Use = Callable[[World, Plot, Sequence[Species]], None]
CELLS = 170  # on a side of the land's rasters


def random_world(size: float, random: np.random.Generator, urban: float | None = None) -> World:
    """`urban` is the share of the blocks that are built on."""
    world = World(size, max(size / CELLS, 0.25), random)
    urban = world.one_of((0, 0.1, 0.5, 0.8, 0.9, 1, 1)) if urban is None else urban
    land.shape_land(world)
    if urban > 0.6:
        world.z *= world.between(0.2, 1.3)
    if world.chance(0.15 if urban > 0.6 else 0.45):
        land.flood(world)
    return settled(world, urban, districts.TOWN, districts.COUNTRY)


def settled(world: World, urban: float, town: Sequence[Use], country: Sequence[Use], scale: float = 1) -> World:
    """With blocks, `scale` times as large as usual, that are put to these uses."""
    random, size = world.random, world.size
    trees = [plants.species(world) for _ in range(int(world.between(1, 6)))]
    if world.chance(0.5):  # one season for all
        trees = [each._replace(leaves=trees[0].leaves) for each in trees]
    margin = world.between(0, 40)
    x, y = random.uniform(-0.5, 0.5, 2) * margin + size / 2
    whole = Plot(x, y, size + margin, size + margin)
    blocks = _blocks(world, whole, scale * world.spread(45, 110 if urban > 0.3 else 220), urban)
    for _ in range(random.poisson((0.6 if world.wet.any() else 0.1) * min(size / 120, 1.3))):
        bridges.crossing(world)
    for _ in range(random.poisson(0.15 if urban > 0.6 else 0.7)):
        x, y = random.uniform(0.1, 0.9, 2) * size
        route = Plot(x, y, 2.5 * size, 0, world.between(0, np.pi))
        power.power_line(world, route, lattice=world.chance(0.4 if urban < 0.6 else 0.15))
    for street in world.streets:
        _furnish(world, street, trees)
    tastes = [(uses, random.dirichlet([0.5] * len(uses))) for uses in (town, country)]
    for block in blocks:
        uses, shares = tastes[not world.chance(urban)]
        uses[random.choice(len(uses), p=shares)](world, block, trees)
    return world


def _blocks(world: World, plot: Plot, longest: float, urban: float) -> list[Plot]:
    """Halve a plot again and again, with a street, a canal, a ditch or nothing between the halves."""
    if plot.width > plot.length:
        plot = plot.part(0, 0, plot.width, plot.length, np.pi / 2)
    if plot.length < longest * world.between(0.7, 1.5):
        return [plot]
    cut, gap = plot.length * world.between(-0.2, 0.2), 0.0
    line = plot.part(cut, 0, plot.width, 0, np.pi / 2)
    if world.chance(0.3 + 0.65 * urban):
        road, water = world.spread(4, 14), world.spread(5, 22) * world.chance(0.1)
        gap = min(road + water + 4, plot.length / 3)
        _street(world, line._replace(width=gap), road + water)
        if water:
            land.dig(world, line._replace(width=water), world.between(0.4, 3), world.one_of((20, 20, 0.7)))
    elif world.chance(0.35):
        gap = world.spread(1.5, 9)
        land.dig(world, line._replace(width=gap), world.between(0.2, 1.2), world.spread(0.3, 1.5))
    halves = []
    for sign in (-1, 1):
        length = plot.length / 2 - sign * cut - gap / 2
        halves += _blocks(world, plot.part(sign * (plot.length - length) / 2, 0, length, plot.width), longest, urban)
    return halves


def _street(world: World, street: Plot, roadway: float) -> None:
    start, end = world.height(*street.at(np.array([-0.5, 0.5]) * street.length, 0))
    middle = world.height(street.x, street.y)
    if abs(middle - (start + end) / 2) < 4 and world.chance(0.75):
        sunk = world.between(-5, 3) * world.chance(0.08)
        world.level(street, (start + end) / 2 + sunk, world.spread(0.5, 12), (end - start) / street.length)
    kerb = world.between(0.05, 0.18)
    world.pave(street, land.paving(world) if world.chance(0.7) else land.grass(world), kerb)
    world.pave(street._replace(width=min(roadway, street.width)), land.asphalt(world), -kerb)
    world.take(street)
    world.streets.append(street)


def _furnish(world: World, street: Plot, trees: Sequence[Species]) -> None:
    for side in (-1, 1):
        kerb = street.part(0, side * (street.width / 2 - 1.5), street.length, 1, np.pi * (side > 0))
        parked, shaded = world.between(-0.5, 0.9), world.chance(0.3) and world.one_of(trees)
        for bay in kerb.divided(5.8, 1):
            if world.look_up(world.wet, bay.x, bay.y):
                continue
            if world.chance(parked):
                fixtures.park(world, bay.part(0, 1.5, 0, 0))
            if shaded and world.chance(0.5):
                plants.tree(world, *bay.at(1.5, 0), shaded)
            if world.chance(0.2):
                fixtures.post(world, bay)
            if world.chance(0.1):
                fixtures.clutter(world, bay.part(-2, -0.6, 0, 0))
    if world.chance(0.2):
        power.power_line(world, street.part(0, street.width / 2 - 0.5, street.length / 2, 0), lattice=False)
