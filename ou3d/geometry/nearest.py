"""Each point's nearest neighbours, exactly, by comparing it with all that lie in the boxes around its own."""

import numpy as np

from ou3d.core.jit import jit, parallel_jit
from ou3d.geometry.groups import stable_order

NEIGHBOURS = 10
RINGS = 2  # boxes to the reach in plan; each is as high as the reach
FARTHEST = 1 << 19  # boxes from the middle, beyond which strays share the last, so that keys fit
NOBODY = np.iinfo(np.int64).max


def nearest_neighbours(xyz: np.ndarray, reach: float) -> np.ndarray:
    """Indices [N, NEIGHBOURS], nearest first. A point stands in for those that it lacks within `reach`."""
    keys, (east, _, up) = _keys(xyz, (reach / RINGS, reach / RINGS, reach))
    order = stable_order(keys)
    keys, axes = keys[order], np.stack([axis[order] for axis in xyz.T])
    starts = np.flatnonzero(np.diff(keys, prepend=-1, append=NOBODY))
    keys, neighbours = keys[starts[:-1]], np.full((len(xyz), NEIGHBOURS), -1, np.int32)
    for ring in range(1, RINGS + 1):  # the first is enough for most points
        rows = np.add.outer(up * np.arange(-1, 2), east * np.arange(-ring, ring + 1)).ravel()
        _search(len(keys), axes, order, keys, starts, rows, ring, np.float32((reach * ring / RINGS) ** 2), neighbours)
    return neighbours


def _keys(xyz: np.ndarray, sides: tuple[float, ...]) -> tuple[np.ndarray, list[int]]:
    """The number of each point's box, and how that changes with a step along each axis."""
    keys, strides, stride = np.zeros(len(xyz), np.int64), [0, 0, 0], 1
    for axis in (1, 0, 2):
        middle = np.median(xyz[:: len(xyz) // 1000 + 1, axis]).astype(float)
        cells = np.floor((xyz[:, axis] - middle) / sides[axis]).clip(-FARTHEST, FARTHEST).astype(np.int64)
        cells -= cells.min()
        keys += cells * stride
        strides[axis], stride = stride, stride * (int(cells.max()) + 1 + 2 * RINGS)
    return keys, strides


@parallel_jit
def _search(
    first: int,
    last: int,
    axes: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    ring: int,
    bound: np.float32,
    neighbours: np.ndarray,
) -> None:
    """Keys rise, so each row of boxes is sought from where it last was. Distances are squared."""
    low, high = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    most = 0
    for box in range(first, last):
        most = max(most, _advance(keys, starts, keys[box], rows, ring, low, high))
    low, high = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    around, distance = np.empty((3, most), np.float32), np.empty(most, np.float32)
    candidates, close, best = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(NEIGHBOURS, np.int64)
    likely = bound
    for box in range(first, last):
        total = 0
        for i in range(starts[box], starts[box + 1]):
            own, x, y, z = order[i], axes[0, i], axes[1, i], axes[2, i]
            if neighbours[own, 0] >= 0:
                continue
            if not total:
                total = _advance(keys, starts, keys[box], rows, ring, low, high)
                _gather(axes, order, starts, low, high, around, candidates)
            for n in range(total):
                distance[n] = (around[0, n] - x) ** 2 + (around[1, n] - y) ** 2 + (around[2, n] - z) ** 2
            count = _within(distance, total, likely, close)  # as the last point's neighbours suggest
            if count <= NEIGHBOURS and likely < bound:
                count = _within(distance, total, bound, close)
            if count > NEIGHBOURS or ring == RINGS:
                _keep_least(distance, candidates, close, count, own, best)
                for k in range(NEIGHBOURS):
                    neighbours[own, k] = own if best[k] == NOBODY else best[k] & 0xFFFFFFFF
                furthest = np.int32(best[-1] >> 32).view(np.float32) if count > NEIGHBOURS else bound
                likely = min(np.float32(1.5) * furthest, bound)


@jit
def _advance(
    keys: np.ndarray, starts: np.ndarray, key: int, rows: np.ndarray, ring: int, low: np.ndarray, high: np.ndarray
) -> int:
    """Move the ends of each row of boxes to either side of `key`, and count the points between."""
    total = 0
    for row in range(len(rows)):
        while low[row] < len(keys) and keys[low[row]] < key + rows[row] - ring:
            low[row] += 1
        while high[row] < len(keys) and keys[high[row]] <= key + rows[row] + ring:
            high[row] += 1
        total += starts[high[row]] - starts[low[row]]
    return total


@jit
def _within(distance: np.ndarray, total: int, limit: np.float32, close: np.ndarray) -> int:
    count = np.uint64(0)  # unsigned, so that no index is checked for being negative
    for n in range(total):
        close[count] = n
        count += np.uint64(distance[n] < limit)
    return int(count)


@jit
def _gather(
    axes: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    around: np.ndarray,
    candidates: np.ndarray,
) -> None:
    n = np.uint64(0)
    for row in range(len(low)):
        for j in range(np.uint64(starts[low[row]]), np.uint64(starts[high[row]])):
            around[0, n], around[1, n], around[2, n], candidates[n] = axes[0, j], axes[1, j], axes[2, j], order[j]
            n += np.uint64(1)


@jit
def _keep_least(
    distance: np.ndarray, candidates: np.ndarray, close: np.ndarray, count: int, own: int, best: np.ndarray
) -> None:
    """Distances sort as their bits, which are put above the index so that ties always fall the same way."""
    for k in range(NEIGHBOURS):
        best[k] = NOBODY
    for place in range(count):
        n = np.uint64(close[place])
        if candidates[n] != own:
            packed = np.int64(np.float32(distance[n]).view(np.int32)) << 32 | candidates[n]
            for k in range(NEIGHBOURS):
                best[k], packed = min(best[k], packed), max(best[k], packed)
