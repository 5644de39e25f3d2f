"""Poles, signs, wires, fences and the odds and ends of a pavement. Local y points away from the road."""

import numpy as np

from ou3d.town.solids import beams, circle, lumps, ribbon, ring, turned
from ou3d.town.streets.shapes import blocks, column, wheels
from ou3d.town.streets.site import Parts, Site
from ou3d.town.world import Kind, Plot, Surface


def _steel(site: Site) -> Surface:
    return site.painted(Kind.POLE, 0.05, 0.45)


def plate(site: Site, top: float, size: float, at: float = 0.0) -> Parts:
    """Square, round, triangular or oblong; mostly across the road. Only its face is bright."""
    sides = site.one_of((4, 4, 4, 10, 10, 3))
    face = column((0, size * (0.5 if sides == 10 else 0.65)), (0, 0), sides=sides)
    face = turned(face, site.one_of((1, 1, 1, 0)) * np.pi / 4 if sides == 4 else np.pi / 2)[..., [2, 0, 1]]
    face *= (1, site.spread(0.6, 1.8), site.between(0.6, 1.3)) if sides == 4 else 1
    face += (0.07, 0, top - face[..., 2].max())
    turn = site.one_of((0, 0, np.pi, np.pi, site.between(0, 2 * np.pi)))
    bright, back = site.painted(Kind.SIGN, site.one_of((0.2, 0.7, 0.7)), 1.2), site.painted(Kind.SIGN, 0.08, 0.4)
    return [(turned(face - (gap, 0, 0), turn) + (0, at, 0), skin) for gap, skin in ((0, bright), (0.02, back))]


def signpost(site: Site) -> Parts:
    height, radius = site.between(2.2, 4) if site.chance(0.85) else site.between(1.1, 2), site.between(0.03, 0.055)
    if site.chance(0.1):
        width, height = site.between(1.2, 3), height + site.between(0, 1.5)
        legs = [(column(radius * 1.3, (0, height), 0.1, side * width), _steel(site)) for side in (-0.35, 0.35)]
        board = blocks(0, 0, 0.05, width, height * site.between(0.4, 0.7), height)
        return [*legs, (board, site.painted(Kind.SIGN, 0.4, 1.2))]
    parts = [(column(radius, (0, height)), _steel(site))]
    for _ in range(site.one_of((1, 1, 1, 2, 2, 3)) if height > 2.4 else 1):
        parts += plate(site, height, size := site.between(0.35, 0.8))
        height -= size * 0.9
    return parts


def lamp(site: Site) -> Parts:
    height, radius, steel = site.spread(3.3, 11), site.between(0.045, 0.1), _steel(site)
    radius += 0.004 * height
    parts = [column(radius * np.array([site.between(1, 1.6), 1, 0.6]), (0, site.between(0.6, 1.5), height))]
    if height < 5.5 and site.chance(0.7):
        parts.append(column((0.05, site.between(0.15, 0.35), 0.2, 0), height + np.array([0, 0.2, 0.45, 0.6])))
    else:
        for side in site.one_of(((-1,), (-1,), (-1,), (-1, 1))):
            reach, rise = side * site.between(0.3, 2.8), site.between(0, 0.9)
            parts.append(beams((0, 0, height - rise), (0, reach, height), 0.045))
            parts.append(blocks(0, reach, 0.3, 0.7, height - 0.05, height + 0.13))
    return [(np.concatenate(parts), steel)]


def signals(site: Site) -> Parts:
    """Traffic lights on a post, or also on an arm over the road."""
    steel, head = _steel(site), site.painted(Kind.SIGN, 0.05, 0.4)
    height, reach = (site.between(5.5, 7), site.between(3, 8)) if site.chance(0.5) else (site.between(3, 3.6), 0)
    parts = [(column(0.06 + 0.008 * reach, (0, height)), steel), (blocks(0.22, 0, 0.3, 0.32, 2.2, 3.2), head)]
    if reach:
        parts.append((beams((0, 0, height - 0.5), (0, -reach, height - 0.2), 0.07), steel))
        parts.append((blocks(0.2, -reach, 0.3, 0.45, height - 0.9, height + 0.2), head))
        parts += plate(site, height, 0.8, -reach / 2)
    return parts


