"""A building's stepped outline redrawn with few straight sides, square to one another where that fits. In metres."""

import numpy as np
import shapely
from shapely import affinity

SIDE, SLANT = 1.5, 1.0  # m³ of squared distance along the outline: the price of a side, and of its not being square
SMALLEST = 4.0  # m², of a courtyard or an outlying part
CHORD = 3.0  # metres: long enough to see past the steps
REACH = 2.0  # metres that a corner may lie from the outline
LONGEST = 2000  # steps in one side
LEAST_OVERLAP = 0.7  # with the stepped outline, under which it is too ragged to have sides
SHED = 25.0  # m²: a ragged outline that is smaller becomes a rectangle


def squared(outline: shapely.MultiPolygon, step: float) -> shapely.MultiPolygon:
    parts = [_squared(part, step) for part in outline.geoms if part.area >= min(SMALLEST, outline.area / 4)]
    drawn = shapely.union_all(parts)
    if drawn.intersection(outline).area < LEAST_OVERLAP * drawn.union(outline).area:
        drawn = _rectangle(outline) if outline.area < SHED else outline.simplify(2 * step)
    return shapely.multipolygons(shapely.get_parts(drawn))


def _rectangle(shape: shapely.Geometry) -> shapely.Polygon:
    """Of the same area."""
    box = shapely.oriented_envelope(shape)
    return affinity.scale(box, *[np.sqrt(shape.area / box.area)] * 2)


def _squared(part: shapely.Polygon, step: float) -> shapely.Geometry:
    origin = np.array(part.centroid.coords[0])
    rings = [part.exterior, *(ring for ring in part.interiors if shapely.Polygon(ring).area >= SMALLEST)]
    points = [_along(ring, step) - origin for ring in rings]
    turn = np.exp(1j * _bearing(points[0] @ (1, 1j), max(round(CHORD / step), 1)))
    corners = [_corners(ring @ (1, 1j) / turn, step) * turn for ring in points]
    if len(corners[0]) < 4:
        return _rectangle(part)
    shell, *holes = (np.column_stack([ring.real, ring.imag]) + origin for ring in corners if len(ring) >= 3)
    return shapely.make_valid(shapely.Polygon(shell, holes), method="structure", keep_collapsed=False).simplify(0.02)


def _along(ring: shapely.LinearRing, step: float) -> np.ndarray:
    """The middle of each step, starting from the farthest, which is at a corner."""
    ends = shapely.get_coordinates(ring.segmentize(1.001 * step))
    points = (ends[1:] + ends[:-1]) / 2
    return np.roll(points, -np.square(points - points.mean(axis=0)).sum(axis=1).argmax(), axis=0)


def _bearing(ring: np.ndarray, chord: int) -> float:
    """The direction, to within a right angle, that most of a ring of complex points runs in."""
    chords = np.roll(ring, min(chord, max(len(ring) // 8, 1))) - ring
    fourfold, tried = 4 * np.angle(chords), np.radians(np.arange(0, 360, 4))
    near = np.exp(8 * np.cos(fourfold - tried[:, None])) * np.abs(chords)
    return float(np.angle(near[near.sum(axis=1).argmax()] @ np.exp(1j * fourfold)) / 4)


def _sides(ring: np.ndarray, step: float) -> list[tuple[int, complex, complex]]:
    """The cheapest division of a ring into straight runs: the start, centre and direction of each."""
    sums = np.pad(np.cumsum([ring, ring**2, np.abs(ring) ** 2], axis=1), ((0, 0), (1, 0)))
    cost, last = np.zeros(len(ring) + 1), [(0, 0j, 0j)]
    for end in range(1, len(ring) + 1):
        starts = np.arange(max(end - LONGEST, 0), end)
        total, square, size = sums[:, end, None] - sums[:, starts]
        centre = total / (end - starts)
        stretch, spread = square - total * centre, size.real - (total * centre.conj()).real
        errors = step / 2 * (spread - np.stack([stretch.real, -stretch.real, np.abs(stretch)]))
        errors += cost[starts] + SIDE + np.array([[0], [0], [SLANT]])
        kind, best = np.unravel_index(errors.argmin(), errors.shape)
        cost[end] = errors[kind, best]
        way = (1, 1j, np.exp(0.5j * np.angle(stretch[best])))[kind]
        last.append((int(starts[best]), complex(centre[best]), complex(way)))
    sides = [last[-1]]
    while sides[-1][0]:
        sides.append(last[sides[-1][0]])
    return sides[::-1]


def _corners(ring: np.ndarray, step: float) -> np.ndarray:
    """Where each side meets the one before; two that do not meet nearby are joined by a step."""
    sides = _sides(ring, step)
    corners: list[complex] = []
    for (_, a, u), (start, b, v) in zip(sides[-1:] + sides[:-1], sides, strict=True):
        here, across = (ring[start] + ring[start - 1]) / 2, (u * np.conj(v)).imag
        meeting = a + u * ((b - a) * np.conj(v)).imag / across if abs(across) > 1e-6 else np.inf
        feet = [centre + way * ((here - centre) * np.conj(way)).real for centre, way in ((a, u), (b, v))]
        corners += [meeting] if abs(meeting - here) < REACH else feet
    return np.array(corners)
