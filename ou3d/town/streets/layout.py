"""What stands along the roads, and what moves on them."""

import numpy as np

from ou3d.town.streets import furniture, greenery, traffic
from ou3d.town.streets.facades import building
from ou3d.town.streets.roads import DISTRICTS, District, Side, lay_roads, roughen
from ou3d.town.streets.site import SIZE, Parts, Site
from ou3d.town.world import Plot, Surface

FENCES = ("wall", "wall", "boards", "boards", "pickets", "pickets", "pickets", "mesh", "mesh", "rails")


def lay_out(site: Site, travel: float) -> Plot:
    """Makes the site a street, and returns a route `travel` metres long that is kept clear for a scanner."""
    district = DISTRICTS[site.one_of(("suburb", "suburb", "village", "city", "park", *DISTRICTS))]
    sides, main = lay_roads(site, district), site.streets[0]
    route = main.part(0, site.between(-1, 1) * max(main.width / 2 - 3.2, 0.3), travel, 1.6)
    site.take(route.grown(0.1))
    for side in sides:
        for lot in _lots(site, district, side):
            _lot(site, district, side, lot)
    for side in sides:
        _kerbside(site, district, side)
        _parked(site, district, side)
    for road in site.streets:
        _moving(site, road)
    for _ in range(int(site.spread(6, 60))):
        spot = Plot(site.between(5, SIZE - 5), site.between(5, SIZE - 5), 1.5, 1.5)
        if _is_clear(site, spot, 6):
            site.stand(greenery.tree(site, site.spread(5, 20), site.chance(0.25)), spot)
    if site.chance(0.05):
        furniture.overpass(site, main.part(site.between(-25, 25), 0, SIZE, site.spread(3, 16), site.between(1.1, 2)))
    roughen(site)
    return route


def _is_clear(site: Site, plot: Plot, margin: float = 0.1) -> bool:
    """In the site, free, and this far from every carriageway."""
    x, y = plot.at(np.linspace(-0.5, 0.5, 5)[:, None] * plot.length, np.array([-0.5, 0, 0.5]) * plot.width)
    inside = 0 < plot.x < SIZE and 0 < plot.y < SIZE
    return inside and site.look_up(site.edge, x, y).min() > margin and site.is_free(plot)


def _put(site: Site, parts: Parts, plot: Plot, margin: float = 0.1, speed: float = 0.0) -> bool:
    if clear := _is_clear(site, plot, margin):
        site.stand(parts, plot)
        site.take(plot)
        if speed:
            site.velocities[site.objects] = speed * np.array([np.cos(plot.heading), np.sin(plot.heading), 0])
    return clear


def _vehicle(site: Site, spot: Plot, margin: float = -SIZE, speed: float = 0.0, lorries: float = 0.09) -> None:
    length = site.spread(5, 13) if site.chance(lorries) else 0
    plot = spot.part(0, 0, length or 4.6, 2.4 if length else 1.8, site.between(-0.05, 0.05))
    if _is_clear(site, plot, margin):
        _put(site, traffic.lorry(site, length) if length else traffic.car(site), plot, margin, speed)


def _surface(site: Site, plot: Plot, surface: Surface, rise: float = 0.0) -> None:
    """Paves what is not carriageway."""
    cells, _, outside = site.around(plot)
    inside = (outside <= 0) & (site.edge[cells] > 0)
    site.cover[cells][inside] = site.number(surface._replace(reflectance=surface.reflectance * site.spread(0.8, 1.25)))
    site.z[cells][inside] += rise


def _along(site: Site, line: Plot, gap: float) -> np.ndarray:
    """Places at even gaps."""
    return np.arange(site.between(0, gap), line.length, gap) - line.length / 2


def _anywhere(site: Site, line: Plot, gap: float) -> np.ndarray:
    """Places at random, with this mean gap."""
    return site.random.uniform(-0.5, 0.5, site.random.poisson(line.length / gap)) * line.length


