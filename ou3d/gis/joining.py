"""Which of the files' objects are parts of one thing."""

from collections import Counter

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ou3d.geometry.groups import connected_groups, group_members
from ou3d.gis.mosaic import WIDEST_GAP, Mosaic, Window

REACH = 2  # cells, over a file's edge
LONG = 20.0  # metres: objects that meet for longer are one, whatever else they meet


def whole_of_object(mosaic: Mosaic, split: bool) -> np.ndarray:
    """A number for each of the mosaic's objects.

    Across a file's edge, an object is joined to the one of its class that faces most of its cut. So things that only
    touch there stay apart, unless `split` is off.
    """
    pairs: list[tuple[int, ...]] = []
    cut: Counter[int] = Counter()
    facing: Counter[tuple[int, int]] = Counter()
    for window in mosaic.windows(2 * WIDEST_GAP) if mosaic.files > 1 or not split else ():
        if split:
            own, other = _across_edges(window)
            cut.update(own.tolist())
            facing.update(zip(own.tolist(), other.tolist(), strict=True))
        else:
            pairs += _touching(window)
    enough = LONG / mosaic.grid.cell * REACH
    pairs += [(own, other) for (own, other), cells in facing.items() if other and cells > min(cut[own] / 2, enough)]
    return connected_groups(mosaic.objects + 1, *np.array(pairs, int).reshape(-1, 2).T)


def _across_edges(window: Window) -> tuple[np.ndarray, np.ndarray]:
    """For each cell of an object that is beside another file: the object, and the nearest of its class there, or 0."""
    files, found = window.cells["file"], [np.zeros((2, 0), np.int64)]
    for file in np.unique(files):
        ours = files == file
        at_edge = ours & _beside(window, ~ours) & window.in_core & (window.cells["object"] > 0)
        own, other = window.cells[at_edge], window.cells[~ours & _beside(window, ours) & (window.cells["object"] > 0)]
        here, there = (np.column_stack([cells["at"], 1000.0 * cells["label"]]) for cells in (own, other))
        nearest = KDTree(there).query(here, distance_upper_bound=2 * REACH)[1]
        found.append(np.stack([own["object"], np.append(other["object"], 0)[nearest]]))
    own, other = np.hstack(found)
    return own, other


def _beside(window: Window, rows: np.ndarray) -> np.ndarray:
    """The records within reach of those at `rows`."""
    mask = np.zeros(window.shape, bool)
    mask[tuple(axis[rows] for axis in window.index)] = True
    return ndimage.maximum_filter(mask, 2 * REACH + 1)[window.index]


def _touching(window: Window) -> list[tuple[int, ...]]:
    """Pairs that link all the objects in each connected patch of a class."""
    pairs: list[tuple[int, ...]] = []
    for rows in group_members(window.cells["label"]):
        if len(rows := rows[window.cells["object"][rows] > 0]):
            box, mask = window.covered(rows)
            x, y = (axis[rows] - ends.start for axis, ends in zip(window.index, box, strict=True))
            _, first, patch = np.unique(ndimage.label(mask)[0][x, y], return_index=True, return_inverse=True)
            objects = window.cells["object"][rows]
            pairs += map(tuple, np.unique(np.column_stack([objects, objects[first][patch]]), axis=0).tolist())
    return pairs
