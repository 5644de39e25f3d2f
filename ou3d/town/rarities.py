"""Surveys that are common in life, but rare among small random ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ou3d.town import bridges, buildings, districts, land, plants, power, scanners
from ou3d.town.plan import CELLS, random_world, settled
from ou3d.town.rays import Scan, Tracer
from ou3d.town.surveys import FEWEST_POINTS, delivered, random_survey
from ou3d.town.world import Kind, Plot, World


def aerial_survey(seed: list[int]) -> tuple[Scan, str]:
    """Of any sort, as often as the shape network needs to see it."""
    shares = {
        random_survey: 0.28, rare_survey: 0.12, lake_survey: 0.04, strip_survey: 0.04, evergreen_survey: 0.08,
        line_survey: 0.06, roof_survey: 0.08, lamp_survey: 0.08, terrace_survey: 0.22,
    }  # fmt: skip
    return [*shares][np.random.default_rng([*seed, 1]).choice(len(shares), p=[*shares.values()])](seed)


def terrace_survey(seed: list[int]) -> tuple[Scan, str]:
    """A town on many levels, whose ground has walls as straight and as high as its buildings'."""
    random = np.random.default_rng(seed)
    world, density = _sized(random, 0.35, float(random.choice((2, 2, 3, 12))), 30_000)
    land.shape_land(world)
    world.z = world.z * world.between(0.1, 0.8) + world.spread(0.01, 0.4) * (world.x + world.between(-1, 1) * world.y)
    land.terrace(world)
    town = (districts.old_town, districts.works, districts.car_park, districts.suburb, districts.suburb)
    settled(world, world.between(0.4, 0.9), town, (_heath, _heath, districts.scrub))
    if world.chance(0.3):
        bridges.crossing(world)
    return delivered(_as_of_old(scanners.airborne(tracer := Tracer(world), density), world), tracer), "aerial"


def lamp_survey(seed: list[int]) -> tuple[Scan, str]:
    """Lights, nets and railings, which are thin and high but no power line."""
    world, density = _sized(np.random.default_rng(seed), 4, 35, 65_000)
    land.shape_land(world)
    world.z *= world.between(0.02, 0.4)
    uses = (districts.playing_fields, districts.playing_fields, districts.car_park)
    settled(world, 1, uses, districts.COUNTRY)
    return delivered(scanners.airborne(tracer := Tracer(world), density), tracer), "aerial"


def roof_survey(seed: list[int]) -> tuple[Scan, str]:
    """Level roofs whose walls hardly answer, so that they look like decks or raised land, and more so at the edge."""
    world, density = _sized(np.random.default_rng(seed), 0.4, 20, 42_000)
    land.shape_land(world)
    world.z *= world.between(0.02, 0.5)
    if world.chance(0.3):
        land.flood(world)
    settled(world, 0.9, (_sheds, _sheds, _sheds, districts.old_town, districts.suburb), districts.COUNTRY)
    answer = world.spread(0.005, 0.3)
    for number, each in enumerate(world.surfaces):
        if each.kind == Kind.BUILDING and each.rgb == buildings.WALLS:
            world.surfaces[number] = each._replace(answer=answer)
    return delivered(scanners.airborne(tracer := Tracer(world), density), tracer), "aerial"


def line_survey(seed: list[int]) -> tuple[Scan, str]:
    """A close flight over one support of a power line, and whatever grows or stands around it."""
    random = np.random.default_rng(seed)
    density = 20 * 8 ** random.random()
    world = World(size := float(np.sqrt(50_000 / density) + 8), max(size / CELLS, 0.25), random)
    land.shape_land(world)
    power.power_line(world, Plot(size / 2, size / 2, size, 0, world.between(0, np.pi)), world.chance(0.2))
    settled(world, 0.25, (districts.suburb,), (districts.scrub, *districts.COUNTRY))
    return delivered(scanners.airborne(tracer := Tracer(world), density), tracer), "aerial"


def evergreen_survey(seed: list[int]) -> tuple[Scan, str]:
    """Gardens whose hedges and crowns are so dense that they look built."""
    world, density = _sized(random := np.random.default_rng(seed), 5, 30, 45_000)
    land.shape_land(world)
    world.z *= world.between(0.1, 0.8)
    settled(world, 0.8, (districts.suburb, *districts.TOWN), districts.COUNTRY)
    for _ in range(random.poisson(world.size**2 / 500)):
        x, y = random.uniform(0, world.size, 2)
        line = Plot(x, y, world.spread(4, 30), 3, world.between(0, np.pi))
        if world.is_free(line):
            plants.hedge(world, line)
    for number, each in enumerate(world.surfaces):
        if each.kind == Kind.VEGETATION and world.chance(0.7):
            world.surfaces[number] = each._replace(cover=1, stop=world.between(0.9, 1), fuzz=world.spread(0.02, 0.2))
    instrument = scanners.photogrammetry if world.chance(0.4) else scanners.airborne
    return delivered(instrument(tracer := Tracer(world), density), tracer), "aerial"