def _lots(site: Site, district: District, side: Side) -> list[Plot]:
    """Their front boundaries, cut short of other roads."""
    line, lots = side.kerb.part(0, side.back, side.kerb.length, 0), []
    along = np.arange(-line.length / 2, line.length / 2, 0.5)
    x, y = line.at(along, 0.5)
    clear = (site.look_up(site.edge, x, y) > side.back - 0.3) & (np.maximum(abs(x - SIZE / 2), abs(y - SIZE / 2)) < 50)
    for start, end in np.flatnonzero(np.diff(clear, prepend=False, append=False)).reshape(-1, 2):
        if (length := along[end - 1] - along[start]) > 4:
            run = line.part(along[start] + length / 2, 0, length, 1)
            lots += run.divided(site.between(9, 24) * (1 if district.built > 0.7 else 1.8), 1)
    return lots


def _lot(site: Site, district: District, side: Side, front: Plot) -> None:
    between, length, setback = site.between, front.length, site.spread(*district.setback)
    if site.chance(0.07 * (district.built > 0.5)):
        _car_park(site, side, front)
        setback = 17
    elif setback > 2.5 and site.chance(0.1):
        _retain(site, front.part(0, 0, 0.7 * length, 0), setback)
    terraced, depth = site.chance(district.terraced), between(7, 14)
    spare, hand = 0 if terraced else length * between(0.2, 0.45), site.one_of((-1, 1))
    house = front.part(-hand * spare * 0.35, setback + depth / 2, length - spare, depth)
    house = house.part(0, 0, house.length, depth, between(-0.4, 0.4) * (setback > 4 and site.chance(0.25)))
    if built := site.chance(district.built) and _is_clear(site, house.grown(-0.3), 1.2):
        building(site, house, int(between(*district.storeys)), setback < 2 and site.chance(0.35))
    if built and setback < 4 and site.chance(0.9 if setback < 0.8 else 0.35):
        _surface(site, front.part(0, setback / 2, length, setback + 0.4), site.paving)
    gate = between(2.6, 5.5) * (length > 9 and site.chance(0.7 if built and not terraced else 0.15))
    if gate:
        _drive(site, side, front.part(hand * (length - gate) / 2, 0, gate, 0), setback + between(0, 6))
    elif site.chance(0.4):
        _surface(site, front.part(between(-0.3, 0.3) * length, setback / 2, between(1, 2.5), setback), site.paving)
    boundary = front.part(-hand * gate / 2, 0.12, length - gate, 0)
    if (setback > 1 or not built) and site.chance(district.enclosed):
        _enclose(site, boundary)
        if site.chance(0.6):
            reach = setback + between(0, 12) * (not terraced)
            _enclose(site, front.part(length / 2, reach / 2 + 0.2, reach + 0.5, 0, np.pi / 2))
    _garden(site, boundary, setback + 3 * (not terraced) if built else between(5, 22), built)


def _retain(site: Site, front: Plot, depth: float) -> None:
    """A garden above the street, behind a wall."""
    if _is_clear(site, front):
        height = site.spread(0.3, 1.3)
        furniture.fence(site, front, "wall", height + site.between(0, 0.3))
        cells, along, outside = site.around(front.part(0, depth / 2 + 0.1, front.length, depth))
        site.z[cells] += (
            height * (outside < 0) * (site.edge[cells] > 1) * ((front.length / 2 - abs(along)) / 2).clip(0, 1)
        )


def _drive(site: Site, side: Side, mouth: Plot, depth: float) -> None:
    _surface(site, mouth.part(0, (depth - side.back) / 2, mouth.length, depth + side.back), site.paving)
    cells, _, outside = site.around(mouth.part(0, -side.back, mouth.length, 3), 1)
    edge = site.edge[cells]  # the kerb is dropped
    site.z[cells] -= 0.8 * side.rise * (edge > 0) * (1 - edge / 1.3).clip(0, 1) * (1 - outside).clip(0, 1)
    garage = mouth.part(0, depth + 3, mouth.length + 0.4, 6)
    if site.chance(0.5) and _is_clear(site, garage.grown(-0.5), 2):
        building(site, garage, 1)
    if depth > 4.5 and site.chance(0.5):
        _vehicle(site, mouth.part(0, site.between(2.3, depth - 2.2), 0, 0, site.one_of((-1, 1)) * np.pi / 2), 0)


