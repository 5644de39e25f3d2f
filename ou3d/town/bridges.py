"""A way that keeps its level: on embankments, through cuttings, and over bridges and locks."""

import numpy as np
from scipy import ndimage

from ou3d.town.fixtures import car
from ou3d.town.land import asphalt
from ou3d.town.solids import beams, box, ribbon
from ou3d.town.world import Kind, Plot, Surface, World


def crossing(world: World) -> None:
    route = _route(world)
    along = np.linspace(-0.5, 0.5, int(route.length / 1.5)) * route.length
    x, y = route.at(along, 0)
    land, wet = world.height(x, y), world.look_up(world.wet, x, y)
    lift = world.between(0, 1.5) if wet.any() and world.chance(0.6) else world.between(3.5, 9)
    banks = ndimage.gaussian_filter1d(ndimage.grey_closing(land, int(world.spread(25, 90))), 5)
    z = banks + lift * np.exp(-((along / world.spread(25, 200)) ** 2))
    open_below = wet | (z - land > world.between(7, 12))
    if not wet.any():
        open_below |= (np.abs(along) < world.spread(5, 60)) & (z - land > 2.5)
    open_below = ndimage.binary_dilation(open_below, iterations=int(world.between(1, 4)))

    bank, surface = world.spread(0.5, 1) if world.chance(0.7) else 15, asphalt(world)
    cells, position, outside = world.around(route, 20)
    wanted = np.interp(position, along, z)
    to_bridge = np.interp(position, along, 1.5 * ndimage.distance_transform_edt(open_below))
    slack = bank * outside.clip(0) + world.spread(0.7, 10) * to_bridge
    graded = world.z[cells].clip(wanted - slack, wanted + slack)
    world.z[cells] = np.where(world.wet[cells] | (outside > 20), world.z[cells], graded)
    world.cover[cells][(outside < 0) & (to_bridge == 0)] = world.number(surface)
    world.take(route.grown(1))
    for (span,) in ndimage.find_objects(ndimage.label(ndimage.binary_dilation(open_below))[0]):
        if span.stop - span.start > 2:
            _bridge(world, route, np.stack([along[span], 0 * z[span], z[span] + 0.02], 1), surface)


def _route(world: World) -> Plot:
    """Over water, where there is some, and by the shortest of a few ways."""
    x, y = world.random.uniform(0.3, 0.7, 2) * world.size
    if world.wet.any():
        cell = world.one_of(np.flatnonzero(world.wet))
        x, y = world.x.flat[cell], world.y.flat[cell]
    width = world.between(15, 20 + world.size / 8) if world.chance(0.12) else world.spread(2.5, 20)  # or a motorway
    routes = [Plot(x, y, 2.5 * world.size, width, world.between(0, np.pi)) for _ in range(4)]
    return min(routes, key=lambda way: world.look_up(world.wet, *way.at(np.linspace(-60, 60), 0)).sum())


def _bridge(world: World, route: Plot, spine: np.ndarray, road: Surface) -> None:
    """`spine` runs along the middle of the deck, in the route's own axes."""
    side, up = np.array([0, route.width / 2, 0]), np.array([0, 0, 1.0])
    edges, is_lock = np.stack([spine - side, spine + side]), world.chance(0.15)
    stone = Surface(Kind.BRIDGE, (160, 158, 150), world.between(0.2, 0.7))
    solid = [ribbon(edges, edges - up * (10 if is_lock else world.spread(0.4, 2.5)))]
    for along, _, z in spine[4 : -2 : int(world.between(6, 25))]:
        top = z + world.between(-0.5, 4) if is_lock else z - 0.5
        solid.append(box(world.between(1, 3), route.width * (1.4 if is_lock else 0.8), z - 50, top, (along, 0)))
    rails = edges + up * world.between(0.7, 1.3)
    frame = [beams(rails[:, :-1].reshape(-1, 3), rails[:, 1:].reshape(-1, 3), world.spread(0.05, 0.25))]
    if world.chance(0.2):  # an arch or a truss above the deck
        rise = np.sin(np.linspace(0, np.pi, len(spine))).clip(0) ** world.between(0.1, 1) * world.between(3, 10)
        arch = edges + rise[:, None] * up
        frame += [beams(top[:-1], top[1:], 0.25) for top in arch]
        frame.append(beams(edges[:, ::3].reshape(-1, 3), arch[:, ::3].reshape(-1, 3), 0.1))
    parts = [
        (ribbon(*edges), road._replace(kind=Kind.BRIDGE)),
        (np.concatenate(solid), stone),
        (np.concatenate(frame), stone._replace(stop=0.5)),
        (ribbon(edges, rails), stone._replace(cover=world.between(0.1, 1), stop=0.5)),
    ]
    world.add(parts, (route.x, route.y, 0), route.heading)
    for along, _, z in spine[::5]:
        if route.width > 6 and world.chance(0.15):
            world.add(car(world), (*route.at(along, world.between(-0.3, 0.3) * route.width), z), route.heading)
