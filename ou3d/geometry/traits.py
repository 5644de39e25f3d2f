"""Measurable traits of each point, in terms that knowledge about words can refer to."""

import numpy as np
from scipy.special import expit

from ou3d.core.jit import jit
from ou3d.geometry.groups import connected_groups, group_cells, group_max, group_mean
from ou3d.geometry.shape import Shape, coplanar_pairs, diffuse

ON_GROUND = 0.3  # metres


def solid_scatter(shape: Shape, height: np.ndarray) -> float:
    """The most that a solid surface scatters: more in a noisy survey, and where sparse points straddle ridges."""
    on_ground = shape.scatter[height < ON_GROUND]
    noise = np.percentile(on_ground, 10) if len(on_ground) else 0
    return float(0.13 + np.clip(0.18 * (np.sqrt(shape.area) - 0.3), 0, 0.1) + np.clip(0.7 * (noise - 0.025), 0, 0.08))


def foliage(shape: Shape, height: np.ndarray, echo: np.ndarray | None, solid: float) -> np.ndarray:
    """0 for a solid surface, 1 for leaves: scattered points, and laser pulses that carry on past them."""
    raised = height > ON_GROUND
    # The flattest plane nearby, so that ridges and eaves stay as smooth as their roofs.
    flattest = shape.scatter.copy()
    for column in shape.neighbours.T:
        np.minimum(flattest, shape.scatter[column], out=flattest)
    evidence = (diffuse(flattest, shape.neighbours, raised, 8) - solid) / 0.04
    if echo is not None:
        evidence += np.clip((diffuse(echo, shape.neighbours, raised, 8) - 0.15) / 0.08, -2, 3)
    return expit(evidence) * raised


def roof_height(shape: Shape, height: np.ndarray, foliage: np.ndarray, solid: float) -> np.ndarray:
    """Height of the roof that each point is on, under or just beside; 0 where there is none."""
    spacing = max(np.sqrt(shape.area), 0.3)
    smooth = (shape.scatter < 1.1 * solid) & (shape.normal[:, 2] > 0.3) & (height > 1.8)
    sheet = _sheets(shape, smooth, 1.7 * solid * spacing)
    roof = (np.bincount(sheet) * shape.area > 4) & (group_mean(sheet, foliage) < 0.5)
    over = highest_nearby(shape.xyz, height * roof[sheet], max(0.6, 1.2 * spacing))
    return over * (height > ON_GROUND) * (height < over + 2)  # chimneys and dormers belong; overhanging trees do not


def wall_height(shape: Shape, height: np.ndarray) -> np.ndarray:
    """Height of the tall wall that each point is in, or 0. From the street, it stands for the unseen roof."""
    sheet = _sheets(shape, (shape.scatter < 0.3) & (shape.normal[:, 2] < 0.3) & (height > ON_GROUND), 0.07)
    top = group_max(sheet, height)
    return (top * (top > 2.5) * (np.bincount(sheet) * shape.area > 3))[sheet]


def deck(shape: Shape, height: np.ndarray) -> np.ndarray:
    """1 on a level surface that is clear of the ground and yet runs on to it, as a bridge's does."""
    raised = height > ON_GROUND
    sheet = _sheets(shape, (shape.scatter < 0.3) & (shape.normal[:, 2] > 0.9), 0.1)
    grounded = np.bincount(sheet, ~raised) * shape.area > 25
    return diffuse((grounded[sheet] & (height > 1)).astype(np.float32), shape.neighbours, raised, 4)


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


def _sheets(shape: Shape, smooth: np.ndarray, tolerance: float) -> np.ndarray:
    """Number the groups of `smooth` points that lie within `tolerance` of one another's planes."""
    return connected_groups(len(smooth), *coplanar_pairs(shape.xyz, shape.normal, shape.neighbours, smooth, tolerance))