def _car_park(site: Site, side: Side, front: Plot) -> None:
    _surface(site, front.part(0, 8.5, front.length, 16), site.asphalt, -0.05)
    full, turn, lorries = site.between(0.2, 0.95), site.one_of((1.57, 1.57, 1)), site.one_of((0.02, 0.02, 0.4))
    for across in (3.2, 13.5):
        for along in _along(site, front, 2.6 / np.sin(turn)):
            if site.chance(full):
                _vehicle(site, front.part(along, across, 0, 0, turn + site.one_of((0, np.pi))), side.back, 0, lorries)


def _enclose(site: Site, line: Plot) -> None:
    """With a fence, a hedge, or one behind the other."""
    if not _is_clear(site, line):
        return
    if fenced := site.chance(0.55):
        furniture.fence(site, line, site.one_of(FENCES))
    if not fenced or site.chance(0.35):
        width = site.spread(0.45, 1.6)
        line = line.part(0, width / 2 + site.between(-0.1, 0.4), line.length, 0)
        greenery.hedge(site, line, site.between(0.6, 2) * site.one_of((1, 1, 1, 1.7)), width)


def _garden(site: Site, front: Plot, depth: float, tended: bool) -> None:
    if depth < 0.7:
        return
    lushness = site.spread(0.25, 3.5) if tended else site.spread(0.08, 2.5)
    for along in _anywhere(site, front, max(25 / depth, 2.5) / lushness)[:16]:
        size = min(site.spread(0.3, 1.7 if tended else 2.6), depth / 2)
        spot = front.part(along, 0.7 * size + (depth - size) * site.between(0, 1) ** 2, size, size)
        if _is_clear(site, spot, 0.6):
            site.stand(greenery.bush(site, size), spot)
    for along in _anywhere(site, front, 80 / depth / max(lushness, 0.5))[: 8 * (depth > 2.5)]:
        spot = front.part(along, site.between(0.8, depth - 1), 0.8, 0.8)
        if _is_clear(site, spot, 1):
            _put(site, greenery.tree(site, site.spread(3, 13 if tended else 22), site.chance(0.25)), spot)
    if not tended and site.chance(0.2):  # the edge of a wood
        edge = front.part(0, site.between(2, 7), front.length, 0)
        if _is_clear(site, edge, 2):
            greenery.hedge(site, edge, site.between(2, 6), site.between(2, 4))
    if site.chance(0.5 if tended else 0.3):
        width = min(site.spread(0.8, 5), depth)
        bed = front.part(0, width / 2 + site.one_of((0.1, depth - width)), front.length * site.between(0.3, 1), width)
        if _is_clear(site, bed.grown(-0.3), 0.5):
            greenery.hedge(site, bed, site.spread(0.2, 1), width)
    for along in _anywhere(site, front, 30 if tended else 150):
        _put(site, furniture.oddment(site), front.part(along, site.between(0.5, depth), 1, 1, site.between(0, 6)))


