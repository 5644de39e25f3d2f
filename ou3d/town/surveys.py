"""A survey drawn at random: a world, an instrument, and the flaws that deliveries have."""

from dataclasses import replace

import numpy as np

from ou3d.town import scanners
from ou3d.town.plan import random_world
from ou3d.town.rays import Scan, Tracer
from ou3d.town.world import Kind, World

CAMERA_SHARE = 0.16
FEWEST_POINTS = 1500


def random_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """A scan in colour, and its kind of scene. Intensity and echoes are all 0 where they were not recorded."""
    random = np.random.default_rng(seed)
    while True:
        camera = random.random() < CAMERA_SHARE
        density = np.exp(np.interp(random.uniform(0.45 * camera, 1), (0, 0.3, 0.88, 1), np.log((0.18, 2, 35, 200))))
        pulses = random.uniform(0.5, 1.5) * 32_000 * density**0.3
        world = random_world(np.clip(np.sqrt(pulses / density), 24, 330), random)
        scan = (scanners.photogrammetry if camera else scanners.airborne)(tracer := Tracer(world), density)
        scan = _cropped(scan, world)
        if len(scan.xyz) >= FEWEST_POINTS:
            return delivered(scan, tracer), "aerial"


def delivered(scan: Scan, tracer: Tracer) -> Scan:
    """In colour, with noise, and perhaps without its intensity or echoes."""
    world, random = tracer.world, tracer.world.random
    intensity = (scan.intensity * random.lognormal(0, world.spread(0.03, 0.25), len(scan.xyz))) ** world.spread(
        0.4, 1.3
    )
    scan = replace(
        scan,
        rgb=tracer.photograph(scan),
        intensity=intensity * world.chance(0.65),
        echo=scan.echo & world.chance(0.7),
    )
    return _with_noise(scan, world)


def _cropped(scan: Scan, world: World) -> Scan:
    """Some clouds are a corridor or a small disc, and some have a gap."""
    turn, (x, y) = world.between(0, np.pi), (scan.xyz[:, :2] - world.random.uniform(0.3, 0.7, 2) * world.size).T
    across, radius = np.abs(x * np.cos(turn) + y * np.sin(turn)), np.hypot(x, y)
    crops = (across < world.spread(6, 50), radius < world.spread(7, 60), across > world.spread(1, 15))
    return scan[world.one_of(crops)] if world.chance(0.2) else scan


def _with_noise(scan: Scan, world: World) -> Scan:
    """False returns under the ground and in the air, alone and in clumps."""
    random, scans = world.random, [scan]
    for kind in (Kind.LOW_NOISE, Kind.HIGH_NOISE):
        for _ in range(random.poisson(0.45)):
            count = int(len(scan.xyz) * world.spread(0.0001, 0.015)) + 1
            clumps = max(count // int(world.spread(3, 300)), 1) if world.chance(0.6) else count
            clump = random.integers(clumps, size=count)
            copies = scan[random.integers(len(scan.xyz), size=clumps)[clump]]
            xyz = copies.xyz + random.normal(size=(count, 3)) * world.spread(0.15, 2)
            spread = np.abs(random.normal(size=count)) * world.spread(0.02, 2)
            if kind == Kind.LOW_NOISE:
                depth = world.spread(0.8, 15) * random.uniform(1, 2.5, clumps)
                xyz[:, 2] = world.height(*xyz[:, :2].T) - depth[clump] - spread
            else:
                lift = world.spread(8, 100) * random.uniform(1, world.between(1, 2), clumps)
                xyz[:, 2] = np.quantile(scan.xyz[:, 2], 0.99) + lift[clump] + 3 * spread
            truth = {"kind": np.full(count, kind, np.uint8), "object": 0 * copies.object}
            scans.append(replace(copies, xyz=xyz, intensity=copies.intensity * world.spread(0.1, 1.2), **truth))
    return Scan.joined(scans)
