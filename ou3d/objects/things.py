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
FLAT = 0.5  # metres: what is lower on average is a surface, such as a road, and is not parted
SMALLEST = 3.0  # m²: less than this is not parted from what it touches


def part_things(footprint: np.ndarray, height: np.ndarray, cell: float) -> np.ndarray:
    """Numbers from 1 for the cells of `footprint`, given heights above the ground and the cell's side in metres."""
    inland = np.minimum(ndimage.distance_transform_edt(footprint) * cell, WIDE)
    relief = (height ** (1 - WIDTH_SHARE) * inland**WIDTH_SHARE).ravel()
    cells, row = np.flatnonzero(footprint), footprint.shape[1]
    order = cells[np.argsort(-relief[cells], kind="stable")]
    summit = _flood(order, relief, row)
    area = np.bincount(summit[cells], minlength=len(relief)) * cell**2
    volume = np.bincount(summit[cells], height.ravel()[cells], len(relief)) * cell**2
    _absorb(order, relief, row, summit, area, volume)
    things = np.zeros(footprint.shape, np.int32)
    things.flat[cells] = np.unique(summit[cells], return_inverse=True)[1] + 1
    return things


@jit
def _flood(order: np.ndarray, relief: np.ndarray, row: int) -> np.ndarray:
    """The summit that each cell belongs to: a watershed, from the top down, whose shallow divides are dropped."""
    summit = np.full(len(relief), -1)
    for cell in order:
        uphill = cell
        for other in _beside(cell, row, len(relief)):
            if summit[other] >= 0 and (uphill == cell or relief[other] > relief[uphill]):
                uphill = other
        summit[cell] = uphill
        for other in _beside(cell, row, len(relief)):
            if summit[other] >= 0:
                high, low = _ranked(relief, _root(summit, cell), _root(summit, other))
                if relief[cell] > DEEP_PASS * relief[low]:
                    summit[low] = high
    for cell in order:
        summit[cell] = _root(summit, cell)
    return summit


@jit
def _absorb(
    order: np.ndarray, relief: np.ndarray, row: int, summit: np.ndarray, area: np.ndarray, volume: np.ndarray
) -> None:
    """Join what is too small to its neighbour across the highest pass, and flat things to one another."""
    for cell in order:
        for other in _beside(cell, row, len(relief)):
            if summit[other] >= 0 and relief[other] >= relief[cell]:
                high, low = _ranked(relief, _root(summit, cell), _root(summit, other))
                flat = max(volume[high] / area[high], volume[low] / area[low]) < FLAT
                if high != low and (flat or min(area[high], area[low]) < SMALLEST):
                    summit[low], area[high], volume[high] = high, area[high] + area[low], volume[high] + volume[low]
    for cell in order:
        summit[cell] = _root(summit, cell)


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
