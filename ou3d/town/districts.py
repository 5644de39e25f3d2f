"""What a block of land may be used for. Each function fills a plot, with trees of the given species."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.spatial import cKDTree

from ou3d.town import buildings, fixtures, land, plants
from ou3d.town.plants import Species
from ou3d.town.world import Plot, World


def old_town(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Houses shoulder to shoulder around yards and sheds."""
    height, depth, pitched = world.spread(5, 24), world.between(7, 16), world.between(0.2, 1.3)
    world.pave(block, world.one_of((land.paving, land.grass))(world))
    if world.chance(0.3):
        world.level(block, world.height(block.x, block.y), 15)
    for side in block.sides:
        row = side.part(0, depth / 2, side.length, depth)
        for lot in row.divided(world.spread(5, 30), depth):
            if world.is_free(lot.part(0, 0, lot.length / 2, depth / 2)) and world.chance(0.92):
                house = lot.part(0, 0, depth, lot.length, np.pi / 2) if world.chance(0.25) else lot
                buildings.building(world, house, height * world.between(0.7, 1.2), pitched, world.chance(0.4))
    yard = block.grown(-depth)
    if min(yard.length, yard.width) > 3:
        if world.chance(0.3):
            world.level(yard, world.height(yard.x, yard.y) + world.between(-3, 3), 15)
        for garden in yard.divided(world.between(6, 18), world.between(8, 18)):
            _garden(world, garden, trees, world.between(0.5, 2))


