"""Cars, lorries, bicycles and people. Each faces along x."""

import numpy as np

from ou3d.town.fixtures import PAINTS
from ou3d.town.solids import beams, lumps, sheet
from ou3d.town.streets.shapes import blocks, column, wheels
from ou3d.town.streets.site import Parts, Site
from ou3d.town.world import Kind, Surface

# Length and height; then, as shares of the length from the tail, where the cabin and its roof start and end.
BODIES = (
    (3.5, 1.48, 0.01, 0.12, 0.58, 0.8),  # city car
    (4.1, 1.46, 0.02, 0.16, 0.56, 0.76),  # hatchback
    (4.2, 1.5, 0.02, 0.14, 0.56, 0.77),
    (4.7, 1.43, 0.13, 0.3, 0.56, 0.73),  # saloon
    (4.9, 1.42, 0.17, 0.31, 0.56, 0.7),
    (4.6, 1.48, 0.02, 0.12, 0.57, 0.74),  # estate
    (4.7, 1.75, 0.01, 0.08, 0.6, 0.73),  # SUV
    (4.5, 1.72, 0.01, 0.07, 0.63, 0.84),  # people carrier
    (5.1, 2.0, 0.005, 0.03, 0.72, 0.86),  # van
    (5.4, 1.82, 0.36, 0.39, 0.63, 0.74),  # pick-up
)


def _finish(site: Site, kind: Kind) -> tuple[Surface, Surface, Surface]:
    """Paint, which may be too dark or glossy to answer; glass; and rubber."""
    paint = Surface(kind, site.one_of(PAINTS), site.spread(0.01, 0.5), answer=site.between(0.45, 1.8))
    glass = Surface(kind, (35, 38, 42), 0.02, cover=site.between(0.1, 1.2), answer=site.spread(0.15, 1.3), fuzz=0.025)
    paint = paint._replace(fuzz=site.spread(0.005, 0.035))
    return paint, glass, Surface(kind, (30, 30, 30), site.spread(0.02, 0.2), answer=0.85, fuzz=0.015)


def car(site: Site) -> Parts:
    length, height, *stations = np.array(site.one_of(BODIES)) * site.random.uniform(0.94, 1.06, 6)
    tail, back, front, bonnet = stations
    half, sill = site.between(0.78, 0.87) + 0.09 * (length - 3.8), site.between(0.16, 0.26) + 0.2 * (height - 1.45)
    waist, middle = min(height * site.between(0.6, 0.68), 1.2), (back + front) / 2
    along = np.array([0, 0, tail, back, back + 0.04, middle, middle + 0.03, front, bonnet, 0.94, 0.985, 1, 1])
    nose = site.between(0.75, 0.93)
    belt = waist * np.array([0.55, 0.8, 1.03, 1.04, 1.03, 1, 1, 1, 0.97, nose, nose - 0.1, 0.55, 0.45])
    cabin = np.array([0, 0, 0, 0.88, 0.94, 1, 1, 0.93, 0, 0, 0, 0, 0])
    roof, floor = belt + cabin * (height - belt), sill + 0.12 * (np.abs(along - 0.5) > 0.46)
    wide = half * np.array([0, 0.76, 0.9, 0.97, 1, 1, 1, 1, 1, 0.92, 0.75, 0.5, 0])
    narrow = 0.8 - cabin * site.between(-0.04, 0.12)
    y = wide * np.stack([0 * wide, 0 * wide + 0.93, 0 * wide + 1, 0 * wide + 0.93, narrow, narrow - 0.12, 0 * wide])
    z = np.stack([floor, floor, (floor + belt) / 2, belt - 0.04, roof - 0.03, roof + 0.01, roof + 0.04])
    side = sheet(np.stack(np.broadcast_arrays((along - 0.5) * length, y, z), -1))
    glazed = np.zeros((6, 12, 2), bool)
    glazed[3, [6, 7] if height > 1.85 and site.chance(0.6) else [4, 6, 7]] = glazed[5, [2, 7]] = True
    side, glazed = np.concatenate([side, side * (1, -1, 1)]), np.tile(glazed.ravel(), 2)
    paint, glass, rubber = _finish(site, Kind.VEHICLE)
    seats = blocks(
        (np.array([[front - 0.1], [back + 0.06]]) - 0.5) * length, (-0.38, 0.38), 0.2, 0.4, 0.5, waist + 0.25
    )
    deck = blocks(0, 0, 0.8 * length, 1.7 * half, 0.4, 0.7 * waist)
    mirrors = blocks((bonnet - 0.57) * length, (-half - 0.06, half + 0.06), 0.1, 0.2, waist, waist + 0.13)
    tyres = wheels(np.array([[-0.3], [0.31]]) * length, (0.1 - half, half - 0.1), 0.13 + 0.125 * height, 0.22)
    plates = blocks((-length / 2, length / 2), 0, 0.03, 0.5, 0.42, 0.54)
    return [
        (np.concatenate([side[~glazed], mirrors]), paint),
        (side[glazed], glass),
        (np.concatenate([seats, deck, tyres]), rubber),
        (plates, Surface(Kind.VEHICLE, (230, 230, 220), 0.95)),
    ]


