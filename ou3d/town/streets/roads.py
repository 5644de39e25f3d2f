"""Carriageways, junctions, kerbs, verges and pavements: the shape and the cover of the land."""

from typing import NamedTuple

import numpy as np

from ou3d.town.streets.site import CELL, SIZE, Site
from ou3d.town.world import Kind, Plot


class District(NamedTuple):
    """Chances, except for the spans."""

    width: tuple[float, float]  # of a road, in metres
    setback: tuple[float, float]  # from the pavement to a facade
    storeys: tuple[float, float]
    pavement: float
    verge: float
    built: float
    terraced: float
    enclosed: float
    parked: float
    trees: float
    wires: float


DISTRICTS = {
    "suburb": District((4.5, 8.5), (1.5, 9), (1, 3.5), 0.95, 0.3, 0.85, 0.15, 0.8, 0.55, 0.35, 0.12),
    "village": District((4.5, 7.5), (0.1, 6), (1, 3.5), 0.9, 0.15, 0.85, 0.45, 0.7, 0.5, 0.2, 0.2),
    "city": District((6, 15), (0.02, 1), (2.5, 7), 1, 0.15, 0.95, 0.85, 0.15, 0.8, 0.45, 0.12),
    "campus": District((7, 14), (3, 20), (1, 6), 0.9, 0.55, 0.6, 0.1, 0.3, 0.65, 0.7, 0.55),
    "park": District((4, 8), (6, 25), (1, 5), 0.75, 0.6, 0.3, 0.1, 0.2, 0.25, 0.8, 0.05),
    "country": District((4.5, 12), (6, 25), (1, 2.5), 0.4, 0.8, 0.12, 0, 0.35, 0.05, 0.35, 0.25),
}


class Side(NamedTuple):
    """A stretch of kerb, with the road on its right; and the widths of what lies along it."""

    kerb: Plot
    verge: float
    walk: float
    rise: float

    @property
    def back(self) -> float:
        return self.verge + self.walk


def lay_roads(site: Site, district: District) -> list[Side]:
    """The first of `site.streets` runs along x through the middle."""
    site.streets = _network(site, district)
    x, y = site.x[:, :1].astype(np.float32), site.y[:1].astype(np.float32)
    sides: list[Side] = []
    nearest, owner, rounding = site.edge.copy(), np.zeros(site.x.shape, np.intp), site.between(2, 9)
    for road in site.streets:
        cos, sin = float(np.cos(road.heading)), float(np.sin(road.heading))
        east, north = x - float(road.x), y - float(road.y)
        along, across = east * cos + north * sin, north * cos - east * sin
        outside = np.maximum(np.abs(across) - float(road.width) / 2, np.abs(along) - float(road.length) / 2)
        cut = road.length * site.between(-0.3, 0.3)
        closer = outside < nearest
        owner[closer] = (len(sides) + 2 * (across > 0) + (along > cut))[closer]
        np.minimum(nearest, outside, out=nearest)
        sides += _sides(site, district, road, cut)
        corner = np.hypot((rounding - site.edge).clip(0), (rounding - outside).clip(0))
        site.edge = np.minimum(site.edge, outside)
        if abs(sin) > 0.1:
            site.edge = np.where(corner > 0, np.minimum(site.edge, rounding - corner), site.edge)
    verge, walk, rise = (np.array(each, np.float32)[owner] for each in list(zip(*sides, strict=True))[1:])
    edge, beyond = site.edge, site.edge - verge - walk
    site.cover[(edge > verge) & (beyond < 0)] = site.number(site.paving)
    site.cover[edge <= 0] = site.number(site.asphalt)
    camber = site.between(0, 0.12) * (1 - (1 + edge.clip(-4, 0) / 4) ** 2)
    bank = site.spread(0.08, 2.5 if district.built < 0.7 else 0.8) * site.noise(site.between(15, 50))
    site.z = camber + rise * (edge / CELL + 0.5).clip(0, 1) + site.between(0, 0.04) * (edge - beyond.clip(0)).clip(0)
    site.z = site.z + bank * np.tanh(beyond.clip(0) / site.spread(2.5, 12)) + site.unevenness * site.between(0.1, 0.6)
    if district.built < 0.2 and site.chance(0.6):
        site.z -= site.between(0.2, 0.8) * (1 - ((beyond - 2.2) / site.between(0.8, 2)) ** 2).clip(0)  # ditches
    site.z += site.between(-0.02, 0.06) * (site.cover == 0)
    for road in site.streets:
        _mark(site, road)
    return sides


