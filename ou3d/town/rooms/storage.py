"""Cupboards and shelves."""

import numpy as np

from ou3d.town.rooms.belongings import frame, ornaments, picture, screen, strewn
from ou3d.town.rooms.forms import Group, around, block, leaning, legs, thing
from ou3d.town.world import Kind, World


def fronts(world: World, width: float, y: float, bottom: float, top: float, rows: int) -> list[np.ndarray]:
    """Doors or drawers, with their handles."""
    columns = max(round(width / world.between(0.35, 0.6 if rows < 3 else 0.9)), 1)
    gap, wide, tall = world.spread(0.004, 0.04), width / columns, (top - bottom) / rows
    leaf = [block(wide - gap, (y, y + 0.012), (gap / 2, tall - gap / 2))]
    if world.chance(0.5):
        leaf += frame(wide - gap, (y, y + 0.024), gap / 2, tall - gap / 2, min(0.06, tall / 4))
    if world.chance(0.8):
        grip = block(0.1, (y, y + 0.045), around(tall / 2, 0.025))
        leaf.append(grip if tall < 0.35 else block(around(0.35 * wide, 0.02), (y, y + 0.05), around(tall / 2, 0.12)))
    front = np.concatenate(leaf)
    return [front + ((i + 0.5) * wide - width / 2, 0, bottom + j * tall) for i, j in np.ndindex(columns, rows)]


def cupboard(world: World, width: float, depth: float, height: float) -> Group:
    foot, lip = world.one_of((0.02, 0.08, world.between(0.05, 0.25))), world.between(0, 0.035)
    rows = (
        max(round(height / world.between(0.17, 0.32)), 1)
        if height < 1.5 and world.chance(0.65)
        else world.one_of((1, 1, 2))
    )
    base = legs(width, depth, foot, 0.03) if foot > 0.1 else block(width - 0.04, depth - 0.04, foot)
    top = block(width + 2 * lip, depth + 0.01 + lip, (height - 0.03, height))
    body = block(width, depth, (foot, height - 0.01))
    return thing(world, Kind.CABINET, base, top, body, *fronts(world, width - 0.03, depth, foot, height - 0.03, rows))


def night_stand(world: World) -> Group:
    size = world.between(0.38, 0.7), world.between(0.35, 0.48), world.between(0.48, 0.75)
    return cupboard(world, *size) + ornaments(world, *size, lit=0.7)


def dresser(world: World) -> Group:
    width, depth, height = world.spread(0.45, 1.9), world.between(0.38, 0.6), world.between(0.7, 1.4)
    group = cupboard(world, width, depth, height)
    if width > 0.8 and world.chance(0.2):
        return group + screen(world, world.between(0.5, min(width, 1.1))).at(0, 0.05, height, world.between(-0.2, 0.2))
    if height < 1 and world.chance(0.3):
        mirror = picture(world, 0.7 * width, world.between(0.6, 1))
        group += mirror.at(z=height - mirror.bounds()[0, 2])
    return group + ornaments(world, width, depth, height, 0.3)


def wardrobe(world: World) -> Group:
    width, depth, height = world.spread(0.6, 2.2), world.between(0.4, 0.65), world.between(1.6, 2.25)
    if world.chance(0.25):  # with a shallower top half
        top = cupboard(world, width, 0.65 * depth, height - 0.85).at(z=0.85)
        return (cupboard(world, width, depth, 0.87) + top).fused()
    return cupboard(world, width, depth, height) + strewn(world, width, depth, height, 2)


def television(world: World) -> Group:
    """On its stand."""
    width, depth, height = world.between(0.7, 1.9), world.between(0.4, 0.55), world.between(0.35, 0.85)
    stand = cupboard(world, width, depth, height) if world.chance(0.65) else shelves(world, width, depth, height, 0)
    shown = screen(world, min(world.between(0.6, 1.45), 1.1 * width))
    group = stand + shown.at(0, world.between(0.03, 0.15), height, world.between(-0.2, 0.2))
    if world.chance(0.2):  # in a wall unit
        tower = shelves(world, 0.5, depth, world.between(1.5, 2.1))
        group += tower.at(-width / 2 - 0.3) + tower.at(width / 2 + 0.3)
    return group + strewn(world, width, depth, height, 2, 0.25)


def shelves(world: World, width: float = 0, depth: float = 0, height: float = 0, bookish: float = 0.75) -> Group:
    between = world.between
    width, depth = width or world.spread(0.55, 2.6), depth or between(0.24, 0.42)
    height = height or world.one_of((between(0.75, 1.4), between(1.5, 2.25), between(1.7, 2.1)))
    levels = np.linspace(0.06, height - 0.02, max(round(height / between(0.28, 0.45)), 1) + 1)
    posts, plank = (
        np.linspace(-width / 2, width / 2, max(round(width / between(0.4, 1.1)), 1) + 1),
        between(0.018, 0.04),
    )
    solids = [block(width, depth, around(z, plank)) for z in levels]
    if world.chance(0.8):
        solids += [block(around(x, plank), depth, height) for x in posts] + [block(width, 0.015, height)]
    else:
        solids.append(legs(width, depth, height, 0.02, 0.01))
    group, full = strewn(world, width, depth, height, 5, 0.35), between(0.5, 1.1) * world.chance(bookish)
    for z, room in zip(levels, np.diff(levels), strict=False):
        if world.chance(full + 0.1 * (full > 0)):
            solids += _books(world, width, depth, z, room - 0.04, full)
        else:
            group += strewn(world, width, 1.2 * depth, z, 14, room)
    return thing(world, Kind.SHELVES, *solids) + group


def wall_shelves(world: World) -> Group:
    width, depth, step = world.spread(0.5, 2.2), world.between(0.16, 0.32), world.between(0.3, 0.42)
    solids, group = [], Group()
    for z in world.between(1.1, 1.5) + step * np.arange(world.one_of((1, 2, 2, 3))):
        solids.append(block(width, depth, (z - 0.03, z)))
        if world.chance(0.5):
            solids += _books(world, width, depth, z, step - 0.05, world.between(0.5, 1))
        else:
            group += strewn(world, width, depth, z, 16, 0.28)
    return thing(world, Kind.SHELVES, *solids) + group


def _books(world: World, width: float, depth: float, z: float, room: float, full: float) -> list[np.ndarray]:
    """A row, in runs of like size, some lying down or slumped."""
    books, x = [], 0.02 - width / 2
    while x < width / 2 - 0.06:
        run, tall = min(world.spread(0.03, 0.25), width / 2 - x), min(world.between(0.17, 0.32), room)
        if world.chance(full):
            book = block((x, x + run), (0.02, depth - world.spread(0.01, 0.12)), tall * (0.4 if run > 0.2 else 1))
            book[..., 0] += book[..., 2] * world.one_of((0, 0, 0, 0.25, -0.25)) * (abs(x) < width / 2 - 0.25)
            books.append(leaning(book, world.between(0, 0.03), z=z))
        x += run
    return books
