"""Parting one class's footprint into things. Nothing here knows what the class is, or how large its things are.

The footprint is given a relief that is high where it is both tall and wide. Every summit is a thing, unless the pass
that leads from it to a higher one is nearly as high as itself. Two cars that touch have a dip between their roofs and a
waist between their bodies; the wings of a house have neither.
"""

import numpy as np
from scipy import ndimage

from ou3d.core.jit import jit

DEEP_PASS = 0.8  # share of the lower summit's relief, under which a pass parts two things
WIDTH_SHARE = 0.2  # in the geometric mean of height and width
WIDE = 1.5  # metres from the edge, beyond which width adds nothing
FLAT = 0.5  # metres: what is no taller is a surface, such as a road, and is never parted
SMALLEST = 3.0  # m²: less than this is not parted from what it touches


def part_things(footprint: np.ndarray, height: np.ndarray, cell: float) -> np.ndarray:
    """Numbers from 1 for the cells of `footprint`, given heights above the ground and the cell's side in metres."""
    inland = np.minimum(ndimage.distance_transform_edt(footprint) * cell, WIDE)
    tall = ndimage.gaussian_filter(height, 0.7)
    relief = tall ** (1 - WIDTH_SHARE) * inland**WIDTH_SHARE
    cells = np.flatnonzero(footprint)
    order = cells[np.argsort(-relief.ravel()[cells], kind="stable")]
    summit = _flood(order, relief.ravel(), tall.ravel() > FLAT, footprint.shape[1], DEEP_PASS, SMALLEST / cell**2)
    things = np.zeros(footprint.shape, np.int32)
    things.flat[cells] = np.unique(summit[cells], return_inverse=True)[1] + 1
    return things


@jit
def _flood(
    order: np.ndarray, relief: np.ndarray, standing: np.ndarray, row: int, deep: float, least: float
) -> np.ndarray:
    """The summit that each cell belongs to: a watershed, from the top down, whose shallow divides are dropped."""
    parent, size = np.full(len(relief), -1), np.zeros(len(relief), np.int64)
    for cell in order:
        uphill = cell
        for other in _beside(cell, row, len(relief)):
            if parent[other] >= 0 and (uphill == cell or relief[other] > relief[uphill]):
                uphill = other
        parent[cell] = cell if uphill == cell else _root(parent, uphill)
        size[parent[cell]] += 1
        for other in _beside(cell, row, len(relief)):
            if parent[other] >= 0:
                high, low = _ranked(relief, _root(parent, cell), _root(parent, other))
                if high != low and (relief[cell] > deep * relief[low] or not standing[low]):
                    parent[low], size[high] = high, size[high] + size[low]
    # Only now are sizes known. What is too small joins the neighbour across its highest pass.
    for cell in order:
        for other in _beside(cell, row, len(relief)):
            if parent[other] >= 0 and relief[other] >= relief[cell]:
                high, low = _ranked(relief, _root(parent, cell), _root(parent, other))
                if high != low and min(size[high], size[low]) < least:
                    parent[low], size[high] = high, size[high] + size[low]
    for cell in order:
        parent[cell] = _root(parent, cell)
    return parent


@jit
def _beside(cell: int, row: int, count: int) -> tuple[int, int, int, int]:
    """The four neighbours in a flattened raster; the cell itself stands in for those past the edge."""
    return (
        cell - 1 if cell % row else cell,
        cell + 1 if (cell + 1) % row else cell,
        cell - row if cell >= row else cell,
        cell + row if cell + row < count else cell,
    )


@jit
def _ranked(relief: np.ndarray, a: int, b: int) -> tuple[int, int]:
    return (a, b) if relief[a] >= relief[b] else (b, a)


@jit
def _root(parent: np.ndarray, cell: int) -> int:
    while parent[cell] != cell:
        parent[cell] = parent[parent[cell]]
        cell = parent[cell]
    return cell
