"""Chairs, sofas and beds."""

import numpy as np

from ou3d.town.rooms.belongings import laundry, pillow, strewn
from ou3d.town.rooms.forms import Group, around, block, draped, lathe, leaning, legs, pad, thing, together
from ou3d.town.solids import beams, circle, ring
from ou3d.town.world import Kind, World


def chair(world: World, seat: float = 0.45, swivel: bool = False) -> Group:
    between, padded = world.between, swivel or world.chance(0.45)
    width, depth = between(0.38, 0.5) + 0.06 * swivel, between(0.38, 0.48) + 0.04 * swivel
    rise, rod = between(0.3, 0.62) + between(0, 0.15) * swivel, between(0.013, 0.03)
    thick = between(0.05, 0.12) if padded else between(0.02, 0.05)
    solids = [pad(world, width, depth, (seat - thick, seat), between(0, 0.6))]
    if swivel:
        feet = ring(circle(0.3, 5), 0.05)[:-1]
        base = beams((0, 0, 0.12), np.r_[feet, [(0, 0, seat)]], 0.028)
        solids.append(base + (0, depth / 2, 0))
    else:
        solids.append(legs(width, depth, seat - 0.02, rod, splay=between(0, 0.05)))
        if world.chance(0.4):
            rails = np.array([[-1, 0, 1], [1, 0, 1], [1, 1, 1], [-1, 1, 1]]) * (width / 2 - 0.02, depth, 0.4 * seat)
            solids.append(beams(rails, np.roll(rails, 1, 0), 0.013))
    posts = [block(around(x, 1.5 * rod), 0.03, rise) for x in ((0,) if swivel else (rod - width / 2, width / 2 - rod))]
    if padded or world.chance(0.35):
        back = [
            pad(world, width, 0.8 * thick, (rise * world.one_of((0, 0.15, 0.3, 0.45)), rise + 0.02), between(0.1, 0.8))
        ]
    elif world.chance(0.5):
        back = [block(width, 0.025, (z - 0.06, z)) for z in np.linspace(rise, 0.15, world.one_of((2, 3, 4)))]
    else:
        count = world.one_of((1, 3, 4, 5))
        back = [block(around(x * width, 0.13 / count), 0.02, rise) for x in np.linspace(-0.5, 0.5, count + 2)[1:-1]]
        back.append(pad(world, width, 0.03, (rise - between(0.05, 0.14), rise + 0.02), 0.3))
    rest = np.concatenate(posts + back)
    rest[..., 1] += between(0, 1.2) * rest[..., 0] ** 2
    if seat < 0.55 or world.chance(0.5):  # a stool may have no back
        solids.append(leaning(rest * (1, 1, 1 if seat < 0.55 else 0.65), between(0.03, 0.25), z=seat - 0.02))
    if world.chance(0.7 if swivel else 0.2):
        for x in (-width / 2 - 0.02, width / 2 + 0.02):
            arm = block(around(x, 0.055), 0.8 * depth, (seat + 0.18, seat + 0.22))
            solids += [arm, beams((x, 0.7 * depth, seat - 0.03), (x, 0.75 * depth, seat + 0.2), 0.02)]
    return thing(world, Kind.CHAIR, *solids)