def roughen(site: Site) -> None:
    """Tufts and hummocks, on whatever is not paved."""
    soft = np.array([each.kind in (Kind.GROUND, Kind.VEGETATION) for each in site.surfaces])[site.cover]
    white = site.random.standard_normal(site.z.shape, np.float32)
    tufts = white * site.spread(0.003, 0.025) * np.exp(0.5 * site.noise(site.spread(2, 10)).astype(np.float32))
    site.z += soft * (tufts + site.spread(0.01, 0.04) * site.noise(site.spread(0.5, 2.2)))


def _network(site: Site, district: District) -> list[Plot]:
    main = Plot(SIZE / 2, SIZE / 2, SIZE + 10, site.spread(*district.width))
    roads = [main]
    if site.chance(0.25):  # a second carriageway, over a median
        width = site.spread(4, 9)
        offset = site.one_of((-1, 1)) * ((main.width + width) / 2 + site.spread(2, 20))
        roads.append(main.part(0, offset, main.length, width))
    for along in site.random.permutation([-28, 0, 28])[
        : site.one_of((0, 1, 1, 1, 2) if district.built > 0.5 else (0, 0, 1))
    ]:
        turn = site.one_of((-1, 1)) * (np.pi / 2 + site.one_of((0.1, 0.1, 0.7)) * site.between(-1, 1))
        road = main.part(along + site.between(-9, 9), 0, SIZE, site.between(4.5, 8.5), turn)
        roads.append(road if site.chance(0.4) else road.part(SIZE / 4, 0, SIZE / 2, road.width))
    return roads


def _sides(site: Site, district: District, road: Plot, cut: float) -> list[Side]:
    """Right and then left, each before and then after the `cut`."""
    sides: list[Side] = []
    for hand in (-1, 1):
        for start, end in ((-road.length / 2, cut), (cut, road.length / 2)):
            kerb = road.part((start + end) / 2, hand * road.width / 2, end - start, 0, np.pi * (hand < 0))
            walk = site.spread(1.4, 4.8 + 2.5 * district.terraced) * site.chance(district.pavement)
            verge = site.spread(0.7, 6) * site.chance(district.verge)
            rise = site.between(0.05, 0.17) if site.chance(0.85 if walk else 0.3) else site.between(0.01, 0.05)
            same = start == cut and site.chance(0.6)
            sides.append(sides[-1]._replace(kerb=kerb) if same else Side(kerb, verge, walk, rise))
    return sides


def _mark(site: Site, road: Plot) -> None:
    """Lines and patches, which only intensity shows."""
    paint = site.asphalt._replace(rgb=(225, 225, 220), reflectance=site.between(0.35, 0.9))
    marks = [(road.part(0, hand * (road.width / 2 - 0.4), road.length, 0.16), paint) for hand in (-1, 1)]
    marks *= site.chance(0.3)
    if site.chance(0.5):
        marks += [(road.part(along, 0, 3, 0.16), paint) for along in np.arange(-0.5, 0.5, 0.08) * road.length]
    for _ in range(site.random.poisson(2)):
        patch = road.part(site.between(-30, 30), site.between(-2, 2), site.spread(1, 25), site.spread(0.6, 5))
        marks.append((patch, site.asphalt._replace(reflectance=site.asphalt.reflectance * site.spread(0.5, 1.5))))
    for mark, surface in marks:
        cells, _, outside = site.around(mark)
        site.cover[cells][(outside <= 0) & (site.edge[cells] < 0)] = site.number(surface)
