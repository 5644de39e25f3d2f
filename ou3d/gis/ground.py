"""The ground under a site: its points of that class, or failing one, the lowest that do not stand out.

A search for cars labels no ground, and a list such as "road,grass,tree" may leave some of it under other names.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ou3d.geometry.groups import blocks, group_cells
from ou3d.geometry.terrain import BLOCK, MARGIN, height_above_terrain
from ou3d.gis.inputs import Inputs
from ou3d.gis.mosaic import Mosaic
from ou3d.gis.terrain import Terrain
from ou3d.language.scheme import plain_name

OPENINGS = (1, 2, 3, 4, 6, 8, 11, 14, 18, 23)  # radii in cells
SLOPE, CLOSE, ROUNDS = 0.12, 0.3, 3
CELL = 1.0  # metres, that the lowest points are taken from
ALL_THE_GROUND = {"ground", "terrain", "land", "bare earth", "floor"}


def terrain_of(mosaic: Mosaic, inputs: Inputs) -> Terrain:
    """Levels in metres, at places counted in the mosaic's cells."""
    if not (
        mosaic.terrain_is_whole or mosaic.terrain.blocks.filled and ALL_THE_GROUND & set(map(plain_name, inputs.names))
    ):
        coarser, noise = max(round(CELL / mosaic.grid.cell), 2), inputs.are("low noise", "high noise")
        for window in mosaic.windows(min(MARGIN * coarser, mosaic.blocks.side)):
            order = np.lexsort([window.cells["low"], noise[window.cells["label"]]])
            rows = order[np.unique(group_cells(window.cells["at"][order] // coarser), return_index=True)[1]]
            at, z, side = window.cells["at"][rows], window.cells["low"][rows], coarser * mosaic.grid.cell
            near = np.abs(z - ground_level(at // coarser, z, side)) < CLOSE * side
            mosaic.terrain.add(np.column_stack([at + 0.5, z])[near & window.in_core[rows]])
    mosaic.terrain_is_whole = True
    return mosaic.terrain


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