def rare_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """Open water, bare hills, great halls or graded plains; otherwise as `random_survey`."""
    random = np.random.default_rng(seed)
    while True:
        sorts, shares = (_waters, _hills, _halls, _plains), (0.26, 0.4, 0.13, 0.21)
        scan, tracer = sorts[random.choice(len(sorts), p=shares)](random)
        if len(scan.xyz) >= FEWEST_POINTS:
            return delivered(scan, tracer), "aerial"


def lake_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """Lakes among hills, each at a level of its own: water need not be the lowest thing in sight."""
    world, density = _sized(np.random.default_rng(seed), 0.4, 20, 45_000)
    world.z += world.spread(1, 10) * world.noise(world.spread(40, 150)) + world.spread(0.01, 0.15) * world.x
    world.z += world.spread(0.05, 1) * world.noise(world.spread(5, 20)) + world.unevenness
    world.cover[:] = world.number(land.grass(world))
    for _ in range(int(world.between(2, 6))):
        x, y = world.random.uniform(0, world.size, 2)
        radius = world.size * world.between(0.07, 0.24)
        inland = np.hypot(world.x - x, world.y - y) - radius * (1 + 0.25 * world.noise(radius))
        if (inland < 0).any() and not world.wet[inland < 6].any():
            surface, bank = np.quantile(world.z[inland < 0], 0.15), world.spread(0.08, 0.8) * inland.clip(0)
            shore = world.z.clip(surface + np.minimum(bank, 0.5 - bank / 3), surface + bank)
            world.z = np.where(world.wet, world.z, shore)
            land.fill(world, inland < 0, surface)
            water = world.surfaces[-1]
            world.surfaces[-1] = water._replace(answer=water.answer * world.one_of((1, 30)), fuzz=water.fuzz / 2)
    settled(world, world.one_of((0, 0, 0.3)), districts.TOWN, districts.COUNTRY)
    scan = scanners.airborne(tracer := Tracer(world), density)
    sheen = world.spread(0.05, 0.9) * world.random.lognormal(0, world.spread(0.05, 0.6), len(scan.xyz))
    return delivered(
        replace(scan, intensity=np.where(scan.kind == Kind.WATER, sheen, scan.intensity)), tracer
    ), "aerial"


def strip_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """Two flights that disagree in height, so that every surface is double where they overlap."""
    random = np.random.default_rng(seed)
    density = 1.5 * 20 ** random.random()
    world = random_world(np.clip(np.sqrt(45_000 / density), 45, 200), random, random.choice((0.3, 0.8, 1)))
    tracer, share, offset = Tracer(world), world.between(0.25, 0.75), world.between(0.12, 0.55)
    first, second = (scanners.airborne(tracer, density * each) for each in (share, 1 - share))
    second = second[second.xyz[:, 0] > world.between(-0.6, 0.5) * world.size]
    shift = (*random.normal(0, 0.15, 2), offset * world.one_of((-1, 1)))
    return delivered(Scan.joined([first, replace(second, xyz=second.xyz + shift)]), tracer), "aerial"


def _waters(random: np.random.Generator) -> tuple[Scan, Tracer]:
    """A sea with islands, or lakes among woods and polders. They answer fully, whether calm or choppy."""
    world, density = _sized(random, 0.5, 25, 40_000)
    sea = world.chance(0.45)
    relief = world.spread(0.3, 12) * world.noise(world.spread(15, 60) + sea * world.size / 4)
    relief -= np.quantile(relief, world.between(0.6, 0.98) if sea else world.between(0.1, 0.4))
    bank = world.spread(0.1, 2.5) * (relief * world.spread(1, 10)).clip(0, 1)
    world.z = bank + relief * world.one_of((0.05, 1)) + world.unevenness + world.spread(0.01, 0.1) * world.noise(3)
    world.cover[:] = world.number(land.grass(world))
    land.fill(world, relief < 0, 0)
    world.surfaces[-1] = world.surfaces[-1]._replace(answer=world.spread(0.8, 30), fuzz=0.002)
    if world.chance(0.4):
        bridges.crossing(world)
    settled(world, world.one_of((0, 0, 0.3)), districts.TOWN, (districts.forest, districts.field, districts.marsh))
    scan = scanners.airborne(tracer := Tracer(world), density)
    water = scan.kind == Kind.WATER
    waves = np.sin(scan.xyz[water, :2] @ random.normal(0, world.spread(0.5, 4), (2, 4))).sum(1)
    scan.xyz[water, 2] += waves * (world.spread(0.01, 0.07) if sea else world.spread(0.001, 0.02))
    sheen = world.spread(0.02, 0.2) if world.chance(0.8 if sea else 0.4) else world.between(0.2, 1)
    even = np.where(water, sheen * random.lognormal(0, world.spread(0.05, 0.6), len(water)), scan.intensity)
    return replace(scan, intensity=even), tracer


