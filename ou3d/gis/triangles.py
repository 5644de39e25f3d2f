"""A Delaunay triangulation, drawn as a raster. Qhull, which is made for any dimension, takes many times as long."""

import numpy as np

from ou3d.core.jit import jit

ROUNDING = 1e-9
PATCH = 4  # cells on a side: points are put in one patch after another, so that the walk to each is short


def triangulated(xy: np.ndarray, z: np.ndarray, side: int) -> np.ndarray:
    """Float32 [side, side]: the level at each whole x and y from 0. The distinct points must lie all round those."""
    low, high = 2 * xy.min() - xy.max(), 2 * xy.max() - xy.min()
    order = _coarse_to_fine(xy)
    xy = np.vstack([[(low, low), (high, low), (high, high), (low, high)], xy[order]])
    # A triangle's corners run anticlockwise, in three slots. An edge has the slot of the corner that it starts from.
    corner, twin = np.zeros(6 * len(xy), np.int32), np.full(6 * len(xy), -1, np.int32)
    corner[:6], twin[[2, 3]] = (0, 1, 2, 0, 2, 3), (3, 2)
    count = _insert(xy, corner, twin, np.empty(len(xy), np.int32))
    raster = np.full((side, side), np.nan, np.float32)
    _draw(xy, np.append(np.full(4, np.nan), z[order]), corner[:count].reshape(-1, 3), raster)
    return raster


def _coarse_to_fine(xy: np.ndarray) -> np.ndarray:
    """Ever larger random samples, each taken to and fro. In one sweep, each point would flip a whole row of edges."""
    sample = np.random.default_rng(0).geometric(0.85, len(xy))
    column = (xy[:, 0] // (PATCH * 2.0**sample)).astype(np.int32)
    return np.lexsort([xy[:, 1] * (1 - 2 * (column % 2)), column, -sample])


@jit
def _insert(xy: np.ndarray, corner: np.ndarray, twin: np.ndarray, suspects: np.ndarray) -> int:
    """Lawson's method, from the two triangles of the frame. Returns how many slots are filled."""
    count, edge = 6, 0
    for p in range(4, len(xy)):
        inside = 0
        while inside < 3:
            if _area(xy, corner[edge], corner[_next(edge)], xy[p, 0], xy[p, 1]) < -ROUNDING:
                edge, inside = twin[edge], 0
            edge, inside = _next(edge), inside + 1
        first = edge - edge % 3
        a, b, c = corner[first], corner[first + 1], corner[first + 2]
        ab, bc, ca = twin[first], twin[first + 1], twin[first + 2]
        _set(corner, twin, first, a, b, p, ab, count + 2, count + 4)
        _set(corner, twin, count, b, c, p, bc, count + 5, first + 1)
        _set(corner, twin, count + 3, c, a, p, ca, first + 2, count + 1)
        suspects[0], suspects[1], suspects[2], waiting, count = first, count, count + 3, 3, count + 6
        while waiting:  # each suspect is the first edge of a triangle whose last corner is p
            waiting -= 1
            edge = suspects[waiting]
            a, b, beyond = corner[edge], corner[edge + 1], twin[edge]
            q = corner[_next(_next(beyond))]
            if beyond >= 0 and _in_circle(xy, a, b, p, q):
                other = beyond - beyond % 3
                aq, qb, bp, pa = twin[_next(beyond)], twin[_next(_next(beyond))], twin[edge + 1], twin[edge + 2]
                _set(corner, twin, edge, a, q, p, aq, other + 2, pa)
                _set(corner, twin, other, q, b, p, qb, bp, edge + 1)
                suspects[waiting + 1], waiting = other, waiting + 2
    return count


@jit
def _set(corner: np.ndarray, twin: np.ndarray, at: int, a: int, b: int, c: int, ab: int, bc: int, ca: int) -> None:
    corner[at], corner[at + 1], corner[at + 2] = a, b, c
    twin[ab], twin[bc], twin[ca] = at, at + 1, at + 2  # -1, outside the frame, is a spare slot
    twin[at], twin[at + 1], twin[at + 2] = ab, bc, ca


@jit
def _next(edge: int) -> int:
    return edge - 2 if edge % 3 == 2 else edge + 1


@jit
def _area(xy: np.ndarray, a: int, b: int, x: float, y: float) -> float:
    """Doubled, and positive if the place is left of the way from a to b."""
    return (xy[a, 0] - x) * (xy[b, 1] - y) - (xy[a, 1] - y) * (xy[b, 0] - x)


@jit
def _in_circle(xy: np.ndarray, a: int, b: int, c: int, q: int) -> bool:
    total, x, y = 0.0, xy[q, 0], xy[q, 1]
    for _ in range(3):
        total += ((xy[a, 0] - x) ** 2 + (xy[a, 1] - y) ** 2) * _area(xy, b, c, x, y)
        a, b, c = b, c, a
    return total > 0


@jit
def _draw(xy: np.ndarray, z: np.ndarray, triangles: np.ndarray, raster: np.ndarray) -> None:
    for n in range(len(triangles)):
        a, b, c = triangles[n, 0], triangles[n, 1], triangles[n, 2]
        west, east = min(xy[a, 0], xy[b, 0], xy[c, 0]), max(xy[a, 0], xy[b, 0], xy[c, 0])
        south, north = min(xy[a, 1], xy[b, 1], xy[c, 1]), max(xy[a, 1], xy[b, 1], xy[c, 1])
        for x in range(max(int(np.ceil(west)), 0), min(int(east) + 1, len(raster)) * (min(a, b, c) >= 4)):
            for y in range(max(int(np.ceil(south)), 0), min(int(north) + 1, len(raster))):
                u, v, w = _area(xy, b, c, x, y), _area(xy, c, a, x, y), _area(xy, a, b, x, y)
                if min(u, v, w) >= -ROUNDING and u + v + w > ROUNDING:
                    raster[x, y] = (u * z[a] + v * z[b] + w * z[c]) / (u + v + w)
