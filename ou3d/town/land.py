"""Relief, water and what covers the ground."""

import numpy as np
from scipy.special import expit

from ou3d.town.world import Kind, Plot, Surface, World

GRASSES = ((98, 128, 66), (120, 135, 78), (84, 112, 62), (146, 142, 96))
SOILS = ((142, 118, 90), (168, 150, 120), (112, 96, 80))
WATERS = ((52, 96, 126), (48, 66, 62), (78, 96, 84), (36, 52, 70))


def grass(world: World) -> Surface:
    return Surface(Kind.GROUND, world.one_of(GRASSES), world.between(0.4, 0.9), fuzz=world.spread(0.005, 0.07))


def soil(world: World) -> Surface:
    return Surface(Kind.GROUND, world.one_of(SOILS), world.between(0.25, 0.7), fuzz=world.spread(0.003, 0.04))


def asphalt(world: World) -> Surface:
    answer = world.between(0.3, 1) if world.chance(0.05) else 1
    return Surface(Kind.ROAD, np.add((0, 0, 4), world.between(75, 135)), world.between(0.1, 0.45), answer=answer)


def paving(world: World) -> Surface:
    return Surface(Kind.PAVEMENT, np.add((8, 3, 0), world.between(125, 185)), world.between(0.25, 0.7))


def shape_land(world: World) -> None:
    """From polder to mountainside, some of it in cliffs, terraces and dykes."""
    slope = world.spread(0.002, 0.06) if world.chance(0.55) else world.spread(0.06, 0.7)
    turn, rough = world.between(0, 2 * np.pi), world.between(0.5, 0.85)
    world.z += slope * world.between(0, 1.2) * (world.x * np.cos(turn) + world.y * np.sin(turn))
    for octave, wavelength in enumerate(world.spread(40, 140) / 2.5 ** np.arange(5)):
        wave = world.noise(max(wavelength, 1.5 * world.cell))
        world.z += 0.5 * slope * wavelength * rough**octave * (-np.abs(wave) if world.chance(0.2) else wave)
    if world.chance(0.35):
        step, sharpness = world.spread(0.7, 4) * (1 + 8 * slope * world.between(0, 2)), world.spread(8, 80)
        whole, rest = np.divmod(world.z / step, 1)
        stepped = step * (whole + expit(sharpness * (rest - 0.5)))
        world.z += (stepped - world.z) * expit(6 * world.noise(90) + 2) * world.between(0.7, 1)
    for _ in range(world.random.poisson(0.25 + world.size / 400)):  # a cliff, or a quarry's benches
        edge, rise = _meander(world), world.spread(1, 25) * expit(2 * world.noise(70) + 2)
        for _ in range(world.one_of((1, 1, 2, 3))):
            world.z += (edge * world.spread(0.8, 15)).clip(0, rise)
            edge = edge - world.spread(6, 35) + 3 * world.noise(30)
    for _ in range(world.random.poisson(0.7)):
        rise = world.spread(0.4, 5) * world.one_of((-1, 1))
        beyond = (np.abs(_meander(world)) - world.spread(0.3, 6)).clip(0)
        world.z += rise * (1 - beyond * world.spread(0.3, 1.3) / abs(rise)).clip(0)
    world.z += world.unevenness + world.spread(0.004, 0.12 + slope / 3) * world.noise(
        max(world.spread(0.8, 4), world.cell)
    )
    world.cover[:] = world.number(grass(world))
    world.cover[world.noise(world.spread(4, 40)) > world.between(-0.5, 2)] = world.number(soil(world))


def terrace(world: World) -> None:
    """Plots that are cut into the slope, cuttings, and raised or sunken squares with ramps up to them."""
    heading = world.between(0, np.pi)

    def anywhere(length: float, width: float) -> Plot:
        x, y = world.random.uniform(0, world.size, 2)
        return Plot(x, y, length, width, heading + world.random.normal(0, 0.4))

    for _ in range(int(world.size**2 * world.spread(0.0001, 0.003))):
        plot = anywhere(world.spread(10, 70), world.spread(5, 25))
        world.level(plot, world.height(plot.x, plot.y) + world.between(-1, 1.5), world.spread(1, 30))
    for _ in range(world.random.poisson(1.2)):
        cutting = anywhere(world.size * world.between(0.5, 2), world.spread(5, 28))
        cells, along, outside = world.around(cutting, 12)
        depth = (
            world.spread(1.5, 8) * world.one_of((1, 1, -0.7)) * (1.5 - 3 * np.abs(along) / cutting.length).clip(0, 1)
        )
        world.z[cells] -= depth * (1 - outside * world.spread(0.3, 8)).clip(0, 1)
    for _ in range(int(world.between(1, 8))):
        podium = anywhere(world.spread(15, 90), world.spread(8, 50))
        foot, rise = world.height(podium.x, podium.y), world.spread(1, 7) * world.one_of((-1, 1))
        world.level(podium, foot + rise, world.spread(3, 30))
        run = abs(rise) / world.spread(0.08, 0.5)
        ramp = podium.part((podium.length + run) / 2, 0, run, podium.width * world.spread(0.15, 1))
        world.level(ramp, foot + rise / 2, 15, -rise / run)


def flood(world: World) -> None:
    """Lakes in the hollows, a river, or a shore."""
    if world.chance(0.4):
        surface = np.quantile(world.z, world.between(0.05, 0.5))
        world.z += world.between(0, 0.5) * (world.z > surface)
        fill(world, world.z < surface, surface)
        return
    edge = _meander(world)
    inland = world.one_of(
        (np.abs(edge) - world.spread(2, 40), edge, 25 * (world.noise(world.spread(20, 60)) + world.between(0.4, 1.3)))
    )
    if (inland < 0).any():
        surface = np.quantile(world.z[inland < 0], 0.02) - (world.spread(0.2, 3) if world.chance(0.8) else 15)
        bank = world.spread(0.06, 1.5) if world.chance(0.75) else 20
        world.z = np.minimum(np.maximum(world.z, surface + 0.2), surface + bank * inland)
        fill(world, inland < 0, surface)


def dig(world: World, plot: Plot, depth: float, bank: float) -> None:
    """A canal, a ditch or a pool."""
    cells, _, outside = world.around(plot)
    if (outside < 0).any() and np.ptp(bed := world.z[cells][outside < 0]) < 4:
        world.level(plot, bed.min() - depth, bank)
        inside = np.zeros_like(world.wet)
        inside[cells] = outside < 0
        fill(world, inside & ~world.wet, bed.min() - depth)


def fill(world: World, inside: np.ndarray, z: float) -> None:
    """Water mirrors most pulses away, so it is anything from a void to a full, level sheet."""
    reflectance = world.spread(0.02, 0.2) if world.chance(0.55) else world.spread(0.2, 1.5)
    answer = world.spread(0.01, 0.5) if world.chance(0.3) else world.spread(0.6, 6)
    water = Surface(Kind.WATER, world.one_of(WATERS), reflectance, answer=answer, fuzz=world.spread(0.002, 0.05))
    world.z[inside], world.cover[inside] = z, world.number(water)
    world.wet |= inside
    world.taken |= inside


def _meander(world: World) -> np.ndarray:
    """Roughly the signed distance from a winding line."""
    turn, (x, y) = world.between(0, 2 * np.pi), world.random.uniform(0.2, 0.8, 2) * world.size
    bends = world.between(0, 12) * world.noise(60) + world.spread(0.02, 1.5) * world.noise(max(7, world.cell))
    return (world.x - x) * np.cos(turn) + (world.y - y) * np.sin(turn) + bends
