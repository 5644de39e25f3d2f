"""Doors and windows, in a wall that lies behind y = 0."""

import numpy as np

from ou3d.town.rooms.belongings import frame, strewn
from ou3d.town.rooms.forms import Group, around, block, folds, leaning, thing
from ou3d.town.solids import turned
from ou3d.town.world import Kind, World


def door(world: World, width: float, height: float, wall: float, swing: float) -> Group:
    """In its frame, and opened inwards by `swing` radians."""
    rim, proud, count = world.between(0.05, 0.12), world.between(0.012, 0.03), 1 + (width > 1.15)
    solids = frame(width + 2 * rim - 0.02, (-wall - proud, proud), 0, height + rim - 0.01, rim)[:3]
    wide = width / count
    leaf = [
        block(wide, (-0.03, -0.01), (0.01, height)),
        block(
            around(wide / 2 - 0.09, world.between(0.05, 0.13)), (-0.1, 0.06), around(world.between(0.9, 1.05), 0.045)
        ),
    ]
    if world.chance(0.55):  # panelled
        leaf += frame(wide, (-0.042, 0.002), 0.01, height, 0.11)
        leaf += [block(0.1, (-0.042, 0.002), height), block(wide, (-0.042, 0.002), around(0.9, 0.16))]
    hinged = turned(np.concatenate(leaf) + (wide / 2, 0, 0), swing)
    hinged += (-width / 2, 0 if swing > 0 else -world.one_of((0.005, 0.02, wall - 0.04)), 0)
    solids += [hinged * (side, 1, 1) for side in world.random.permutation([-1, 1])[:count]]
    return thing(world, Kind.DOOR, *solids)


def window(world: World, width: float, sill: float, top: float, wall: float) -> Group:
    between, y = world.between, -wall * world.between(0.3, 0.95)
    solids = frame(width, (y, y + 0.04), sill, top, between(0.04, 0.08))
    solids += [
        block(around(x, 0.06), (y, y + 0.04), (sill, top))
        for x in np.linspace(-width / 2, width / 2, round(width / between(0.5, 1.1)) + 1)
    ]
    solids += [
        block(width, (y, y + 0.035), around(z, 0.04)) for z in np.linspace(sill, top, world.one_of((2, 3, 3, 4)))
    ]
    solids.append(block(width + 0.08, (y, between(0.01, 0.08)), (sill - 0.03, sill + 0.005)))
    if world.chance(0.6):
        rim = between(0.05, 0.11)
        solids += frame(width + 2 * rim - 0.01, (-wall, 0.02), sill - rim, top + rim, rim + 0.005)
    if world.chance(0.55):
        solids += _blind(
            world,
            width,
            sill if world.chance(0.6) else between(sill, top - 0.2),
            top,
            world.one_of((y + 0.07, -0.02, 0.05)),
        )
    pane = thing(world, Kind.WINDOW, block(width, (y, y + 0.005), (sill, top)), answer=0)
    return (thing(world, Kind.WINDOW, *solids) + pane).fused() + strewn(world, width, 0.12, sill, 5, 0.2).at(y=-0.08)


def _blind(world: World, width: float, bottom: float, top: float, y: float) -> list[np.ndarray]:
    style, head = world.random.random(), block(width, around(y, 0.07), (top - 0.07, top))
    if style < 0.25:
        return [head, block(width, around(y, 0.005), (bottom, top))]
    if style < 0.45:
        slat = turned(block(0.09, 0.003, (bottom, top)), world.between(0.15, 1))
        return [head, *(slat + (x, y, 0) for x in np.arange(0.04 - width / 2, width / 2, 0.08))]
    pitch, angle = world.between(0.03, 0.06), world.between(0.2, 1.1)
    return [
        head,
        *(leaning(block(width, 0.003, 1.15 * pitch), angle, y, z) for z in np.arange(bottom, top - 0.05, pitch)),
    ]


def curtains(world: World, width: float, sill: float, top: float) -> Group:
    width, y = width + world.between(0.15, 0.6), world.between(0.09, 0.17)
    bottom = max(world.one_of((0.03, 0.03, sill - world.between(0.05, 0.3))), 0.03)
    drawn, group = world.one_of((0.5, world.between(0.15, 0.5))) * width, Group()
    for side in (-1, 1):
        group += thing(world, Kind.CURTAIN, folds(world, drawn, bottom, top)).at(side * (width - drawn) / 2, y)
    if world.chance(0.25):  # a valance
        group += thing(world, Kind.CURTAIN, folds(world, width, top - world.between(0.2, 0.45), top)).at(y=y + 0.04)
    return group
