"""Kitchens and bathrooms."""

import numpy as np

from ou3d.town.rooms.belongings import picture, strewn
from ou3d.town.rooms.forms import Group, around, block, folds, lathe, leaning, pad, thing, together
from ou3d.town.rooms.seats import chair
from ou3d.town.rooms.storage import fronts
from ou3d.town.solids import beams, circle, loft, ring
from ou3d.town.world import Kind, World


def _outline(width: float, depth: float, power: float) -> np.ndarray:
    """An ellipse at a `power` of 2, and squarer above it."""
    plan = circle(1, 24)
    return plan / (np.abs(plan) ** power).sum(1, keepdims=True) ** (1 / power) * (width / 2, depth / 2)


def _basin(world: World, width: float, depth: float, top: float, deep: float, rim: float) -> np.ndarray:
    """A hollow in a flat rectangle, about its middle."""
    plan, floor = _outline(width - 2 * rim, depth - 2 * rim, world.spread(2, 8)), world.between(0.55, 0.9)
    rings = ((1.04, top), (1, top - 0.015), ((1 + floor) / 2, top - 0.75 * deep), (0.85 * floor, top - deep))
    return loft(ring(_outline(width, depth, 60), top), *(ring(plan * scale, z) for scale, z in rings))


def _tap(world: World, y: float, z: float) -> np.ndarray:
    rise = world.spread(0.08, 0.35)
    spout = np.array([(0, y, z), (0, y, z + rise), (0, y + 0.1, z + rise + 0.02), (0, y + 0.17, z + 0.8 * rise)])
    return np.concatenate([beams(spout[:-1], spout[1:], 0.016), block(0.2, around(y, 0.05), (z, z + 0.05))])


def counter(world: World, width: float, depth: float, height: float, sink: float) -> Group:
    """Cupboards under a worktop. `sink` is the chance of one."""
    between = world.between
    under, front, split = height - between(0.03, 0.06), depth - between(0.03, 0.06), height - between(0.18, 0.24)
    body = [
        block(width, front - 0.06, 0.1),
        block(width, front, (0.1, height - 0.25)),
        block(width, (front - 0.02, front), (0.1, under)),
    ]
    body += [block(around(side * (width / 2 - 0.01), 0.02), front, (0.1, under)) for side in (-1, 1)]
    body += [
        block(width, 0.02, under),
        *fronts(world, width, front, 0.1, split, world.one_of((1, 1, 1, 2))),
        *fronts(world, width, front, split, under, 1),
    ]
    group, tops = thing(world, Kind.CABINET, *body), [(-width / 2, width / 2)]
    slabs = [block(width, 0.025, (height, height + 0.1))] if world.chance(0.55) else []
    if width > 0.55 and world.chance(sink):
        wide = min(between(0.42, 0.85), width - 0.08)
        x, z = between(-0.45, 0.45) * (width - wide), (under, height)
        count = 2 if wide > 0.7 and world.chance(0.6) else 1
        bowl = _basin(world, wide / count + 0.01, depth - 0.15, height + 0.006, between(0.12, 0.2), 0.025)
        bowls = [bowl + ((i + 0.5 - count / 2) * wide / count, depth / 2 + 0.02, 0) for i in range(count)]
        group += thing(world, Kind.SINK, *bowls, _tap(world, 0.07, height)).at(x)
        tops = [(-width / 2, x - wide / 2), (x + wide / 2, width / 2)]
        slabs += [block(around(x, wide), y, z) for y in ((0, 0.1), (depth - 0.06, depth))]
    for left, right in tops:
        slabs.append(block((left, right), depth, (under, height)))
        group += strewn(world, right - left, 0.75 * depth, height, 11).at((left + right) / 2)
    return group + thing(world, Kind.COUNTER, *slabs)


def appliance(world: World, width: float = 0, height: float = 0) -> Group:
    """A fridge, or something of a worktop's height."""
    width, depth = width or world.between(0.6, 0.9), world.between(0.6, 0.78)
    height = height or world.between(1.4, 1.85)
    split = height * world.between(0.35, 0.8)
    doors = [pad(world, width, (depth - 0.07, depth), z, 0.05) for z in ((0.06, split - 0.01), (split + 0.01, height))]
    grip = (
        block(around(0.38 * width, 0.03), (depth, depth + 0.05), around(split, 0.7))
        if height > 1.1
        else block(0.8 * width, (depth, depth + 0.05), around(height - 0.17, 0.03))
    )
    return thing(world, Kind.APPLIANCE, block(width, (0.03, depth - 0.06), height), *doors, grip)


def _cooker(world: World, width: float, height: float) -> Group:
    hobs = [lathe((0.1, height), (0.09, height + 0.03)) + (x * width, y, 0) for x in (-0.25, 0.25) for y in (0.2, 0.47)]
    top = thing(world, Kind.APPLIANCE, *hobs, block(width, 0.08, (height, height + world.between(0.03, 0.28))))
    return (appliance(world, width, height) + top).fused() + strewn(world, width, 0.6, height + 0.03, 2, 0.28)


