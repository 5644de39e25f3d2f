"""One block of the sample town: two roads with cars, four houses or three and a pond, and some trees."""

from dataclasses import replace

import numpy as np

from ou3d.town import buildings, fixtures, land, plants
from ou3d.town.rays import Scan, Tracer
from ou3d.town.scanners import shoot_down
from ou3d.town.world import Kind, Plot, Surface, World

BLOCK, ROAD_WIDTH, SPACING = 60.0, 8.0, 0.3  # metres
LAWN, POND = Surface(Kind.GROUND, land.GRASSES[0], 0.7, fuzz=0.015), Surface(Kind.WATER, land.WATERS[0], 0.1, answer=9)
ASPHALT, MARKING = Surface(Kind.ROAD, (92, 92, 96), 0.2), Surface(Kind.ROAD, (225, 225, 225), 0.8)
WALL = Surface(Kind.BUILDING, (205, 196, 180), 0.5)
MAPLE = plants.Species(Surface(Kind.VEGETATION, plants.GREENS[0], 0.4, fuzz=0.5), 9, 0.45, 0.3, 0)


def scanned_block(corner: np.ndarray, with_pond: bool, random: np.random.Generator) -> Scan:
    world = World(BLOCK, 0.4, random)
    world.z += 0.01 * (world.x + corner[0]) + 0.4 * np.sin((world.y + corner[1]) / 30)
    world.cover[:] = world.number(LAWN)
    for road in Plot(BLOCK / 2, BLOCK / 2, BLOCK, BLOCK).sides[::3]:
        world.pave(road.part(0, ROAD_WIDTH / 2, BLOCK + 1, ROAD_WIDTH), ASPHALT)
        for dash in road.part(0, ROAD_WIDTH / 2, BLOCK - 2 * ROAD_WIDTH, 0).divided(5, 1):
            world.pave(dash._replace(length=2.5, width=world.cell), MARKING)
    for i, j in np.ndindex(2, 2):
        x, y = np.array([21 + 26 * i, 21 + 26 * j]) + random.uniform(-1.5, 1.5, 2)
        (_pond if with_pond and i == j == 1 else _house)(world, x, y)
    for place in ((34, 14), (34, 27), (13, 34), (25, 34), (52, 34), (34, 55)):
        x, y = place + random.uniform(-1, 1, 2)
        plants.tree(world, x, y, MAPLE)
    for along in (15, 27, 45):
        world.stand(fixtures.car(world), Plot(along + world.between(-3, 3), world.one_of((1.7, 6.3)), 0, 0))

    cells = np.indices((round(BLOCK / SPACING),) * 2 + (1,)).reshape(3, -1).T
    aims, tracer = (cells + random.uniform(0.2, 0.8, cells.shape)) * SPACING, Tracer(world)
    scan = shoot_down(tracer, aims, np.broadcast_to((0, 0, -1), aims.shape), BLOCK)
    return replace(
        scan, xyz=scan.xyz + random.normal((*corner, 0), (0, 0, 0.01), scan.xyz.shape), rgb=tracer.photograph(scan)
    )


def _house(world: World, x: float, y: float) -> None:
    plot = Plot(x, y, world.between(11, 14), world.between(8, 9.5), world.one_of((0, np.pi / 2)))
    tiles = Surface(Kind.BUILDING, world.one_of(buildings.ROOFS[:3]), 0.4)
    world.stand(buildings.wing(world, plot.length, plot.width, 5, True, tiles, WALL), plot)


def _pond(world: World, x: float, y: float) -> None:
    u, v = world.x - x, world.y - y
    inland = np.hypot(u, v) - 9 - 1.2 * np.sin(3 * np.arctan2(v, u))
    world.z = np.minimum(world.z, world.z[inland < 0].min() - 0.4 + 0.4 * inland.clip(0))
    world.cover[inland < 0] = world.number(POND)
