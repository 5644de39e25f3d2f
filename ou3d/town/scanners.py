"""The instruments: lidar in the air, and cameras."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ou3d.town.rays import Scan, Tracer
from ou3d.town.solids import turned
from ou3d.town.world import Kind

BLIND = 1000.0  # metres: an instrument that records only the first return
CEILING = 90.0  # metres above the highest land, from which rays start


def airborne(tracer: Tracer, density: float) -> Scan:
    """Strips of scan lines, `density` pulses to the square metre in all, that need not agree or cover everything."""
    world, strips = tracer.world, []
    count = 1 if density < 1 else world.one_of((1, 2, 2, 3, 4))
    heading, blind, noise = world.between(0, np.pi), world.spread(0.3, 3), world.spread(0.005, 0.05)
    closure, seep = min(world.between(0.4, 1.2), 1) * world.chance(0.55), world.spread(0.6, 5)
    blind += closure * world.between(0.5, 1.5)
    stretch, jitter = world.spread(1, 4.5 if density > 10 else 2.2) if world.chance(0.5) else 1, world.spread(0.03, 0.5)
    disagreement = world.between(0.1, 0.5) if world.chance(0.2) else world.spread(0.005, 0.1)
    flying = world.spread(60, 200) if density > 30 and world.chance(0.6) else world.spread(400, 2000)
    flying = max(flying, 1.5 * world.size)
    slant = world.between(1, 3) if flying < 200 else 1  # a drone sees the sides of things
    for strip in range(count):
        spacing = np.sqrt(count / density) * np.array([stretch, 1 / stretch])
        along, across = np.meshgrid(*(np.arange(-0.72, 0.72, step / world.size) * world.size for step in spacing))
        along = along + jitter * spacing[0] * np.sin(along * world.spread(0.2, 2))
        aims = np.stack([along, across, 0 * along], -1).reshape(-1, 3)
        aims[:, :2] += world.random.normal(0, jitter * spacing.min(), (len(aims), 2))
        if strip and world.chance(0.5):
            aims = aims[aims[:, 1] * world.one_of((-1, 1)) > world.between(-0.3, 0.2) * world.size]
        tilt = (slant * world.one_of((0, 0, world.between(-0.35, 0.35))), slant * world.between(-0.4, 0.4), -1)
        turn = heading + world.one_of((0, 0, np.pi / 2)) + world.between(-0.1, 0.1)
        directions = turned(tilt + aims * (0, 1 / flying, 0), turn)
        scan = shoot_down(tracer, turned(aims, turn) + world.size / 2, directions, blind, closure, seep)
        # A wide footprint averages over the leaves that it lights.
        tops = scan.first & (scan.kind == Kind.VEGETATION)
        if closure and tops.any():
            scan.xyz[tops] = _rounded(scan.xyz[tops], 6, closure)[0]
        shift = world.random.uniform(-1, 1, 3) * world.spread(0.01, 0.2)
        shift[2] = disagreement * (strip % 2 - 0.5) * world.between(0.6, 1) * (count > 1)
        xyz = scan.xyz + shift + world.random.normal(0, noise, scan.xyz.shape) * (1.5, 1.5, 1)
        strips.append(replace(scan, xyz=xyz, intensity=scan.intensity * world.between(0.8, 1.2)))
    scan = Scan.joined(strips)
    return scan[world.one_of((*[slice(None)] * 7, scan.first, ~scan.echo, scan.first | ~scan.echo))]


def photogrammetry(tracer: Tracer, density: float) -> Scan:
    """The first surface from many directions, with its corners rounded and its thin parts lost."""
    world, random = tracer.world, tracer.world.random
    aims = random.uniform(0, world.size, (int(density * world.size**2), 3))
    directions = random.normal((0, 0, -1), np.array([1, 1, 0]) * world.spread(0.1, 0.7), aims.shape)
    scan = shoot_down(tracer, aims, directions, BLIND, 1)
    xyz, apart = _rounded(scan.xyz, int(world.spread(3, 11)), world.between(0.1, 1))
    xyz += random.normal(0, world.spread(0.003, 0.03), scan.xyz.shape)
    xyz[:, 2] += world.spread(0.005, 0.06) * world.look_up(tracer.mottle, *xyz[:, :2].T)
    return replace(scan, xyz=xyz, intensity=0 * scan.intensity)[apart < world.between(2, 5) * np.median(apart)]


def shoot_down(tracer: Tracer, aims: np.ndarray, directions: np.ndarray, *beam: float) -> Scan:
    """Pulses from the sky towards those of the places `aims` that are in the world. `beam` is the tracer's."""
    world = tracer.world
    inside = ((aims[:, :2] > 0) & (aims[:, :2] < world.size)).all(1)
    aims, directions = aims[inside], directions[inside] / np.linalg.norm(directions[inside], axis=1, keepdims=True)
    aims[:, 2] = world.z.mean()
    origins = aims + directions * (world.z.max() + CEILING - aims[:, 2:]) / directions[:, 2:]
    scan = tracer(origins, directions, *beam)
    return scan[((scan.xyz[:, :2] > 0) & (scan.xyz[:, :2] < world.size)).all(1)]


def _rounded(xyz: np.ndarray, count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Points moved a share of the way to the mean of their `count` nearest, and how far the furthest of those is."""
    distance, near = cKDTree(xyz, balanced_tree=False).query(xyz, range(1, min(count, len(xyz)) + 1))
    return xyz + share * (xyz[near].mean(1) - xyz), distance[:, -1]
