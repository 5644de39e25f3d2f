"""Vehicles, fences, posts and the clutter of yards."""

import numpy as np

from ou3d.town.solids import SQUARE, beams, box, circle, loft, lumps, ribbon, ring
from ou3d.town.world import Kind, Plot, Surface, World

PAINTS = ((200, 35, 35), (235, 235, 238), (35, 70, 165), (175, 180, 188), (40, 42, 46), (120, 124, 130))
METAL = (150, 152, 155)


def car(world: World) -> list[tuple[np.ndarray, Surface]]:
    length, width, height = world.between(3.6, 5.2), world.between(1.6, 2), world.between(1.35, 1.9)
    plan, waist = SQUARE * (length, width), height * world.between(0.55, 0.65)
    cabin = plan * (world.between(0.55, 0.75), 0.92) - (world.between(0.05, 0.12) * length, 0)
    top = (cabin - cabin.mean(0)) * (world.between(0.55, 0.8), 0.8) + cabin.mean(0)
    paint = Surface(Kind.VEHICLE, world.one_of(PAINTS), world.spread(0.05, 0.9), answer=world.between(0.6, 1.8))
    glass = Surface(Kind.VEHICLE, (35, 38, 42), 0.08, cover=world.between(0.4, 1), stop=0.8, answer=0.7)
    body = loft(ring(plan * 0.95, 0.2), ring(plan, waist - 0.25), ring(plan * 0.92, waist))
    wheels = [box(0.6, width, 0, 0.4, (side * 0.3 * length, 0)) for side in (-1, 1)]
    return [
        (np.concatenate([body, loft(ring(top, height)), *wheels]), paint),
        (ribbon(ring(cabin, waist), ring(top, height)), glass),
    ]


def lorry(world: World) -> list[tuple[np.ndarray, Surface]]:
    length = world.spread(4.5, 13)
    width, height = min(1.5 + length / 10, 2.55), min(1.3 + length * world.between(0.15, 0.25), 4)
    cab = box(1.8, width - 0.15, 0.35, height * world.between(0.6, 0.9), (length / 2 + world.between(0.3, 1.2), 0))
    paint = Surface(Kind.VEHICLE, world.one_of(PAINTS), world.spread(0.2, 0.9))
    return [(np.concatenate([box(length, width, 0.5, height), cab, box(length * 0.6, width - 0.2, 0, 0.5)]), paint)]


def park(world: World, plot: Plot, lorries: float = 0.05) -> None:
    if not world.look_up(world.wet, plot.x, plot.y):
        turn = world.one_of((0, np.pi)) + world.between(-0.05, 0.05)
        world.stand(lorry(world) if world.chance(lorries) else car(world), plot.part(0, 0, 0, 0, turn))


def fence(world: World, line: Plot) -> None:
    """Wire mesh, boards or a garden wall."""
    foot = _feet(world, line, 2.5)
    if world.look_up(world.wet, *foot.T[:2]).any():
        return
    solid, top = world.chance(0.5), foot + (0, 0, world.between(0.8, 2.6))
    side = np.array([-np.sin(line.heading), np.cos(line.heading), 0]) * world.spread(0.04, 0.2)
    rail = Surface(Kind.FENCE, METAL, world.spread(0.1, 0.7), stop=0.8 if solid else 0.2)
    panel = rail._replace(cover=1 if solid else world.spread(0.1, 0.7), stop=1 if solid else 0.15)
    world.add(
        [(ribbon(foot, top), panel), (np.concatenate([ribbon(top - side, top + side), beams(foot, top, 0.06)]), rail)]
    )


def netting(world: World, line: Plot, height: float) -> None:
    """A tall mesh on posts, as around a pitch. Its rails answer like wires, and the rest hardly at all."""
    foot = _feet(world, line, world.between(2.5, 6))
    top, frame = foot + (0, 0, height), Surface(Kind.FENCE, METAL, world.spread(0.05, 0.6), stop=0.1)
    rails = [foot + (0, 0, height * share) for share in world.one_of(((1,), (1, 0.5), (1, 0.7, 0.35)))]
    thickness = world.spread(0.03, 0.15)
    bars = [beams(foot, top, world.spread(0.05, 0.15)), *(beams(each[:-1], each[1:], thickness) for each in rails)]
    world.add([(np.concatenate(bars), frame), (ribbon(foot, top), frame._replace(cover=world.spread(0.01, 0.4)))])


def _feet(world: World, line: Plot, spacing: float) -> np.ndarray:
    x, y = line.at(np.linspace(-0.5, 0.5, int(line.length / spacing) + 2) * line.length, 0)
    return np.stack([x, y, world.height(x, y)], 1)


def post(world: World, plot: Plot) -> None:
    world.stand(lamp(world, world.spread(2.4, 14)), plot)


def lamp(world: World, height: float) -> list[tuple[np.ndarray, Surface]]:
    """A sign, a street light or a floodlight. From above, often nothing answers but its head."""
    metal = Surface(Kind.POLE, METAL, world.spread(0.1, 0.7), stop=0.6)
    shaft = beams((0, 0, 0), (0, 0, height), world.between(0.04, 0.13) + height / 150)
    if height < 4:
        head = [box(0.06, world.between(0.4, 0.9), height - world.between(0.4, 0.9), height)]
    elif height > 14:
        span, drop = world.between(0.6, 1.6), world.spread(0.4, 2.5)
        head = [box(world.between(0.4, 1.2), 2 * span, height - drop, height - drop + 0.1)]
        head += [box(0.5, 0.5, z - 0.4, z, (0, y)) for y in np.arange(-span, span, 0.7) for z in (height, height - 0.8)]
    elif world.chance(0.5):  # a lantern, or several around the top
        count, size = world.one_of((1, 1, 2, 3, 4)), world.between(0.4, 0.9)
        head = [
            box(size, size, height - 0.3, height, at) for at in circle(world.between(0.3, 0.8) * (count > 1), count)
        ]
    else:
        reaches = np.array(world.one_of(((1,), (1,), (-1, 1), ()))) * world.between(0.2, 2.5)
        head = [beams((0, 0, height - 0.3), (0, reach, height), 0.06) for reach in reaches]
        head += [box(0.4, 0.8, height, height + 0.15, (0, reach)) for reach in reaches]
    faint = metal._replace(cover=world.spread(0.08, 1) if head and world.chance(0.5) else 1)
    return [(shaft, faint), *((each, metal) for each in head)]


def clutter(world: World, plot: Plot) -> None:
    """Bins, benches, pallets, parasols and people."""
    if world.chance(0.25):
        solid = lumps(np.array([[0, 0, 0.9]]), np.array([[0.25, 0.3, 0.9]]), world.random)
    else:
        top = world.spread(0.45, 2)
        solid = box(world.spread(0.5, 3.5), world.spread(0.4, 1.6), world.one_of((0, 0, top - 0.1)), top)
    world.stand([(solid, Surface(Kind.CLUTTER, world.one_of(PAINTS), world.spread(0.1, 0.9), fuzz=0.03))], plot)


def boulder(world: World, plot: Plot) -> None:
    """Rocks and heaps of earth count as ground."""
    radii = world.spread(0.4, 3) * world.random.uniform((0.7, 0.7, 0.3), (1.4, 1.4, 0.6), (1, 3))
    rock = lumps(radii * (0, 0, -0.3), radii, world.random, 0.1)
    world.stand([(rock, Surface(Kind.GROUND, (140, 135, 125), world.between(0.3, 0.7)))], plot)
