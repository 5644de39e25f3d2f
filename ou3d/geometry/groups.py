"""Reductions over groups of items: points in voxels, voxels in superpoints, cells in a raster."""

import numpy as np
from scipy import sparse

from ou3d.core.threads import thread_count


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of integers from 0 up. numpy sorts values several times faster, so each carries its index."""
    bits, key_bits = len(keys).bit_length(), int(keys.max(initial=0)).bit_length()
    if key_bits <= 8:  # a radix sort
        return np.argsort(keys.astype(np.uint8), kind="stable")
    if key_bits + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = np.left_shift(keys, bits, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def group_cells(cells: np.ndarray) -> np.ndarray:
    """Number the distinct rows of integer `cells` [N, D] in lexicographic order, and give each row its number."""
    key, room = np.zeros(len(cells), np.int64), 1
    for column in map(np.array, cells.T):
        column -= column.min()
        if room * (int(column.max()) + 1) >= 2**63:  # far strays: ranks keep the order and fit
            key, column, room = _ranks(key).astype(np.int64), _ranks(column), len(cells)
        key *= (span := int(column.max()) + 1)
        key += column
        room *= span
    return _ranks(key)


def _ranks(keys: np.ndarray) -> np.ndarray:
    if keys.max() < 4 * len(keys):
        present = np.zeros(keys.max() + 1, bool)
        present[keys] = True
        return (np.cumsum(present, dtype=np.int32) - 1).take(keys)
    order, ranks = stable_order(keys), np.zeros(len(keys), np.int32)
    ranks[order[1:]] = np.cumsum(np.diff(keys.take(order)) > 0, dtype=np.int32)
    return ranks


def group_mean(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mean of `values` [N] or [N, D] in each group, as float32."""
    group = group.astype(np.intp)  # or each bincount would convert it again
    count = np.maximum(np.bincount(group), 1)
    if values.ndim == 1:
        return (np.bincount(group, values) / count).astype(np.float32)
    if values.flags.c_contiguous and values.dtype == np.float32:
        return group_sums(group, values, len(count)) / count[:, None].astype(np.float32)
    return np.stack([np.bincount(group, column) / count for column in values.T], 1, dtype=np.float32)


def group_sums(group: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Sums [count, width] of wide `vectors`, in one pass over them."""
    ones = np.ones(len(group), vectors.dtype)
    return sparse.csc_array((ones, group, np.arange(len(group) + 1)), (count, len(group))) @ vectors


def group_max(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Largest of `values` [N] in each group."""
    largest = np.full(group.max() + 1, values.min(), values.dtype)
    np.maximum.at(largest, group, values)
    return largest


def group_any(group: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Whether any of `flags` [N] is set in each group."""
    return np.bincount(group, flags) > 0


def group_members(group: np.ndarray) -> list[np.ndarray]:
    """The indices of each group's items."""
    return np.split(stable_order(group), np.cumsum(np.bincount(group))[:-1])


def connected_groups(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Number the connected components of `count` items, given edges from `a` to `b`."""
    graph = sparse.coo_array((np.ones(len(a), bool), (a, b)), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def within(reach: float, these: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether each of `places` is within reach of any of `these`."""
    from scipy.spatial import cKDTree  # which is slow to import

    return np.isfinite(cKDTree(these).query(places, distance_upper_bound=reach, workers=thread_count())[0])


def blocks(cells: np.ndarray, side: int, margin: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each square of `side` cells, the items [N, 2] that are in it, and the others within `margin` cells of it."""
    east, north = np.ascontiguousarray(cells.T)
    members = group_members(group_cells(np.stack([east // side, north // side]).T))
    squares, found = {(east[own[0]] // side, north[own[0]] // side): own for own in members}, []
    for (x, y), own in squares.items():
        around = np.concatenate(
            [squares.get((x + i, y + j), own[:0]) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        )
        for axis, start in ((east, x * side), (north, y * side)):
            offset = axis[around] - start
            around = around[(offset >= -margin) & (offset < side + margin)]
        found.append((own, around))
    return found