def sofa(world: World, seats: int = 0) -> Group:
    """With one seat, an armchair."""
    between, seats = world.between, seats or world.one_of((2, 2, 3, 3, 3, 4))
    inner, depth, soft = seats * between(0.48, 0.72), between(0.75, 1.05) - 0.08 * (seats == 1), between(0.1, 0.8)
    seat, top, foot, thick = between(0.38, 0.5), between(0.7, 1.02), world.spread(0.02, 0.2), between(0.12, 0.26)
    arm, elbow, lean = world.spread(0.08, 0.3), min(seat + between(0.1, 0.3), top), between(0.05, 0.35)
    solids = [
        pad(world, inner + arm, (0.05, depth - 0.02), (foot, seat - 0.1), 0.1),
        legs(inner + arm, depth, foot + 0.05, 0.03, 0.08),
        leaning(pad(world, inner + arm, thick, top - foot - between(0, 0.1), soft / 2), 0.08, 0.05, foot),
    ]
    count, loose = seats if world.chance(0.75) else 1, world.chance(0.75)
    for x in (np.arange(count) + 0.5 - count / 2) * inner / count:
        across = around(x, 1.04 * inner / count)
        solids.append(pad(world, across, (thick, depth), (seat - 0.18, seat), soft))
        if loose:
            cushion = pad(world, across, (-0.1, 0.12), top - seat + 0.07, min(soft + 0.2, 1))
            solids.append(leaning(cushion, lean + between(-0.05, 0.05), thick + 0.08, seat - 0.05))
    style = world.random.random()
    for x in (-(inner + arm) / 2, (inner + arm) / 2) if style > 0.08 else ():
        if style < 0.2:  # of wood
            solids += [
                block(around(x, 0.07), depth, (elbow - 0.04, elbow)),
                block(around(x, 0.05), (depth - 0.08, depth), elbow),
            ]
            continue
        solids.append(pad(world, around(x, arm), (0.03, depth - 0.02), (foot, elbow), 0.6 * soft))
        if style > 0.6:  # rolled
            solids.append(pad(world, around(1.02 * x, arm + 0.06), (0.05, depth), (elbow - 0.17, elbow + 0.02), 0.65))
    if seats > 2 and world.chance(0.3):  # it turns a corner
        side, reach = world.one_of((-1, 1)), depth + between(0.5, 1.4)
        end = side * (inner / 2 + arm)
        solids.append(pad(world, (end, end - side * 0.85), (depth - 0.1, reach), (foot, seat), 0.6 * soft))
        if world.chance(0.6):
            solids.append(pad(world, (end, end - side * 0.3), (0.1, reach), (foot, top), soft))
    if world.chance(0.15):  # a throw
        solids.append(draped(world, between(0.5, 0.9), thick + 0.15, top + 0.03, 0.35, 0.015, 0.1))
    group = thing(world, Kind.CHAIR if seats == 1 else Kind.SOFA, *solids)
    for i in range(world.one_of((0, 0, 1) if seats == 1 else (0, 1, 2, 2, 3, 4, 5))):
        size, side = between(0.35, 0.55), 1 - 2 * (i % 2)
        x = side * max(inner / 2 - 0.2 - i // 2 * between(0.25, 0.45), 0)
        scatter = pillow(world, size, size * between(0.75, 1), between(0.2, 0.8))
        group += scatter.at(x, thick + 0.2 * loose + between(0.15, 0.25), seat - 0.03, side * between(-0.1, 0.8))
    if world.chance(0.25):
        group += laundry(world).at(between(-0.3, 0.3) * inner, 0.7 * depth, seat - 0.03)
    return group


def armchair(world: World) -> Group:
    return sofa(world, 1)


def footstool(world: World) -> Group:
    size = world.between(0.4, 1.1), world.between(0.4, 0.65)
    top = pad(world, *size, (world.spread(0.03, 0.3), world.between(0.38, 0.48)), world.between(0.1, 0.6))
    return thing(world, Kind.CLUTTER, top, legs(*size, 0.35, 0.025, 0.06))


def bed(world: World) -> Group:
    between = world.between
    width, length = world.one_of((0.9, 1, 1.35, 1.5, 1.55, 1.9)) + between(0, 0.1), between(1.9, 2.15)
    top, rumple, head = between(0.38, 0.78), world.spread(0.005, 0.055), between(0.04, 0.12)
    cover = draped(world, width, length - 0.05, top, between(0.15, top - 0.1), rumple, between(0.05, 0.16))
    solids = [cover + (0, 0.1, 0), block(width - 0.08, length - 0.03, (world.spread(0.02, 0.25), top - 0.12))]
    solids.append(legs(width, length, top - 0.15, 0.035, 0.08))
    if world.chance(0.4):  # a duvet, folded back
        deep = between(0.4, 1.5)
        duvet = draped(
            world, width + 0.08, deep, top + between(0.04, 0.1), between(0.1, 0.3), 1.3 * rumple + 0.005, 0.1
        )
        solids.append(duvet + (0, between(0.6, length + 0.05 - deep), 0))
    if world.chance(0.8):
        solids += _bedstead(world, width + 0.06, head, top + between(0.25, 0.85))
        if world.chance(0.35):
            solids += [
                each + (0, length + 0.08, 0) for each in _bedstead(world, width + 0.06, 0.05, top + between(-0.1, 0.3))
            ]
    if width < 1.2 and world.chance(0.12):  # a bunk
        solids += [legs(width + 0.1, length + 0.1, 1.75, 0.04), pad(world, width, length, (1.3, 1.55), 0.2)]
    group, across = thing(world, Kind.BED, *solids), 1 if width < 1.2 else world.one_of((2, 2, 2, 3))
    lean, y = world.one_of((between(0.25, 0.9), between(1, 1.5))), head
    for row in range(world.one_of((0, 1, 1, 1, 2, 2, 3))):
        size, tall = min(width / across, between(0.6, 0.8)) * 0.85**row, between(0.38, 0.55) * 0.92**row
        y += 0.17 if row else tall * np.sin(lean) + 0.06
        for x in (np.arange(across) + 0.5 - across / 2) * min(width / across, size + 0.15):
            cushion = pillow(world, size, tall, lean + between(-0.1, 0.1) - 0.25 * row * (lean > 1))
            group += cushion.at(x + between(-0.05, 0.05), y, top + 0.5 * rumple, between(-0.15, 0.15))
        across = max(across - world.chance(0.4), 1)
    heaps = (
        laundry(world).at(between(-0.3, 0.3) * width, between(0.8, 1.8), top - 0.02, between(0, 3))
        for _ in range(world.one_of((0, 0, 0, 1, 2)))
    )
    return group + together(heaps) + strewn(world, width, length, top, 0.25)


def _bedstead(world: World, width: float, thick: float, height: float) -> list[np.ndarray]:
    """The board or the rails at one end."""
    if world.chance(0.3):
        bars = [
            block(around(x, 0.035), 0.03, height - 0.02)
            for x in np.linspace(-width / 2, width / 2, int(width / world.between(0.08, 0.2)))
        ]
        panel = np.concatenate([*bars, pad(world, width, 0.05, (height - 0.08, height), 0)])
    else:
        panel = pad(world, width, thick, (0.15, height), world.between(0, 0.2))
    panel[..., 2] *= 1 - world.one_of((0, world.between(0, 0.25))) * (2 * panel[..., 0] / width) ** 2
    post = lathe((0.04, 0), (0.035, height + world.spread(0.02, 0.6) - 0.1), sides=6)
    return [panel, *(post + (side * width / 2, 0.04, 0) for side in (-1, 1) if world.chance(0.9) and thick < 0.075)]