def bollard(site: Site) -> Parts:
    """Or a marker post, or a parking meter."""
    height, radius = site.between(0.7, 1.4), site.spread(0.035, 0.09)
    return [
        (column((radius, radius, radius * site.between(0.8, 1.6), 0), height * np.r_[0, 0.8, 0.95, 1]), _steel(site))
    ]


def overhead_line(site: Site, line: Plot) -> None:
    height, radius, reach = site.between(7, 13), site.between(0.1, 0.19), site.between(0.5, 1.3)
    along = np.arange(site.between(-20, 0), line.length + 30, site.between(18, 40)) - line.length / 2
    x, y = line.at(along, 0)
    feet = np.stack([x, y, site.height(x, y)], 1)[site.look_up(site.edge, x, y) > 0]
    hangers = [(0, side * reach, height - 0.3) for side in site.one_of(((-1, 1), (-1, 0.3, 1), (0,)))]
    hangers += [(0, 0.15, height * site.between(0.55, 0.85)) for _ in range(site.random.integers(5))]
    for foot in feet:
        timber = [column((radius, 0.7 * radius), (0, height), (0, site.between(-0.2, 0.2)))]
        timber += [blocks(0, 0, 0.1, 2 * reach, height - 0.45, height - 0.33)] * site.chance(0.7)
        timber += [column((0, 0.28, 0.28), height - np.array([2.4, 2.4, 1.4]), 0.4)] * site.chance(0.25)
        site.add([(np.concatenate(timber), _steel(site))], foot, line.heading)
    share = np.linspace(0, 1, 9)[:, None, None]
    for hanger in turned(np.array(hangers), line.heading):
        curve = feet[:-1] + share * np.diff(feet, axis=0) + hanger - share * (1 - share) * (0, 0, site.between(1, 4))
        cable = beams(curve[:-1].reshape(-1, 3), curve[1:].reshape(-1, 3), site.spread(0.015, 0.05))
        site.add([(cable, Surface(Kind.WIRE, (40, 40, 40), 0.08, stop=0.5, answer=site.between(0.5, 1.2)))])


def fence(site: Site, line: Plot, style: str, height: float = 0.0) -> None:
    """A "wall", "boards", "pickets", "mesh", "rails" or "guard" rail, which follows the land."""
    length, skin = line.length, site.painted(Kind.FENCE, 0.15, 0.55)
    posts = np.linspace(-length / 2, length / 2, int(length / site.between(1.8, 3.2)) + 2)
    bay, middles = posts[1] - posts[0], (posts[1:] + posts[:-1])[:, None] / 2
    height = height or site.spread(0.45 if style == "wall" else 0.75, 2.05)
    girth, plinth = site.spread(0.05, 0.18), site.between(0.15, 0.6) * site.chance(0.45)
    solid, parts = [], []
    if style == "wall":
        girth = site.between(0.2, 0.45)
        solid.append(blocks(middles, 0, bay, girth * site.one_of((1, 0.6)), -0.3, height))
    elif style == "boards":
        height = site.one_of((height, height, site.between(1.5, 2.1)))
        parts.append((blocks(middles, 0, bay, 0.03, 0.05, height), skin._replace(fuzz=0.015)))
    elif style == "guard":
        height, plinth = site.between(0.65, 0.85), 0
        solid.append(blocks(middles, -0.1, bay, 0.08, height - 0.32, height))
    else:
        levels = np.linspace(height - 0.08, 0.25, site.one_of((1, 2, 2, 3, 4)))
        solid.append(blocks(middles, 0, bay, 0.04, levels, levels + site.spread(0.025, 0.14)))
        if style == "pickets":
            pitch = site.between(0.11, 0.2)
            pales = np.arange(-length / 2, length / 2, pitch)
            solid.append(blocks(pales, -0.03, pitch * site.between(0.2, 0.7), 0.025, 0.08, height))
        elif style == "mesh":
            foot = np.stack([posts, 0 * posts, 0 * posts], 1)
            parts.append((ribbon(foot, foot + (0, 0, height)), skin._replace(cover=site.spread(0.04, 0.7), fuzz=0.02)))
    if plinth and style != "wall":
        solid.append(blocks(middles, 0, bay, 0.22, -0.3, plinth))
        girth = site.one_of((girth, girth, 0.33))
    solid.append(blocks(posts, 0, girth, girth, -0.3, height + site.between(0, 0.12)))
    parts.append((np.concatenate(solid), skin))
    land = site.height(*line.at(posts, 0))
    for triangles, _ in parts:
        triangles[..., 2] += np.interp(triangles[..., 0], posts, land)
    site.add(parts, (line.x, line.y, 0), line.heading)