def kitchen_run(world: World, length: float, ceiling: float) -> Group:
    """Units along a wall, with more hung above them."""
    between, x, group = world.between, -length / 2, Group()
    height, depth, hung = between(0.86, 0.95), between(0.58, 0.66), between(0.3, 0.38)
    low, high = height + between(0.4, 0.58), min(between(2.05, 2.5), ceiling - 0.02)
    wanted = list(world.random.permutation(["fridge", "cooker", "washer", "none", "none"]))
    fitted = world.chance(0.75)
    while (left := length / 2 - x) > 0.3:
        what = "counter" if fitted or left < 0.8 or not wanted else wanted.pop()
        width, bottom, fitted = between(0.6, 0.8), low, not fitted
        if what == "fridge":
            unit, bottom = appliance(world, width), 1.88
        elif what == "cooker":
            hood = block(width, between(0.38, 0.5), (1.68 - world.one_of((0.12, 0.38)), 1.68))
            unit, bottom = _cooker(world, width, height) + thing(world, Kind.APPLIANCE, hood), 1.68
        elif what == "washer":
            top = thing(world, Kind.COUNTER, block(width, depth, (height - 0.04, height)))
            unit = appliance(world, width, height - 0.05).at(y=-0.1) + top
        else:
            width = between(0.6, 2.2)
            width = left if width > left - 0.4 else width
            unit = counter(world, width, depth, height, 0.55 * (width > 0.9))
            if world.chance(0.25):  # a microwave oven
                oven = block(between(0.3, 0.55), (0.05, 0.4), (height, height + between(0.22, 0.35)))
                unit += thing(world, Kind.APPLIANCE, oven).at(world.one_of((-1, 1)) * max(width / 2 - 0.3, 0))
        if world.chance(0.85):
            unit += wall_unit(world, width, hung, bottom, high)
        group, x = group + unit.at(x + width / 2), x + width
    return group


def wall_unit(world: World, width: float, depth: float, bottom: float, top: float) -> Group:
    return thing(world, Kind.CABINET, block(width, depth, (bottom, top)), *fronts(world, width, depth, bottom, top, 1))


def island(world: World) -> Group:
    width, depth, height = world.between(1, 2.4), world.between(0.6, 1), world.between(0.87, 1.02)
    group = counter(world, width, depth, height, 0.3)
    if world.chance(0.5):
        stool = chair(world, world.between(0.6, 0.76))
        group += thing(world, Kind.COUNTER, block(width, (-0.25, 0), (height - 0.04, height)))
        group += together(
            stool.at(x, -0.65, 0, world.between(-0.3, 0.3)) for x in np.arange(0.3 - width / 2, width / 2, 0.6)
        )
    return group


def washstand(world: World) -> Group:
    """A basin in a worktop, on a pedestal or on the wall, under a mirror."""
    between, height = world.between, world.between(0.76, 0.9)
    if world.chance(0.7):
        width = world.spread(0.6, 1.8)
        group = counter(world, width, between(0.48, 0.6), height, 1)
    else:
        width, depth = between(0.45, 0.68), between(0.4, 0.52)
        plan, inner = _outline(width, depth, world.spread(2.3, 7)), _outline(width - 0.1, depth - 0.16, 2.5) + (0, 0.03)
        rings = (
            (0.45 * plan, -0.22),
            (0.95 * plan, -0.09),
            (plan, 0),
            (inner, 0),
            (0.8 * inner, -0.08),
            (0.4 * inner, -0.14),
        )
        bowl = loft(*(ring(each + (0, depth / 2), height + z) for each, z in rings))
        foot = lathe((world.one_of((0.03, 0.12)), 0), (0.07, height - 0.2)) + (0, 0.18, 0)
        group = thing(world, Kind.SINK, bowl, foot, _tap(world, 0.05, height))
    return group + picture(world, width * between(0.7, 1), between(0.6, 0.9)) if world.chance(0.8) else group


def toilet(world: World) -> Group:
    between = world.between
    length, seat, tank = between(0.44, 0.54), between(0.38, 0.45), between(0.16, 0.23)
    plan, middle = _outline(between(0.35, 0.4), length, between(2, 2.8)), np.array([0, tank + length / 2])
    rings = [(0.65, -0.07, 0), (0.55, -0.07, 0.17), (0.92, -0.01, seat - 0.1), (1, 0, seat - 0.04), (1, 0, seat)]
    lifted = world.chance(0.45)
    rings += [(0.68, 0, seat), (0.62, 0, seat - 0.08), (0.3, 0, seat - 0.22)] if lifted else [(0.9, 0, seat + 0.025)]
    solids = [
        loft(*(ring(plan * scale + middle + (0, y), z) for scale, y, z in rings)),
        block(0.22, (0.05, tank + 0.1), seat),
    ]
    if lifted:
        solids.append(
            leaning(loft(ring(plan + (0, length / 2), 0), ring(plan + (0, length / 2), 0.025)), 1.65, tank + 0.05, seat)
        )
    if world.chance(0.85):
        width, top = between(0.38, 0.52), between(0.68, 0.85)
        solids += [
            pad(world, width, (0.02, tank), (seat - 0.03, top), 0.2),
            pad(world, width + 0.03, tank + 0.015, around(top, 0.04), 0.15),
        ]
    else:
        solids.append(beams((0, 0.1, seat), (0, 0.1, 0.85), 0.03))
    return thing(world, Kind.TOILET, *solids)


def bathtub(world: World, longest: float) -> Group:
    between = world.between
    width, depth, height = min(between(1.45, 1.85), longest), between(0.7, 0.9), between(0.36, 0.6)
    plan = _outline(width, depth, 60)
    tub = np.concatenate(
        [
            _basin(world, width, depth, height, height - 0.07, between(0.06, 0.12)),
            loft(ring(plan, 0), ring(plan, height))[:48],
        ]
    )
    group = thing(world, Kind.BATHTUB, tub + (0, depth / 2, 0)) + strewn(world, width, 0.1, height, 15, 0.2)
    if world.chance(0.65):
        drawn = width * between(0.25, 1)
        cloth = folds(world, drawn, between(0.1, 0.4), between(1.85, 2.05))
        group += thing(world, Kind.CURTAIN, cloth).at(world.one_of((-0.5, 0.5)) * (width - drawn), depth + 0.03)
    return group
