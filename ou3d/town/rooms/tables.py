"""Tables and desks, with the chairs that go with them."""

import numpy as np

from ou3d.town.rooms.belongings import ornaments, screen, strewn
from ou3d.town.rooms.forms import Group, around, block, draped, lathe, legs, thing
from ou3d.town.rooms.seats import chair
from ou3d.town.rooms.storage import fronts
from ou3d.town.world import Kind, World


def table(world: World, width: float, depth: float, height: float, oval: bool = False) -> Group:
    between, thick = world.between, world.spread(0.02, 0.07)
    if oval:
        solids = [lathe((0.5, height - thick), (0.5, height), sides=24) * (width, depth, 1) + (0, depth / 2, 0)]
    else:
        solids = [block(width, depth, (height - thick, height))]
    inset = 0.2 * depth if oval else between(0.03, 0.12)
    if world.chance(0.6 if oval else 0.12):
        stem = between(0.03, 0.12)
        pedestal = lathe((0.3 * depth, 0), (stem, 0.1), (stem, height - thick))
        solids += [pedestal + (x * width, depth / 2, 0) for x in ((0,) if width < 1.4 else (-0.27, 0.27))]
    elif not oval and world.chance(0.15):
        solids += [
            block(around(side * (width / 2 - inset), 0.04), (0.03, depth - 0.03), height - thick) for side in (-1, 1)
        ]
    else:
        solids.append(legs(width, depth, height - thick, between(0.018, 0.05), inset, between(0, 0.03)))
        for z, chance in (
            ((height - between(0.08, 0.15), height - thick), 0.55),
            ((0.13, 0.16), 0.4 * (height < 0.68)),
        ):
            if not oval and world.chance(chance):
                solids.append(block(width - 2 * inset, (inset, depth - inset), z))
    if not oval and height > 0.65 and world.chance(0.15):
        solids.append(draped(world, width + 0.02, depth + 0.02, height + 0.01, between(0.12, 0.45), 0.001, 0.02))
    return thing(world, Kind.TABLE, *solids)


def coffee_table(world: World) -> Group:
    size = world.between(0.7, 1.4), world.between(0.45, 0.85), world.between(0.34, 0.52)
    return table(world, *size, world.chance(0.25)) + ornaments(world, *size, lit=0)


def side_table(world: World) -> Group:
    size = world.spread(0.4, 1.2), world.between(0.35, 0.6), world.between(0.48, 0.8)
    return table(world, *size, size[0] < 0.65 and world.chance(0.4)) + ornaments(world, *size, lit=0.55)


def dining_set(world: World, width: float = 0) -> Group:
    between, oval = world.between, world.chance(0.3)
    width, depth = width or world.spread(0.8, 2.3), between(0.7, 1.15)
    depth = width if oval and width < 1.4 else depth
    scale = between(0.72, 0.9) if world.chance(0.12) else 1  # for children
    height, swivel = between(0.71, 0.79) * scale, world.chance(0.6 if width > 2.3 else 0.05)
    seat = chair(world, between(0.43, 0.49) * scale, swivel).centred()
    count, missing, tidy = max(int(width / between(0.55, 0.8)), 1), between(0, 0.35), world.spread(0.05, 0.5)
    places = [
        (x, side * depth / 2, side * np.pi / 2 + np.pi / 2)
        for x in (np.arange(count) + 0.5 - count / 2) * width / count
        for side in (-1, 1)
    ]
    if world.chance(0.65):
        places += [(side * width / 2, 0, side * np.pi / 2) for side in (-1, 1)]
    group = table(world, width, depth, height, oval) + strewn(world, width, depth, height, 2.5, 0.32)
    for x, y, turn in places:
        if not world.chance(missing):
            drawn = seat.at(0, 0.1 - abs(world.random.normal(0, 0.5 * tidy)), 0, world.random.normal(0, tidy))
            group += drawn.at(x, y + depth / 2, 0, turn)
    return group


def desk(world: World, bare: bool = False) -> Group:
    between = world.between
    width, depth, height = world.spread(0.9, 2.2), between(0.5, 0.85), between(0.7, 0.79)
    if world.chance(0.45):
        group = table(world, width, depth, height)
    else:
        solids = [block(width, depth, (height - 0.035, height)), block(width, 0.02, (between(0.1, 0.6), height))]
        for side in (-1, 1):
            wide = world.one_of((0.03, min(0.42, width / 3)))
            x = side * (width - wide) / 2
            solids.append(block(around(x, wide), depth - 0.03, height - 0.02))
            if wide > 0.1:
                solids += [each + (x, 0, 0) for each in fronts(world, wide, depth - 0.03, 0.06, height - 0.05, 3)]
        if not bare and world.chance(0.25):  # a return
            solids += [
                block((width / 2 - 0.55, width / 2), depth + 0.9, (height - 0.035, height)),
                block((width / 2 - 0.55, width / 2), around(depth + 0.88, 0.03), height),
            ]
        group = thing(world, Kind.TABLE, *solids)
    if world.chance(0.85):
        seat = chair(world, between(0.43, 0.52), not bare and world.chance(0.65)).centred()
        group += seat.at(
            between(-0.2, 0.15) * width,
            depth + between(-0.05, 0.45),
            0,
            np.pi + world.random.normal(0, 0.2 if bare else 0.7),
        )
    if bare:
        return group
    for x in world.one_of(((), (0,), (-0.2,), (0.2,), (-0.3, 0.3))):
        group += screen(world, between(0.36, 0.6)).at(x, between(0.03, 0.2), height, x + between(-0.3, 0.3))
        group += thing(
            world, Kind.CLUTTER, block(around(x, 0.44), (depth - 0.2, depth - 0.05), (height, height + 0.025))
        )
    return group + ornaments(world, width, depth, height, 0.25)
