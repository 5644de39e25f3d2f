"""Overhead lines, on poles or on lattice pylons."""

import numpy as np

from ou3d.town.fixtures import METAL
from ou3d.town.solids import SQUARE, beams, ring, turned
from ou3d.town.world import Kind, Plot, Surface, World


def power_line(world: World, route: Plot, lattice: bool) -> None:
    """One support stands at the middle of the route."""
    height = world.spread(16, 55) if lattice else world.spread(7, 24)
    span = height * world.between(4, 7) if lattice else world.between(25, 90)
    reach = height * world.between(0.14, 0.34) if lattice else world.spread(0.4, 2.2)
    levels = height * (
        0.97 - world.between(0.06, 0.17) * np.arange(world.one_of((1, 2, 3, 4) if lattice else (1, 1, 2, 3)))
    )
    sides = world.one_of(((-1, 1), (-1, 1), (-1, -0.5, 0.5, 1)) if lattice else ((-1, 1), (-1, 0, 1), (1,)))
    hangers = np.array([(0, side * reach, z - 0.04 * height * lattice) for z in levels for side in sides])
    if lattice:
        hangers = np.vstack([hangers, (0, 0, height)])
    # A laser's footprint is far wider than a wire, so these are as thick as the footprint.
    thickness = world.spread(0.03, 0.22 if lattice else 0.12)
    steel = Surface(
        Kind.PYLON, METAL, world.spread(0.05, 0.5), cover=world.between(0.5, 1), stop=world.between(0.1, 0.5)
    )
    support = (_pylon if lattice or world.chance(0.2) else _pole)(world, height, levels, reach)
    count = int(route.length / 2 / span) + 1
    x, y = route.at(np.arange(-count, count + 1) * span, 0)
    feet = np.stack([x, y, world.height(x, y)], 1)
    for foot in feet:
        world.add(
            [(support, steel if lattice else steel._replace(kind=Kind.POLE, cover=1, stop=0.7))], foot, route.heading
        )
    wire = Surface(Kind.WIRE, METAL, world.spread(0.02, 0.3), cover=world.between(0.35, 1), stop=0.03)
    share = np.linspace(0, 1, 17)[:, None]
    sag = min(span * world.between(0.01, 0.05), levels[-1] * 0.45) * 4 * share * (1 - share) * (0, 0, 1)
    curves = feet[:-1, None] + np.diff(feet, axis=0)[:, None] * share - sag
    for offset in turned(hangers, route.heading):
        starts, ends = (curves[:, part].reshape(-1, 3) + offset for part in (slice(-1), slice(1, None)))
        world.add([(beams(starts, ends, thickness), wire)])
    if world.chance(0.6 if lattice else 0.3):
        world.take(route._replace(width=2 * reach + 3))


def _pole(world: World, height: float, levels: np.ndarray, reach: float) -> np.ndarray:
    legs = world.one_of(((0,), (0,), (0,), (-0.6, 0.6)))
    radius = world.spread(0.07, 0.4)
    parts = [beams((0, leg * reach, -1), (0, leg * reach, height), radius) for leg in legs]
    return np.concatenate([*parts, *(beams((0, -reach, z), (0, reach, z), 0.1) for z in levels)])


def _pylon(world: World, height: float, levels: np.ndarray, reach: float) -> np.ndarray:
    base, neck = reach * world.between(0.6, 1.1), reach * world.between(0.15, 0.3)
    heights = height * (1 - np.linspace(1, 0, int(world.between(7, 13))) ** 1.3)
    widths = np.interp(heights, (0, levels[-1], height), (base, neck, neck / 2))
    frames = np.stack([ring(SQUARE * width, z) for width, z in zip(widths, heights, strict=True)])
    left, right = frames[:, :-1], frames[:, 1:]
    pairs = [(left[:-1], left[1:]), (left[:-1], right[1:]), (right[:-1], left[1:]), (left[1:], right[1:])]
    for z in levels:
        roots = np.vstack([ring(SQUARE * neck, z + lift)[:4] for lift in (0, 0.04 * height)])
        tips = np.stack([0 * roots[:, 0], np.sign(roots[:, 1]) * reach, 0 * roots[:, 0] + z], 1)
        pairs += [(roots, tips), (tips[1:3], tips[1:3] - (0, 0, 0.04 * height))]
    starts, ends = (np.concatenate([pair[i].reshape(-1, 3) for pair in pairs]) for i in (0, 1))
    return beams(starts, ends, world.spread(0.06, 0.18))