def _kerbside(site: Site, district: District, side: Side) -> None:
    kerb, between, urban = side.kerb, site.between, 0.25 + district.built * (0.5 + district.terraced)

    def spot(along: float, size: float = 0.4) -> Plot:
        near, far = between(0.3, 0.8), max(side.back + between(-0.3, 0.1), 0.6)
        return kerb.part(along, site.one_of((near, near, far, between(near, far))), size, size)

    if site.chance(district.trees) and (side.verge or side.walk > 2 or not side.walk):
        height, across = site.spread(4, 18), side.verge / 2 or (0.8 if side.walk else between(1, 4))
        for along in _along(site, kerb, between(4, 10) + 0.4 * height):
            if _is_clear(site, pit := kerb.part(along, across, 1.2, 1)) and site.chance(0.85):
                _put(site, greenery.tree(site, height * between(0.75, 1.2)), pit)
                _surface(site, pit, site.grass)
                if height < 6.5 and site.chance(0.4):
                    site.stand(furniture.stakes(site), pit)
    if side.verge > 1 and site.chance(0.25):
        bed = kerb.part(between(-0.3, 0.3) * kerb.length, side.verge / 2, between(3, 20), side.verge * 0.7)
        if _is_clear(site, bed, 0):
            greenery.hedge(site, bed, site.spread(0.3, 1.3), bed.width)
    if site.chance(0.4 if district.built < 0.2 else 0.07):
        for piece in kerb.part(0, between(0.4, 1), kerb.length * between(0.4, 1), 0.1).divided(SIZE / 4, 1):
            if _is_clear(site, piece):
                furniture.fence(site, piece, "guard" if district.built < 0.2 else "rails")
    if site.chance(district.wires):
        furniture.overhead_line(site, spot(0)._replace(length=kerb.length))
    if site.chance(0.7):
        lamp, across = furniture.lamp(site), site.one_of((0.5, max(side.back - 0.25, 0.7)))
        for along in _along(site, kerb, between(14, 35)):
            signs = furniture.plate(site, between(2.5, 3.3), between(0.4, 0.7)) if site.chance(0.2) else []
            _put(site, lamp + signs, kerb.part(along, across, 0.4, 0.4))
    if site.chance(0.25):
        post, row = furniture.bollard(site), kerb.part(between(-0.3, 0.3) * kerb.length, 0.4, site.spread(5, 40), 0)
        for along in _along(site, row, row.length / between(3, 8)):
            _put(site, post, row.part(along, 0, 0.3, 0.3))
    for make, gap in ((furniture.signpost, 34), (furniture.signals, 170), (furniture.oddment, 30 / urban)):
        for along in _anywhere(site, kerb, gap):
            _put(site, make(site), spot(along))
    for along in _anywhere(site, kerb, 90 / urban):
        turn = site.one_of((0, np.pi / 2, 1))
        for number in range(site.one_of((1, 1, 2, 5))):
            place = kerb.part(along + number * (0.8 if turn else 2), max(side.back - 0.7, 0.9), 1.4, 0.4, turn)
            _put(site, traffic.bicycle(site), place)
    for along in _anywhere(site, kerb, site.spread(20, 200) / urban):
        across, turn = (
            side.verge + between(0.2, 0.8) * side.walk - 3 * site.chance(0.1),
            site.one_of((0, 3.1, between(0, 6))),
        )
        speed = between(0.5, 1.5) * site.chance(0.5)
        for number in range(site.one_of((1, 1, 2, 3))):
            place = kerb.part(along + number * between(0.6, 1), across + between(-0.4, 0.4), 0.5, 0.5, turn)
            _put(site, traffic.person(site), place, -SIZE, speed)


def _parked(site: Site, district: District, side: Side) -> None:
    """Along the kerb, astride it, or nose in, in a bay."""
    if not site.chance(district.parked):
        return
    kerb, full, across, turn, gap = side.kerb, site.between(0.3, 1.1), -1.05, 0.0, site.between(5.3, 7)
    if side.back > 4 and site.chance(0.5):
        kerb = kerb.part(site.between(-0.2, 0.2) * kerb.length, 0, kerb.length * site.between(0.3, 0.6), 0)
        depth, turn, gap = (4.6, site.between(1, 1.7), 2.9) if side.back > 5.5 else (2.1, 0, gap)
        _surface(site, kerb.part(0, 0, kerb.length, 2 * depth), site.asphalt, -0.8 * side.rise)
        across = depth / 2
    elif side.walk > 2 and site.chance(0.3):
        across = site.between(-0.5, 0.9)
    for along in _along(site, kerb, gap):
        if site.chance(full) and site.look_up(site.edge, *kerb.at(along, 0.5)) > 0:
            heading = turn + np.pi * site.chance(0.3)
            _vehicle(site, kerb.part(along + site.between(-0.05, 0.05) * gap, across, 0, 0, heading))


def _moving(site: Site, road: Plot) -> None:
    for along in _anywhere(site, road, site.spread(15, 120)):
        hand = site.one_of((-1, 1))
        lane = road.part(along, hand * site.between(1.3, max(road.width / 2 - 1.5, 1.5)), 1.7, 0.6, np.pi * (hand > 0))
        speed = site.spread(1, 12) * site.chance(0.6)
        if site.chance(0.12):
            _put(site, traffic.bicycle(site) + traffic.person(site, 0.15), lane, -SIZE, speed / 2)
        else:
            _vehicle(site, lane, speed=speed, lorries=0.16)