def lorry(site: Site, length: float) -> Parts:
    """A bus, a box or flat-bed lorry, or a trailer."""
    width, height = min(1.7 + length / 12, 2.55), min(1.9 + length * site.between(0.1, 0.2), 4)
    paint, glass, rubber = _finish(site, Kind.LORRY)
    paint, nose, radius = paint._replace(reflectance=site.spread(0.08, 0.5)), length / 2, min(0.25 + length / 40, 0.5)
    axles = np.array([[-0.27 * length], [nose - 1.3], [-0.27 * length - 1.1 * (length > 9)]])
    under = [wheels(axles, (0.17 - width / 2, width / 2 - 0.17), radius, 0.35), blocks(0, 0, length - 0.3, 1, 0.4, 1)]
    if length > 7 and site.chance(0.35):
        height, pillars = site.between(2.8, 3.3), np.linspace(0.05 - nose, nose - 0.05, int(length / 1.4))[:, None]
        body = [blocks(0, 0, length, width, (0.3, height - 0.6), (site.between(1.1, 1.5), height))]
        body.append(blocks(pillars, (0.04 - width / 2, width / 2 - 0.04), 0.14, 0.08, 1, height))
        panes = blocks(0, 0, length - 0.04, width - 0.04, 1, height - 0.3)
    else:
        cab, floor = min(height * site.between(0.75, 1), 3.3), site.between(1.4, 2.4) * radius
        top, gap = site.one_of((height, height, height, floor + site.between(0.5, 1.3))), site.between(1.7, 2.3)
        body, panes = [blocks(-gap / 2, 0, length - gap, width, floor, top)], np.zeros((0, 3, 3))
        if top < height:  # an open bed, perhaps under a rack
            sides = (-width / 2, width / 2)
            body = [blocks(-gap / 2, 0, length - gap, width, floor, floor + 0.12)]
            body += [blocks(-gap / 2, sides, length - gap, 0.06, floor, top), blocks(-nose, 0, 0.06, width, floor, top)]
            if site.chance(0.4):
                ribs = np.linspace(-nose, nose - gap, site.one_of((3, 5, 9)))[:, None]
                body += [blocks(ribs, sides, 0.07, 0.07, top, cab), blocks(ribs, 0, 0.07, width, cab, cab + 0.07)]
        if site.chance(0.85):
            rake = site.between(0.05, 0.8)
            body.append(blocks(nose - 0.9, 0, 1.8, width - 0.2, 0.4, 0.55 * cab))
            body.append(blocks(nose - 1.5, 0, 0.6, width - 0.25, 0.4, cab))
            body.append(blocks(nose - 0.9 - rake / 2, 0, 1.7 - rake, width - 0.3, 0.87 * cab, cab))
            panes = blocks(nose - 0.9, 0, 1.75, width - 0.25, 0.55 * cab, 0.87 * cab)
            panes[..., 0] -= rake * (panes[..., 2] > 0.8 * cab) * (panes[..., 0] > nose - 0.9)
            body.append(blocks(nose - 0.6, (-width / 2 - 0.1, width / 2 + 0.1), 0.1, 0.2, 0.6 * cab, 0.75 * cab))
    return [(np.concatenate(body), paint), (panes, glass), (np.concatenate(under), rubber)]


def person(site: Site, seat: float = 0.0) -> Parts:
    """Standing or walking; or astride, lifted by `seat` metres."""
    stride, girth = site.between(0, 0.35), site.between(0.85, 1.3)
    trunk = column(girth * np.array([0.19, 0.2, 0.22, 0.05]), (site.between(0.6, 0.85), 1.1, 1.43, 1.52)) * (0.7, 1, 1)
    limbs = [lumps(np.array([[0.02, 0, 1.62]]), np.array([[0.11, 0.1, 0.13]]), site.random, 0.04), trunk]
    for side in (-1, 1):
        limbs.append(column((0.06, 0.07, 0.1), (0, 0.5, 0.9), side * stride * np.array([1, 0.6, 0]), side * 0.1, 5))
        limbs.append(beams((0, side * 0.22, 1.42), (site.between(-0.25, 0.35), side * 0.28, 0.85), 0.055))
    if site.chance(0.3):
        limbs.append(blocks(-0.2, 0, 0.2, 0.3, 1, 1.4))
    body = np.concatenate(limbs) * site.one_of((site.between(0.65, 1), *site.random.uniform(0.92, 1.1, 4)))
    body[..., 0] += 2 * seat * (body[..., 2] - 0.9).clip(0) - seat
    return [(body + (0, 0, seat), site.painted(Kind.PERSON)._replace(fuzz=0.015))]


def bicycle(site: Site) -> Parts:
    """Or a motorcycle."""
    metal = site.painted(Kind.BICYCLE, 0.05, 0.4)._replace(fuzz=0.02)
    joints = np.array([[-0.55, 0, 0.34], [-0.1, 0, 0.3], [-0.25, 0, 0.95], [0.38, 0, 1], [0.55, 0, 0.34]])
    frame = [beams(joints[[0, 0, 1, 1, 2, 3]], joints[[1, 2, 2, 3, 3, 4]], 0.035)]
    frame += [blocks(0.38, 0, 0.06, 0.6, 1, 1.05), blocks(-0.3, 0, 0.35, 0.16, 0.88, 0.97)]
    if site.chance(0.35):
        centres, radii = (
            [[-0.45, 0, 0.65], [0, 0, 0.5], [0.45, 0, 0.8]],
            [[0.5, 0.22, 0.22], [0.5, 0.25, 0.35], [0.25] * 3],
        )
        frame += [lumps(np.array(centres), np.array(radii), site.random), wheels((-0.68, 0.68), 0, 0.29, 0.14)]
        return [(np.concatenate(frame), metal)]
    return [(np.concatenate(frame), metal), (wheels((-0.55, 0.55), 0, 0.34, 0.06), metal._replace(cover=0.3))]