def _hills(random: np.random.Generator) -> tuple[Scan, Tracer]:
    """Thinly scanned slopes, mostly bare or built on, and ribbed with vineyards' terraces, ballast and scree."""
    world, density = _sized(random, 0.13, 2, 30_000)
    land.shape_land(world)
    world.z += world.spread(2, 22) * world.noise(world.spread(45, 130))
    ribs = np.sin((world.z + world.x * world.spread(0.02, 1)) * 2 * np.pi / world.spread(1.5, 8))
    rough = world.spread(0.1, 0.9) * ribs + world.spread(0.03, 0.35) * world.noise(world.cell * world.between(1, 3))
    world.z += rough * expit(4 * world.noise(60) + 1)
    town = (districts.suburb, districts.suburb, districts.old_town, districts.works)
    settled(world, world.one_of((0, 0.1, 0.4, 0.8)), town, (_heath, _heath, _heath, _heath, districts.forest))
    return _as_of_old(scanners.airborne(tracer := Tracer(world), density), world), tracer


def _as_of_old(scan: Scan, world: World) -> Scan:
    """Older instruments were less exact, and most recorded only the place of the last return."""
    if world.chance(0.6):
        scan = replace(scan, intensity=0 * scan.intensity, echo=scan.echo & False)[~scan.echo]
    error = world.random.normal(0, world.spread(0.02, 0.25), scan.xyz.shape)
    return replace(scan, xyz=scan.xyz + error * (1, 1, 0.3))


def _halls(random: np.random.Generator) -> tuple[Scan, Tracer]:
    """Roofs so wide that their middles see no wall."""
    world, density = _sized(random, 3, 22, 160_000)
    land.shape_land(world)
    world.z *= world.between(0.05, 0.4)
    settled(world, 1, (districts.works,), districts.COUNTRY, 1.8)
    instrument = world.one_of((scanners.airborne, scanners.photogrammetry))
    return instrument(tracer := Tracer(world), density), tracer


def _plains(random: np.random.Generator) -> tuple[Scan, Tracer]:
    """Land that is graded as smooth as a roof, such as an apron or a sown field, with a building or two."""
    world, density = _sized(random, 0.7, 12, 36_000)
    world.z += world.spread(0.01, 0.25) * world.x + world.one_of((0, 0.3)) * world.unevenness
    world.cover[:] = world.number(world.one_of((land.asphalt, land.soil))(world))
    for _ in range(random.poisson(1.2)):
        x, y = random.uniform(0, world.size, 2)
        length, width = (world.spread(0.06, 0.5) * world.size for _ in range(2))
        plot = Plot(x, y, length, width, world.between(0, np.pi))
        buildings.building(world, plot, world.spread(4, 16) + np.ptp(world.z) * plot.length / world.size / 2, 0.3)
    return scanners.airborne(tracer := Tracer(world), density), tracer


def _sheds(world: World, block: Plot, trees: Sequence[plants.Species]) -> None:
    """Low, long and flat, among parked cars or trees."""
    for lot in block.divided(world.spread(25, 120), world.spread(18, 60)):
        plot = lot.part(0, 0, lot.length * world.between(0.5, 0.95), lot.width * world.between(0.4, 0.9))
        if world.is_free(plot) and world.chance(0.3):
            buildings.parking_deck(world, plot)
        elif world.is_free(plot) and world.chance(0.7):
            buildings.building(world, plot, world.spread(2.8, 12), 0, world.random.poisson(0.5))
    world.one_of((districts.car_park, districts.suburb, districts.scrub))(world, block, trees)


def _heath(world: World, block: Plot, trees: Sequence[plants.Species]) -> None:
    for _ in range(world.random.poisson(block.length * block.width * world.spread(0.0001, 0.003))):
        x, y = block.at(world.between(-0.5, 0.5) * block.length, world.between(-0.5, 0.5) * block.width)
        if not world.look_up(world.taken, x, y):
            plants.tree(world, x, y, world.one_of(trees))


def _sized(random: np.random.Generator, sparsest: float, densest: float, pulses: int) -> tuple[World, float]:
    """An empty world, and the pulses to the square metre that it is to get."""
    density = sparsest * (densest / sparsest) ** random.random()
    size = float(np.clip(np.sqrt(pulses / density), 55, 330))
    return World(size, size / CELLS, random), density
