"""Trees, shrubs, hedges, crops and undergrowth. Foliage is lumps that pulses sink into and pass through."""

from typing import NamedTuple

import numpy as np

from ou3d.town.solids import beams, lumps, sheet
from ou3d.town.world import Kind, Plot, Surface, World

GREENS = ((62, 108, 46), (52, 84, 50), (84, 116, 54), (70, 92, 62))
BARK = (92, 78, 62)


class Species(NamedTuple):
    leaves: Surface
    height: float
    slenderness: float  # the crown's radius over the tree's height
    bole: float  # the share of the height that is bare
    taper: float  # 0 for a round crown, 1 for a cone
    compact: float = 0.0  # the chance of a crown in one piece


def foliage(world: World) -> Surface:
    """From a bare crown in winter to a clipped evergreen."""
    thickness = world.between(0, 1) ** 0.8
    return Surface(
        Kind.VEGETATION,
        world.one_of(GREENS),
        world.between(0.2, 0.7),
        cover=min(world.spread(0.1, 0.7) + thickness * world.between(0.4, 1.3), 1),
        stop=min(0.05 + thickness**2 * world.between(0.4, 1.2), 0.97),
        fuzz=world.spread(0.2, 0.9) * (1.15 - thickness * world.between(0.5, 1)),
    )


def species(world: World) -> Species:
    leaves, between, compact = foliage(world), world.between, world.between(-0.5, 1.3)
    if world.chance(0.3):
        return Species(leaves, world.spread(4, 32), world.spread(0.06, 0.3), between(0, 0.6), 1, compact)
    if world.chance(0.12):  # palms and umbrella pines
        return Species(leaves, world.spread(5, 18), between(0.15, 0.45), between(0.65, 0.8), 0, compact)
    return Species(leaves, world.spread(3, 26), between(0.2, 0.6), between(0.05, 0.45), 0, compact)


def tree(world: World, x: float, y: float, kind: Species) -> None:
    random, height = world.random, kind.height * world.between(0.6, 1.25)
    radius, depth = min(height * kind.slenderness, 10), height * (1 - kind.bole)
    count = int(world.between(4, 9) + (radius * world.between(0, 4) if world.cell < 1 else 0))
    up, turn = random.random(count), random.uniform(0, 2 * np.pi, count)
    girth = radius * (1.05 - up if kind.taper else np.sqrt(1.02 - (2 * up - 1) ** 2))
    share = min(1.5 / count**0.45, 0.8)
    out = girth * (1 - share) * np.sqrt(random.random(count)) * 1.2
    centres = np.stack([out * np.cos(turn), out * np.sin(turn), height - depth * (0.9 - 0.8 * up)], 1)
    wide = share * (girth if kind.taper else radius) * random.uniform(0.7, 1.2, count)
    crown = lumps(centres, np.stack([wide, wide, np.full(count, share * depth * world.between(0.25, 0.5))], 1), random)
    if world.chance(kind.compact):  # one closed dome or cone, out of which the boughs barely stand
        core = lumps(np.zeros((1, 3)), np.ones((1, 3)), random, 0.07)
        core[..., :2] *= 0.75 - 0.55 * core[..., 2:] if kind.taper else 1
        crown = np.concatenate([crown, core * (radius, radius, depth / 2) + (0, 0, height - depth / 2)])
    parts = [(crown, kind.leaves)]
    if world.cell < 1:
        wood = Surface(Kind.VEGETATION, BARK, 0.4, stop=0.8)
        fork = (world.between(-0.03, 0.03) * height, 0, height - depth * (0.1 if kind.taper else 0.85))
        parts.append((beams((0, 0, -0.5), fork, height * world.between(0.008, 0.025) + 0.04), wood))
        if not kind.taper:
            parts.append((beams(fork, centres[:6], 0.03 + 0.005 * height), wood))
    world.stand(parts, Plot(x, y, 0, 0))


def shrub(world: World, x: float, y: float, leaves: Surface) -> None:
    size, count = world.spread(0.4, 2.2), int(world.between(1, 5))
    centres = world.random.normal((0, 0, 0.5), (0.6, 0.6, 0.2), (count, 3)) * size
    bush = lumps(centres, world.random.uniform(0.5, 1.1, (count, 3)) * size, world.random)
    world.stand([(bush, leaves._replace(fuzz=min(leaves.fuzz, size / 4)))], Plot(x, y, 0, 0))


def hedge(world: World, line: Plot) -> None:
    height, width, roughness = world.spread(0.9, 4.5), world.spread(0.7, 3.2), world.spread(0.02, 0.25)
    along = np.linspace(-0.5, 0.5, int(line.length / 1.2) + 2)[:, None] * line.length
    x, y = line.at(along, width * np.array([-0.5, -0.45, 0, 0.45, 0.5]))
    corners = np.stack([x, y, world.height(x, y) + height * np.array([0, 0.9, 1, 0.9, 0])], -1)
    leaves = foliage(world)._replace(
        cover=world.between(0.7, 1.3), stop=world.between(0.5, 1), fuzz=world.spread(0.04, 0.3)
    )
    if not world.look_up(world.wet, x, y).any():
        world.add([(sheet(corners + world.random.normal(0, roughness, corners.shape)), leaves)])


def thicket(world: World, plot: Plot, height: float, even: bool) -> None:
    """A standing crop if `even`; otherwise brambles, reeds or bracken in patches."""
    cells, _, outside = world.around(plot)
    stride = (slice(None, None, max(round(world.spread(0.6, 1.6) / world.cell), 1)),) * 2
    x, y, z, taken = (raster[cells][stride] for raster in (world.x, world.y, world.z, world.taken))
    if min(x.shape) < 2:
        return
    patches = world.noise(world.spread(2, 15))[cells][stride]
    growth = 1 + 0.08 * patches if even else (world.between(-0.3, 1) + 0.6 * patches).clip(0, 1.8)
    growth = growth * world.random.normal(1, 0.05 if even else 0.22, x.shape) * (outside[stride] < 0) * ~taken
    triangles = sheet(np.stack([x, y, z + height * growth], -1))
    grown = sheet(np.stack([growth] * 3, -1)).max((1, 2)) > 0.1
    leaves = foliage(world)._replace(cover=world.between(0.35, 1), fuzz=height * world.between(0.08, 0.4))
    world.add([(triangles[grown], leaves._replace(stop=world.between(0.6, 1)))])
