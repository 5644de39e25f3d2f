"""Buildings from the street: openings with rooms behind them, doors, steps, shop fronts, balconies and eaves."""

import numpy as np

from ou3d.town.buildings import roof_over
from ou3d.town.solids import turned
from ou3d.town.streets.shapes import blocks, column
from ou3d.town.streets.site import Site
from ou3d.town.world import Kind, Plot

FOOTING = -3.0  # metres


def building(site: Site, plot: Plot, storeys: int, shop: bool = False) -> None:
    """Its front is the side at -y."""
    storey, raised = site.between(2.7, 3.2 + 0.8 * (storeys > 2)), site.between(0, 1.1) * site.chance(0.6) * (not shop)
    floors = raised + storey * np.arange(storeys + 1)
    skin = site.painted(Kind.BUILDING, 0.17, 0.65)._replace(fuzz=site.spread(0.002, 0.02))
    walls, panes = [], []
    for number, side in enumerate(Plot(0, 0, plot.length, plot.width).sides):
        wall = _wall(site, side.length, floors, shop and not number, site.chance(0.4 if number else 0.1))
        if number == 0 or site.chance(0.25):
            wall += _projections(site, side.length, floors, shop and not number)
        walls.append(turned(np.concatenate(wall), side.heading) + (side.x, side.y, 0))
    inset, room = site.between(0.15, 0.55), site.between(2, 8)
    panes.append(blocks(0, 0, plot.length - inset, plot.width - inset, 0, floors[-1]))
    walls.append(blocks(0, 0, plot.length - 0.6, plot.width - 0.6, floors - 0.25, floors))
    walls.append(blocks(0, 0, max(plot.length - room, 1), max(plot.width - room, 1), 0, floors[-1]))
    eave = site.spread(0.1, 1.6)
    tiles, gables, _ = roof_over(site, plot.length + eave, plot.width + eave, site.chance(0.75 if storeys < 4 else 0.3))
    walls.append(np.concatenate([tiles, gables]) + (0, 0, floors[-1]))
    glass = site.painted(Kind.BUILDING, 0.04, 0.4)._replace(cover=site.between(0.1, 1.3), answer=site.between(0.2, 1.3))
    front = site.height(*plot.at(0, -plot.width / 2))
    site.add([(np.concatenate(walls), skin), (np.concatenate(panes), glass)], (plot.x, plot.y, front), plot.heading)
    site.take(plot)


def _wall(site: Site, length: float, floors: np.ndarray, shop: bool, blank: bool) -> list[np.ndarray]:
    """Piers and the bands between windows, with the outer face at y = 0."""
    if blank:
        return [blocks(0, 0.15, length, 0.3, FOOTING, floors[-1])]
    bays = max(int(length / site.between(2, 4.5)), 1)
    pitch, sill, head = length / bays, site.between(0.6, 1.1), site.between(2.1, 2.55)
    piers = np.linspace(-length / 2, length / 2, bays + 1)
    widths = pitch * site.between(0.2, 0.7) * np.where(site.random.random(bays + 1) < 0.15, 2, 1)
    left, right = ((piers + side * widths / 2).clip(-length / 2, length / 2) for side in (-1, 1))
    middles, relief = (piers[1:] + piers[:-1]) / 2, site.one_of((0, 0, 0, site.between(-0.1, 0.2)))
    parts = [blocks((left + right) / 2, 0.15, right - left, 0.3, floors[0] + head if shop else FOOTING, floors[-1])]
    parts.append(blocks(0, 0.15 + relief, length, 0.3, floors[:-1] + head, (floors[1:] + sill).clip(max=floors[-1])))
    doors = site.random.random(bays) < 0.2
    parts.append(blocks(middles, 0.15, pitch, 0.3, FOOTING, floors[0] + np.where(doors, 0, 0.3 if shop else sill)))
    parts.append(blocks(middles[doors], 0.3, pitch, 0.1, 0, floors[0] + head))
    parts.append(blocks(middles, 0.2, 0.08, 0.06, 0, floors[-1]))
    if shop:
        parts.append(blocks(piers * (1 - 0.4 / length), 0.2, site.between(0.2, 0.8), 0.4, FOOTING, floors[1]))
    return parts


def _projections(site: Site, length: float, floors: np.ndarray, shop: bool) -> list[np.ndarray]:
    between, top, parts = site.between, floors[-1], []
    if site.chance(0.4):  # a plinth and cornices
        parts.append(blocks(0, 0, length, between(0.06, 0.2), FOOTING, between(0.3, 0.9)))
        parts.append(blocks(0, 0, length, between(0.1, 0.7), floors[1:] - 0.2, floors[1:]))
    if site.chance(0.4):
        parts.append(column(0.06, (0, top), length * site.one_of((-0.48, 0.48)), -0.1, 5))
    if site.chance(0.35):  # steps
        steps, at = np.arange(int(floors[0] / 0.17) + 1), between(-0.35, 0.35) * length
        parts.append(blocks(at, 0, between(1.2, 3), 1 + 0.56 * steps, -0.5, floors[0] + 0.1 - 0.17 * steps))
    if site.chance(0.6 if shop else 0.25):  # an awning or a porch
        span, reach, at = between(0.15, 0.6) * length, between(0.7, 2.2), between(-0.2, 0.2) * length
        parts.append(blocks(at, -reach / 2, span, reach, floors[1] - 0.4, floors[1] - 0.25))
        if not shop and site.chance(0.6):
            parts.append(blocks(at + np.array([-0.48, 0.48]) * span, -reach, 0.25, 0.25, -1, floors[1] - 0.3))
    if site.chance(0.3):  # a bay
        bottom = site.one_of((FOOTING, FOOTING, floors[1] - 0.3))
        parts.append(blocks(between(-0.3, 0.3) * length, 0, between(1.5, 4), between(0.6, 2.6), bottom, top))
    if site.chance(0.35):  # balconies
        places = np.linspace(-0.3, 0.3, int(length / 7) + 1)[:, None] * length
        span, reach, levels = between(1.5, 4), between(0.6, 1.6), floors[int(floors[0] < 0.7) : -1]
        parts.append(blocks(places, -reach / 2, span, reach, levels - 0.15, levels))
        parts.append(blocks(places, -reach, span, 0.06, levels + site.one_of((0, 0, 0.9)), levels + 1))
    return parts
