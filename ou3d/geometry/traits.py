"""Measurable traits of each point, in terms that knowledge about words can refer to."""

import numpy as np

from ou3d.core.jit import jit
from ou3d.geometry.groups import group_cells, group_max

ON_GROUND = 0.3  # metres


def greenness(rgb: np.ndarray) -> np.ndarray:
    """Excess green (Woebbecke et al. 1995): about 0 for greys, above 0.1 for most living plants."""
    red, green, blue = rgb.T
    return (2 * green - red - blue) / (red + green + blue + 30)


def highest_nearby(xyz: np.ndarray, values: np.ndarray, cell: float) -> np.ndarray:
    """The largest of non-negative `values` in each point's column of side `cell` and the eight around it."""
    x, y = np.floor(xyz[:, :2].T / cell).astype(np.int64)
    stride = np.ptp(y) + 2
    key = x * stride + y
    column = group_cells(key[:, None])
    return _highest_around(group_max(column, key), group_max(column, values), stride)[column]


@jit
def _highest_around(keys: np.ndarray, values: np.ndarray, stride: int) -> np.ndarray:
    """The keys rise, so the search of each neighbouring row carries on from where it last stopped."""
    highest = values.copy()
    for row in (-stride, 0, stride):
        first = 0
        for i, key in enumerate(keys):
            while first < len(keys) and keys[first] < key + row - 1:
                first += 1
            for j in range(first, min(first + 3, len(keys))):
                if keys[j] <= key + row + 1:
                    highest[i] = max(highest[i], values[j])
    return highest