def shanties(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Small houses packed so that little ground shows."""
    world.pave(block, world.one_of((land.paving, land.soil))(world))
    built, pitched, askew = world.between(0.7, 1), world.between(0.2, 0.9), world.spread(0.01, 0.2)
    for lot in block.divided(world.between(5, 11), world.between(6, 14)):
        house = lot.grown(-world.between(0, 0.7)).part(0, 0, 0, 0, world.random.normal(0, askew))
        house = house._replace(length=lot.length * world.between(0.8, 1.05), width=lot.width * world.between(0.7, 1.05))
        if world.chance(built) and world.is_free(lot.grown(-1.5)):
            buildings.building(world, house, world.spread(2.4, 10), pitched, world.chance(0.2))
        else:
            _garden(world, lot, trees, 2)


def suburb(world: World, block: Plot, trees: Sequence[Species]) -> None:
    size, lush, askew = world.spread(15, 42), world.spread(0.4, 4), world.one_of((0, 0, 0.5))
    for lot in block.divided(size, size * world.between(0.9, 1.4)):
        length, width = np.minimum((world.between(8, 22), world.between(6, 12)), (lot.length - 3, lot.width - 3))
        shift = world.random.uniform(-0.35, 0.35, 2) * (lot.length - length, lot.width - width)
        house = lot.part(shift[0], shift[1], length, width, world.random.normal(0, askew))
        if width > 3 and length > 3 and world.is_free(house) and world.chance(0.88):
            if world.chance(0.6):
                world.level(house.grown(world.between(0, 5)), world.height(house.x, house.y), world.spread(0.6, 15))
            world.pave(house.part(world.between(-6, 6), -width / 2, 5, 12), land.paving(world))
            buildings.building(world, house, world.spread(2.4, 8), 0.8, world.random.poisson(0.9))
        _garden(world, lot, trees, lush)


def works(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Halls, towers, tanks and stands, in a paved yard."""
    if world.chance(0.7):
        world.level(block, world.height(block.x, block.y) + world.between(-1, 1.5), world.spread(0.5, 15))
    world.pave(block, world.one_of((land.asphalt, land.paving, land.soil, land.grass))(world))
    for lot in block.divided(world.spread(30, 200), world.spread(25, 150)):
        plot = lot.part(0, 0, lot.length * world.between(0.45, 0.95), lot.width * world.between(0.4, 0.92))
        if not world.is_free(plot):
            continue
        if world.chance(0.12):  # a raised or sunken square
            world.level(plot, world.height(plot.x, plot.y) + world.between(-6, 3), world.spread(1, 15))
        elif world.chance(0.22):
            sort = world.one_of((buildings.tank, buildings.stand, buildings.parking_deck))
            sort(world, plot._replace(width=min(plot.width, 35)))
        else:
            height = world.spread(3.2, 14) if world.chance(0.7) else world.spread(12, 60)
            buildings.building(world, plot, height, 0.35, world.random.poisson(1.2))
    for spot in _spots(world, block, world.spread(0.001, 0.02)):
        fixtures.park(world, spot, 0.4) if world.chance(0.25) else fixtures.clutter(world, spot)
    _plant(world, block, trees, world.spread(0.0003, 0.004))
    for spot in _spots(world, block, 0.0005):
        fixtures.post(world, spot)
    _enclose(world, block, 0.5)


def car_park(world: World, block: Plot, trees: Sequence[Species]) -> None:
    if world.chance(0.6):
        world.level(block, world.height(block.x, block.y), world.spread(0.5, 15), world.between(-0.02, 0.02))
    world.pave(block, land.asphalt(world))
    full, lorries = world.spread(0.05, 0.9), world.one_of((0.02, 0.02, 0.02, 0.5))
    for aisle in block.divided(block.length, 16)[:4]:
        for bay in aisle.part(0, 0, min(aisle.length, 60), 10.4).divided(2.6, 5.2):
            if world.chance(full) and world.is_free(bay):
                fixtures.park(world, bay.part(0, 0, 0, 0, np.pi / 2), lorries)
    for spot in _spots(world, block, 0.0015):
        fixtures.post(world, spot)
    _plant(world, block, trees, world.spread(0.0002, 0.004))
    _enclose(world, block, 0.4)


def playing_fields(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Pitches and courts within nets and floodlights, and lit lawns or squares between them."""
    world.pave(block, world.one_of((land.grass, land.paving, land.soil))(world))
    light, mast = fixtures.lamp(world, world.spread(4, 13)), fixtures.lamp(world, world.spread(11, 30))
    for lot in block.divided(world.spread(25, 90), world.spread(20, 60)):
        pitch = lot.grown(-world.between(1, 5))
        free = world.is_free(pitch) and min(pitch.length, pitch.width) > 8
        if free and world.chance(0.5):
            world.pave(pitch, world.one_of((land.grass, land.asphalt))(world))
            height, lit = world.spread(2, 9), world.chance(0.6)
            for side in pitch.sides:
                fixtures.netting(world, side, height)
                for stretch in side.divided(world.between(18, 40), 1) if lit else ():
                    world.stand(mast, stretch.part(0, -world.between(0, 1.5), 0, 0, np.pi / 2))
            world.take(pitch)
        elif free and world.chance(0.3):
            buildings.building(world, pitch.grown(-2), world.spread(5, 14), 0.5)
        for spot in _spots(world, lot, world.spread(0.001, 0.006)):
            world.stand(light, spot)
    _plant(world, block, trees, world.spread(0.0003, 0.005))


def forest(world: World, block: Plot, trees: Sequence[Species]) -> None:
    trees = [world.one_of(trees)] if world.chance(0.4) else trees
    crown = np.mean([min(each.height * each.slenderness, 10) for each in trees])
    _plant(world, block, trees, min(world.between(0.15, 0.6) / crown**2, np.clip(0.05 / world.cell, 0.025, 0.2)))
    if world.chance(0.6):
        plants.thicket(world, block, world.spread(0.25, 3), even=False)


def scrub(world: World, block: Plot, trees: Sequence[Species]) -> None:
    if world.chance(0.6):
        plants.thicket(world, block, world.spread(0.25, 3), even=False)
    for spot in _spots(world, block, world.spread(0.001, 0.03)):
        plants.shrub(world, spot.x, spot.y, world.one_of(trees).leaves)
    for spot in _spots(world, block, world.spread(0.0001, 0.006)):
        fixtures.boulder(world, spot)
    _plant(world, block, trees, world.spread(0.0005, 0.01))


def field(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Meadow, a crop, rows of vines, or a pitch."""
    world.pave(block, world.one_of((land.grass, land.grass, land.soil))(world))
    if world.chance(0.2):
        plants.thicket(world, block.grown(-1), world.spread(0.6, 2.8), even=True)
    elif world.chance(0.3):  # long grass
        plants.thicket(world, block, world.spread(0.1, 0.4), even=False)
    elif world.chance(0.12):
        for row in block.grown(-2).divided(block.length, world.between(2.5, 5))[:20]:
            plants.hedge(world, row)
    elif world.chance(0.25):
        world.level(block.grown(-2), world.height(block.x, block.y) + world.between(-1.5, 1.5), world.spread(0.3, 3))
    _plant(world, block, trees, world.spread(0.00005, 0.003))
    _enclose(world, block, 0.25)


def marsh(world: World, block: Plot, trees: Sequence[Species]) -> None:
    """Tussocks and reeds between ditches."""
    for strip in block.divided(block.length, world.spread(15, 70))[1:]:
        land.dig(world, strip.sides[0]._replace(width=world.spread(1.5, 8)), world.spread(0.1, 0.8), 0.7)
    plants.thicket(world, block, world.spread(0.12, 1.2), even=False)
    for spot in _spots(world, block, world.spread(0.0001, 0.003)):
        plants.shrub(world, spot.x, spot.y, world.one_of(trees).leaves)


TOWN: tuple[Callable[[World, Plot, Sequence[Species]], None], ...] = (
    old_town,
    shanties,
    suburb,
    suburb,
    works,
    car_park,
)
COUNTRY = (forest, forest, scrub, scrub, field, field, marsh)


def _garden(world: World, lot: Plot, trees: Sequence[Species], lush: float) -> None:
    for spot in _spots(world, lot, world.spread(0.001, 0.006)):
        shed = spot._replace(length=world.between(2.5, 8), width=world.between(2.3, 4.5))
        buildings.building(world, shed, world.between(2, 3), 0.4)
    if world.cell < 0.8 and world.chance(0.3):  # borders and ground cover
        plants.thicket(world, lot, world.spread(0.12, 0.8), even=False)
    if world.chance(0.08) and world.is_free(pool := lot.part(lot.length / 4, lot.width / 4, 8, 4)):
        land.dig(world, pool, 0.2, 15)
    _plant(world, lot, trees, 0.003 * lush)
    for spot in _spots(world, lot, 0.008 * lush):
        plants.shrub(world, spot.x, spot.y, world.one_of(trees).leaves)
    for spot in _spots(world, lot, world.spread(0.002, 0.012) if world.cell < 1 else 0.001):
        fixtures.park(world, spot, 0.02) if world.chance(0.3) else fixtures.clutter(world, spot)
    _enclose(world, lot, min(0.2 + 0.2 * lush, 0.6))


def _enclose(world: World, plot: Plot, chance: float) -> None:
    for side in plot.sides:
        if world.chance(chance):
            (plants.hedge if world.chance(0.55) else fixtures.fence)(world, side)


def _plant(world: World, plot: Plot, trees: Sequence[Species], density: float) -> None:
    for spot in _spots(world, plot, density):
        plants.tree(world, spot.x, spot.y, world.one_of(trees))


def _spots(world: World, plot: Plot, density: float) -> Iterator[Plot]:
    """Free places at random, about so many to the square metre, and none on top of another."""
    count = world.random.poisson(1.3 * density * max(plot.length, 0) * max(plot.width, 0))
    x, y = plot.at(*world.random.uniform(-0.5, 0.5, (2, count)) * [[plot.length], [plot.width]])
    free = ~world.look_up(world.taken, x, y) & (np.minimum(x, y) > -3) & (np.maximum(x, y) < world.size + 3)
    free[cKDTree(np.c_[x, y]).query_pairs(0.42 / np.sqrt(density), output_type="ndarray")[:, 1]] = False
    for place in zip(x[free], y[free], strict=True):
        yield Plot(*place, 0, 0, plot.heading + world.one_of((0, np.pi / 2, world.between(0, np.pi))))