def stakes(site: Site) -> Parts:
    """Round a young tree."""
    feet, height = ring(circle(site.between(0.3, 0.5), site.one_of((2, 3))), 0), site.between(1.2, 2.2)
    tops = feet * (0.8, 0.8, 0) + (0, 0, height)
    timber = np.concatenate([beams(feet, tops, 0.045), beams(tops[1:], tops[:-1], 0.04)])
    return [(timber, site.painted(Kind.CLUTTER))]


def overpass(site: Site, plot: Plot) -> None:
    under, spans = site.between(4.6, 7), np.arange(-0.4, 0.5, site.between(0.1, 0.2)) * plot.length
    piers = spans[site.look_up(site.edge, *plot.at(spans, 0)) > 1.5]
    top, edges = under + site.between(0.5, 1.6), np.array([-0.5, 0.5]) * plot.width
    solid = [blocks(0, 0, plot.length, plot.width, under, top), blocks(0, edges, plot.length, 0.3, top, top + 1)]
    solid.append(blocks(piers, 0, 0.9, plot.width * site.between(0.15, 0.8), -3, under))
    site.stand([(np.concatenate(solid), site.painted(Kind.BRIDGE))], plot)


def oddment(site: Site) -> Parts:
    """Bins, cabinets, benches, hydrants, planters, tables, heaps, skips and shelters."""
    between, choice = site.between, site.random.random()
    if choice < 0.25:
        row = 0.7 * np.arange(site.one_of((1, 1, 2, 3)))[:, None]
        solid = [blocks(row, 0, (0.48, 0.58), (0.55, 0.7), (0.05, 0.7), (0.7, between(0.95, 1.15)))]
        solid.append(wheels(row, 0.3, 0.1, 0.05))
    elif choice < 0.45:
        solid = [blocks(0, 0, between(0.4, 1.6), between(0.3, 0.7), 0, between(0.5, 1.7))]
    elif choice < 0.6:
        solid = [blocks(0, (0, 0.25), 1.7, (0.45, 0.06), (0.4, 0.55), (0.46, 0.88))]
        solid.append(blocks((-0.7, 0.7), 0, 0.08, 0.45, 0, 0.4))
    elif choice < 0.77:
        solid = [column(site.spread(0.14, 0.55) * np.array([0.85, 1, 0]), between(0.45, 1.1) * np.array([0, 1, 1.05]))]
    elif choice < 0.83:
        solid = [column((0.04, 0.04, 0.5, 0.04, 0.03), (0, 0.72, 0.74, 0.76, 2.1)), column((1.3, 0), (2.1, 2.6))]
        solid.append(blocks((-0.7, 0.7), 0, 0.42, 0.42, 0.3, 0.7))
    elif choice < 0.92:
        centres = site.random.normal((0, 0, 0.2), (0.6, 0.3, 0.15), (4, 3))
        solid = [
            blocks(centres[:, 0], centres[:, 1], 0.6, 0.5, 0, 0.5 + centres[:, 2]),
            lumps(centres, np.full((4, 3), 0.3), site.random),
        ]
    elif choice < 0.96:
        solid = [blocks(0, 0, between(1.3, 3), between(1, 1.6), 0.1, between(1, 1.6))]
    else:
        solid = [blocks(0, 0, 3.6, 1.5, 2.3, 2.42), blocks(np.c_[[-1.7, 0, 1.7]], (-0.6, 0.7), 0.08, 0.08, 0, 2.3)]
        solid.append(blocks(1.7, 0, 0.12, 1.3, 0.3, 2.1))
    return [(np.concatenate(solid), site.painted(Kind.CLUTTER, 0.08))]
