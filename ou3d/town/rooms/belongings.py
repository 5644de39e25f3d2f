"""The smaller things: clutter, cushions, lamps, screens, pictures, plants and people."""

import numpy as np

from ou3d.town.rooms.forms import (
    FINE_CUBE,
    Group,
    around,
    block,
    folds,
    lathe,
    leaning,
    legs,
    pad,
    thing,
    together,
    waves,
)
from ou3d.town.solids import beams, lumps, turned
from ou3d.town.world import Kind, World


def oddment(world: World, size: float) -> Group:
    """A box, pile, bottle, bowl, bag, frame or toy, about its middle."""
    between, style = world.between, world.random.random()
    width, depth, height = size * world.random.uniform(0.45, 1.1, 3)
    if style < 0.22:
        solids = [block(width, around(0, depth), height)]
    elif style < 0.36:
        step = between(0.01, 0.05)
        solids = [
            turned(block(width, around(0, depth), (i * step, (i + 1) * step)), between(-0.3, 0.3))
            for i in range(world.one_of((1, 1, 2, 3, 5)))
        ]
    elif style < 0.56:
        radius, neck = size * between(0.12, 0.3), between(0.3, 1.1)
        solids = [lathe((0.9 * radius, 0), (radius, 0.7 * height), (neck * radius, height), (neck * radius, size))]
    elif style < 0.68:
        radius = width / 2
        solids = [lathe((radius * between(0.5, 1), 0), (radius, height), (0.9 * radius, height), (radius / 2, 0.02))]
    elif style < 0.86:
        solids = [pad(world, 1.3 * width, around(0, depth), height * between(0.3, 1), between(0.5, 1))]
    elif style < 0.92:
        solids = [leaning(block(width, 0.02, height), 0.2)]
    else:
        centres = world.random.uniform((-0.25, -0.25, 0.15), (0.25, 0.25, 0.8), (4, 3)) * size
        solids = [lumps(centres, world.random.uniform(0.12, 0.35, (4, 3)) * size, world.random)]
    return thing(world, Kind.CLUTTER, *solids)


def strewn(world: World, width: float, depth: float, z: float, density: float = 6, largest: float = 0.4) -> Group:
    """Clutter on a top, about `density` things to the square metre."""
    count = min(world.random.poisson(width * depth * density * world.spread(0.3, 3.5)), 20)
    largest = max(min(largest, 1.2 * depth), 0.09)
    return together(
        oddment(world, world.between(0.08, largest)).at(
            world.between(-0.43, 0.43) * width, world.between(0.15, 0.75) * depth, z, world.between(0, 7)
        )
        for _ in range(count)
    )


def litter(world: World) -> Group:
    """Something left on the floor."""
    return oddment(world, world.spread(0.25, 0.95))


def laundry(world: World) -> Group:
    heap = pad(world, world.between(0.3, 0.7), around(0, world.between(0.25, 0.5)), world.between(0.06, 0.2), 1)
    return thing(world, Kind.CLUTTER, heap + 0.025 * waves(world, heap, 0.3))


def hung_cloth(world: World) -> Group:
    """A towel or a coat."""
    width, top, length = world.between(0.25, 0.6), world.between(1.1, 1.8), world.between(0.4, 1)
    if world.chance(0.5):
        return thing(world, Kind.CLUTTER, folds(world, width, top - length, top) * (1, 0.4, 1) + (0, 0.07, 0))
    return thing(world, Kind.CLUTTER, pad(world, width, world.between(0.08, 0.25), (top - length, top), 0.9))


def fitting(world: World) -> Group:
    """A switch, clock, dispenser or ornament on a wall."""
    size = world.spread(0.08, 0.4)
    z = around(world.between(0.9, 2), size * world.between(0.7, 1.4))
    return thing(world, Kind.CLUTTER, pad(world, size, world.spread(0.02, 0.15), z, world.between(0, 0.8)))


def radiator(world: World) -> Group:
    width, depth, z = world.between(0.5, 1.5), world.between(0.08, 0.25), (0.1, world.between(0.5, 0.9))
    fins = [
        block(around(x, 0.05), (0.03, depth), z) for x in np.arange(-width / 2, width / 2, world.between(0.05, 0.09))
    ]
    return thing(world, Kind.CLUTTER, *fins)


