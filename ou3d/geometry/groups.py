"""Reductions over groups of items: points in voxels, voxels in superpoints, cells in a raster."""

import numpy as np
from scipy import sparse


def group_cells(cells: np.ndarray) -> np.ndarray:
    """Number the distinct rows of integer `cells` [N, D] in lexicographic order, and give each row its number."""
    key = np.zeros(len(cells), np.int64)
    for column in cells.T:
        column = column - column.min()
        if (int(key.max()) + 1) * (int(column.max()) + 1) >= 2**63:  # far strays: ranks keep the order and fit
            key, column = (np.unique(part, return_inverse=True)[1] for part in (key, column))
        key = key * (int(column.max()) + 1) + column
    return np.unique(key, return_inverse=True)[1].astype(np.int32)


def group_mean(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mean of `values` [N] or [N, D] in each group, as float32."""
    count = np.maximum(np.bincount(group), 1)
    if values.ndim == 1:
        return (np.bincount(group, values) / count).astype(np.float32)
    return np.stack([np.bincount(group, column) / count for column in values.T], 1).astype(np.float32)


def group_max(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Largest of `values` [N] in each group."""
    largest = np.full(group.max() + 1, values.min(), values.dtype)
    np.maximum.at(largest, group, values)
    return largest


def group_members(group: np.ndarray) -> list[np.ndarray]:
    """The indices of each group's items."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def connected_groups(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Number the connected components of `count` items, given edges from `a` to `b`."""
    graph = sparse.coo_array((np.ones(len(a), bool), (a, b)), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]
