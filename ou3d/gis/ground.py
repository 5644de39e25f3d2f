"""The ground under a labelled site, from the lowest point of each coarse cell.

A labelled cloud keeps no heights. These points are too few for the shape network to tell a row of cars from a bank,
and a whole site's are too many to put through it at once.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ou3d.geometry.groups import blocks
from ou3d.geometry.terrain import BLOCK, MARGIN, height_above_terrain

OPENINGS = (1, 2, 3, 4, 6, 8, 11, 14, 18, 23)  # radii in cells
SLOPE, CLOSE, ROUNDS = 0.12, 0.3, 3


def ground_level(cells: np.ndarray, z: np.ndarray, side: float) -> np.ndarray:
    """For distinct `cells` [N, 2] of `side` metres, whose lowest points are at `z`."""
    level = np.empty(len(z), np.float32)
    for own, around in blocks(cells, BLOCK, MARGIN):
        both = np.concatenate([own, around])
        local = cells[both] - cells[both].min(0)
        xyz = np.column_stack([(local + 0.5) * side, z[both]])
        height = height_above_terrain(xyz, _survives_openings(local, z[both] / side), side)
        for _ in range(ROUNDS):  # the openings also cut ridges and the tops of banks, which grow back
            height = height_above_terrain(xyz, np.abs(height) < CLOSE * side, side)
        level[own] = z[own] - height[: len(own)]
    return level


def _survives_openings(cells: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Cells that no opening lowers by more than a gentle slope explains (Pingel et al. 2013)."""
    at, survives = tuple(cells.T), np.ones(len(z), bool)

    def filtered(rank: Callable, values: np.ndarray, blank: float, radius: int) -> np.ndarray:
        raster = np.full(cells.max(0) + 1, blank, np.float32)
        raster[at] = values
        return rank(raster, 2 * radius + 1, mode="nearest")[at]

    for radius in OPENINGS:
        opened = filtered(ndimage.maximum_filter, filtered(ndimage.minimum_filter, z, np.inf, radius), -np.inf, radius)
        survives &= z - opened <= 0.1 + SLOPE * radius
        z = opened
    return survives
