"""Measurable traits of each point, in terms that knowledge about words can refer to."""

import numpy as np
from scipy.special import expit

from ou3d.geometry.groups import connected_groups, group_cells, group_max
from ou3d.geometry.shape import diffuse

ON_GROUND = 0.3  # metres


def foliage(scatter: np.ndarray, echo: np.ndarray | None, height: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """0 for a solid surface, 1 for leaves: scattered points, and laser pulses that carry on past them."""
    raised = height > ON_GROUND
    # The flattest plane nearby, so that ridges and eaves stay as smooth as their roofs.
    flattest = scatter.copy()
    for column in neighbours.T:
        np.minimum(flattest, scatter[column], out=flattest)
    evidence = (diffuse(flattest, neighbours, raised, 8) - 0.15) / 0.04
    if echo is not None:
        evidence += np.clip((diffuse(echo, neighbours, raised, 8) - 0.15) / 0.08, -2, 3)
    return expit(evidence) * raised


def surfaces(
    xyz: np.ndarray, normal: np.ndarray, smooth: np.ndarray, neighbours: np.ndarray, tolerance: float
) -> np.ndarray:
    """Number the sheets of `smooth` points that lie within `tolerance` of one another's planes."""
    edges = []
    for column in neighbours.T[::2]:
        a = np.flatnonzero(smooth & smooth[column])
        b = column[a]
        joined = np.abs(np.einsum("ij,ij->i", normal[a], xyz[b] - xyz[a])) < tolerance
        edges.append((a[joined], b[joined]))
    return connected_groups(len(xyz), *np.concatenate(edges, axis=1))


def highest_nearby(xyz: np.ndarray, values: np.ndarray, cell: float) -> np.ndarray:
    """The largest of non-negative `values` in each point's column of side `cell` and the eight around it."""
    cells = np.floor(xyz[:, :2] / cell).astype(np.int64)
    column = group_cells(cells)
    cells -= cells.min(0) - 1
    stride = cells[:, 1].max() + 2
    keys = group_max(column, cells[:, 0] * stride + cells[:, 1])
    own = group_max(column, values)
    highest = own.copy()
    for offset in np.add.outer([-stride, 0, stride], [-1, 0, 1]).flat:
        beside = np.minimum(np.searchsorted(keys, keys + offset), len(keys) - 1)
        highest = np.maximum(highest, own[beside] * (keys[beside] == keys + offset))
    return highest[column]


def greenness(rgb: np.ndarray) -> np.ndarray:
    """Excess green (Woebbecke et al. 1995): about 0 for greys, above 0.1 for most living plants."""
    red, green, blue = rgb.T
    return (2 * green - red - blue) / (red + green + blue + 30)
