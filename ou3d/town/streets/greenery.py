"""Plants from beneath and beside: trunks, boughs, sprays of leaves, and clipped hedges."""

import numpy as np

from ou3d.town.plants import BARK, GREENS
from ou3d.town.solids import beams, lumps, sheet
from ou3d.town.streets.shapes import column
from ou3d.town.streets.site import Parts, Site
from ou3d.town.world import Kind, Plot, Surface


def _leaves(site: Site, fuzz: float, cover: float = 1.0) -> Surface:
    reflectance = site.grass.reflectance * site.spread(0.55, 1.25)
    return Surface(Kind.VEGETATION, site.one_of(GREENS), reflectance, cover, stop=0.85, fuzz=fuzz)


def _sprays(site: Site, centres: np.ndarray, spread: float, count: int, size: float) -> np.ndarray:
    """`count` loose triangles about each of the centres."""
    middles = centres[:, None, None] + site.random.normal(size=(len(centres), count, 1, 3)).clip(-1.7, 1.7) * spread
    return (middles + site.random.uniform(-1, 1, (len(centres), count, 3, 3)) * (size, size, 0.7 * size)).reshape(
        -1, 3, 3
    )


def tree(site: Site, height: float, conifer: bool = False) -> Parts:
    random, between = site.random, site.between
    bole = between(0.2, 2.2) if conifer else min(site.between(1.1, 3.8), 0.5 * height)
    radius, depth = min(height * (between(0.14, 0.28) if conifer else between(0.2, 0.5)), 7.5), height - bole
    count = int(8 + 2.2 * radius * np.sqrt(depth))
    up, turn = random.random(count) ** 1.3, random.uniform(0, 2 * np.pi, count)
    out = (
        radius * (1 - up if conifer else np.sqrt(1 - (1.75 * up - 0.75) ** 2)) * random.uniform(0.1, 0.9, count) ** 0.5
    )
    spread = 0.17 + radius * between(0.06, 0.12)
    tips = np.stack([out * np.cos(turn), out * np.sin(turn), bole + spread + up * (depth - 2 * spread)], 1)
    girth, lean = 0.03 + height * site.spread(0.007, 0.028), random.normal(0, 0.045 * bole, (2, 4)).cumsum(1) / 2
    top = bole + 2 * spread
    trunk = column(
        girth * np.array([between(1.05, 1.5), 1, 0.9, 0.8]), (-0.3, 0.4, 0.6 * top, top), *(lean - lean[:, :1])
    )
    fork, wood = (
        np.append(lean[:, 3] - lean[:, 0], top),
        Surface(Kind.TRUNK, BARK, site.spread(0.13, 0.45), fuzz=site.spread(0.008, 0.03)),
    )
    limbs = np.array([[0, 0, height - 0.5]]) if conifer else tips[:5] * (0.5, 0.5, 0.8) + (0, 0, 0.3 * top)
    boughs = [beams(fork, limbs, 0.5 * girth), beams(limbs[np.arange(count) % len(limbs)], tips, 0.015 + 0.06 * girth)]
    stems = beams(fork, fork + (limbs - fork) * (0.02 if conifer else 0.4), 0.55 * girth)
    parts = [(np.concatenate([trunk, stems]), wood), (np.concatenate(boughs), wood._replace(kind=Kind.VEGETATION))]
    if site.chance(0.25):
        crown = lumps(tips[::2], np.full((len(tips[::2]), 3), 2.3 * spread), random, 0.25)
        return [*parts, (crown, _leaves(site, between(0.15, 0.5), between(0.2, 0.7)))]
    cover = between(0.08, 0.3) if site.chance(0.15) else between(0.5, 1.3)  # bare, or in leaf
    crown = _sprays(site, tips, spread, int(between(8, 20)), spread * between(0.5, 0.9))
    return [*parts, (crown, _leaves(site, site.spread(0.03, 0.22), cover))]


def bush(site: Site, size: float) -> Parts:
    """Clipped or wild, about `size` metres in radius."""
    count, wild = site.one_of((1, 1, 2, 3, 5)), site.chance(0.65)
    tall = site.spread(0.6, 1.5) if size > 0.9 or site.chance(0.8) else site.between(1.5, 3)
    centres = site.random.normal((0, 0, 0.65 * tall), (0.45, 0.45, 0.15), (count, 3)) * size
    radii = site.random.uniform(0.6, 1.1, (count, 3)) * (size, size, size * tall)
    skin = lumps(centres, radii, site.random, 0.2 if wild else 0.05)
    if not wild:
        return [(skin, _leaves(site, site.spread(0.015, 0.1)))]
    shoots = _sprays(site, skin[::2, 0], 0.17 * size, 3, 0.06 + 0.13 * size)
    return [
        (np.concatenate([skin, shoots]), _leaves(site, min(size / 4, site.spread(0.04, 0.25)), site.between(0.4, 1)))
    ]


def hedge(site: Site, line: Plot, height: float, width: float) -> None:
    """If low and wide, a bed of shrubs or weeds."""
    clipped = width < 2 and site.chance(0.55)
    roughness = site.spread(0.008, 0.035) if clipped else min(site.spread(0.03, 0.2), height / 4)
    along = np.linspace(-0.5, 0.5, int(line.length / 0.5) + 4)[:, None] * line.length
    shoulder, ends = site.between(0.3 + 0.12 * clipped, 0.5), np.pad(np.ones((len(along) - 2, 1)), ((1, 1), (0, 0)))
    across = np.array([-0.42, -0.5, -0.5, -shoulder, -0.15, 0.15, shoulder, 0.5, 0.45])
    x, y = line.at(along.clip(0.15 - line.length / 2, line.length / 2 - 0.15), width * across * ends)
    swell = 1 + roughness * np.sin(along * site.between(0.5, 2.5)) + roughness * np.sin(along * site.between(0.2, 1))
    z = site.height(x, y) + height * swell * np.array([0, 0.35, 0.7, 0.95, 1, 1, 0.95, 0.6, 0]) * ends
    corners = np.stack([x, y, z], -1) + site.random.normal(0, roughness, (*z.shape, 3))
    shoots = _sprays(site, corners[:, 2:7].reshape(-1, 3), 1.3 * roughness, int(roughness > 0.05), 1.3 * roughness)
    leaves = _leaves(site, min(site.spread(0.02, 0.13) + roughness / 3, height / 3), site.between(0.6, 1.4))
    leaves = leaves._replace(cover=1, stop=0.95, fuzz=site.spread(0.015, 0.07)) if clipped else leaves
    site.add([(np.concatenate([sheet(corners), shoots]), leaves)])
    cells, _, outside = site.around(line._replace(width=width))  # the litter beneath counts as part of it
    site.cover[cells][(outside < 0) & (site.cover[cells] == 0)] = site.number(
        leaves._replace(cover=1, stop=1, fuzz=0.02)
    )