def pillow(world: World, width: float, height: float, lean: float) -> Group:
    """On its lower edge, leaning back."""
    x, y, z = np.moveaxis(FINE_CUBE, -1, 0)
    plump = ((1.02 - x**2) * (1.02 - z**2)) ** world.between(0.3, 0.5) * world.between(0.055, 0.11)
    corners = np.stack([x * width / 2 * (1 - 0.05 * z**2), y * plump, (z + 1) * height / 2], -1)
    return thing(world, Kind.PILLOW, leaning(corners + 0.012 * waves(world, corners, 0.4), lean, z=0.05 * np.sin(lean)))


def lamp(world: World, height: float = 0) -> Group:
    """For a table, unless it is given a height."""
    between, height = world.between, height or world.between(0.35, 0.85)
    radius = between(0.09, 0.16) + 0.1 * min(height, 1) * between(0.3, 1)
    neck = height - min(radius * between(1, 1.8), 0.55 * height)
    belly = between(0.03, 0.11) if height < 1 and world.chance(0.65) else 0.014
    stem = lathe(
        (0.55 * radius, 0), (0.5 * radius, 0.03), (belly / 2, 0.05), (belly, neck * between(0.3, 0.6)), (0.012, neck)
    )
    if world.chance(0.15):  # on an arm
        reach = between(0.1, 0.35)
        head = lathe((0.09, height - 0.13), (0.03, height)) + (0, reach, 0)
        return thing(world, Kind.LAMP, stem, beams((0, 0, neck), (0, reach, height), 0.014), head)
    if height > 1 and world.chance(0.3):  # an uplighter
        return thing(world, Kind.LAMP, stem, lathe((0.012, neck), (0.03, height - 0.1), (0.8 * radius, height)))
    return thing(world, Kind.LAMP, stem, lathe((radius, neck), (radius * min(between(0.4, 1.15), 1), height)))


def floor_lamp(world: World) -> Group:
    return lamp(world, world.between(1.3, 1.9))


def sconce(world: World) -> Group:
    shade = lathe((world.between(0.04, 0.1), 0), (world.between(0.04, 0.1), world.between(0.1, 0.22)))
    shades = [shade + (0.22 * i, 0.11, 0) for i in range(world.one_of((1, 1, 2, 3)))]
    return thing(world, Kind.LAMP, *shades).at(z=world.between(1.6, 2))


def ceiling_lamp(world: World, drop: float) -> Group:
    """Hanging below z = 0."""
    radius, rod = world.between(0.1, 0.3), beams((0, 0, 0), (0, 0, -drop), 0.012)
    shade = lathe(
        (radius * world.between(0.1, 1), -drop), (radius, -drop - 0.1), (radius * world.between(0.4, 1.2), -drop - 0.18)
    )
    if drop > 0.2 and world.chance(0.4):  # a chandelier
        arm = np.concatenate(
            [
                beams((0, 0, -0.2), (radius + 0.08, 0, -0.12), 0.015),
                lathe((0.03, -0.12), (0.07, 0)) + (radius + 0.08, 0, 0),
            ]
        )
        shade = np.concatenate([turned(arm, turn) for turn in np.arange(5) * 0.4 * np.pi]) - (0, 0, drop - 0.2)
    return thing(world, Kind.LAMP, rod, shade)


def screen(world: World, width: float, standing: bool = True) -> Group:
    between = world.between
    if standing and world.chance(0.25):  # a tube
        width = min(width, 0.85)
        front = pad(world, width, (0.25, 0.45), 0.82 * width, 0.1)
        return thing(world, Kind.SCREEN, front, pad(world, 0.75 * width, 0.33, 0.68 * width, 0.3))
    foot, thick = between(0.04, 0.15) * standing, between(0.03, 0.1)
    panel = block(
        width, (0.1 - thick * standing, 0.1 + thick * (not standing)), (foot, foot + width * between(0.56, 0.72))
    )
    if not standing:
        return thing(world, Kind.SCREEN, panel - (0, 0.06, 0))
    return thing(world, Kind.SCREEN, panel, block(0.45 * width, 0.22, 0.02), block(0.1, (0.03, 0.07), foot + 0.1))


def hung_screen(world: World) -> Group:
    return screen(world, world.between(0.7, 1.5), standing=False).at(z=world.between(0.95, 1.5))


def picture(world: World, width: float = 0, height: float = 0) -> Group:
    """One, or a row of small ones."""
    count = 1 if width else world.one_of((1, 1, 1, 2, 3))
    width = width or world.spread(0.25, 1.3 / count**0.7)
    height, thick = height or min(width * world.spread(0.6, 1.5), 1.1), world.spread(0.012, 0.055)
    rim, lean, z = world.between(0.02, 0.08), -world.between(0, 0.04), world.between(1.35, 1.8) - height / 2
    solids = [block(width, thick * world.between(0.5, 1), height), *frame(width, (0, thick), 0, height, rim)]
    hung = leaning(np.concatenate(solids), lean, z=z)
    return together(thing(world, Kind.PICTURE, hung).at(i * (width + 0.1)) for i in range(count))


def board(world: World) -> Group:
    return picture(world, world.between(1, 3), world.between(0.8, 1.25))


def frame(width: float, y: tuple[float, float], bottom: float, top: float, rim: float) -> list[np.ndarray]:
    """Two sides, a head and a foot."""
    sides = [block(around(side * (width - rim) / 2, rim), y, (bottom, top)) for side in (-1, 1)]
    return [*sides, block(width, y, (top - rim, top)), block(width, y, (bottom, bottom + rim))]


def plant(world: World, height: float = 0) -> Group:
    height, random = height or world.between(0.6, 1.9), world.random
    pot, count = height * world.between(0.2, 0.35), int(world.spread(40, 250))
    reach = min(height * world.between(0.2, 0.45), 0.5)
    crown = random.normal(0, 0.5, (count, 1, 3)).clip(-1, 1) * (reach, reach, (height - pot) / 2) + (
        0,
        0,
        (height + pot) / 2,
    )
    leaves = crown + random.normal(0, world.between(0.03, 0.07) * (0.5 + height / 2), (count, 3, 3))
    stems = beams((0, 0, pot), crown[:6, 0], 0.008)
    radius = min(0.55 * pot, 0.2)
    return thing(world, Kind.VEGETATION, leaves, stems) + thing(
        world, Kind.CLUTTER, lathe((0.7 * radius, 0), (radius, pot))
    )


def person(world: World) -> Group:
    solids = [pad(world, 0.42, (-0.13, 0.13), (0.8, 1.48), 0.7), pad(world, 0.17, (-0.09, 0.12), (1.47, 1.73), 1)]
    for side in (-1, 1):
        leg, arm = (
            pad(world, around(side * x, size), around(0, 1.1 * size), (-length, 0), 0.7)
            for x, size, length in ((0.1, 0.16, 0.92), (0.25, 0.1, 0.7))
        )
        solids += [leaning(leg, world.between(-0.2, 0.2), z=0.92), leaning(arm, world.spread(0.05, 1.2), z=1.43)]
    return thing(world, Kind.PERSON, np.concatenate(solids) * world.between(0.75, 1.08))


def ornaments(world: World, width: float, depth: float, z: float, lit: float = 0.2) -> Group:
    """What stands on a low piece of furniture. `lit` is the chance of a lamp."""
    things, x = strewn(world, width, depth, z, 9, 0.3), world.between(-1, 1) * max(width / 2 - 0.18, 0)
    if world.chance(lit):
        return things + lamp(world).at(x, 0.45 * depth, z, world.between(-1, 1))
    return things + plant(world, world.between(0.25, 0.7)).at(x, depth / 2, z) if world.chance(0.15) else things


def easel(world: World) -> Group:
    """Or any other stand that is none of the usual furniture."""
    width, height = world.between(0.4, 0.8), world.between(0.7, 1.6)
    panel = leaning(block(width, 0.04, height / 2), world.between(0.1, 1.2), 0.4, height / 2)
    return thing(world, Kind.CLUTTER, legs(width, 0.4, 0.7 * height, 0.018, splay=0.08), panel)
