"""A triangulated terrain through points on the ground, made a block at a time.

Wide gaps, as under buildings, are propped up by a coarser terrain, and that by a coarser one, up to a single plane. So
no triangle reaches past a block's margin, and neighbouring blocks agree however large the gap between them is.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from ou3d.geometry.groups import group_cells, group_sums
from ou3d.gis.blocks import Block, Blocks
from ou3d.gis.triangles import triangulated

BLOCK, MARGIN, COARSER = 512, 48, 8  # cells
NUDGE = 1e-4  # cells: an exact lattice has no one triangulation, so blocks would disagree
RECORD = np.dtype([("at", "i8", 2), ("sums", "f8", 4)])  # of x and y in cells, z, and 1


class Terrain:
    """Add all the points, then ask for levels. The points in one cell, `side` wide in plan, count as their mean."""

    def __init__(self, folder: Path, side: float, block: int = BLOCK) -> None:
        self.side, self.blocks = side, Blocks(folder, RECORD, block)

    def add(self, xyz: np.ndarray) -> None:
        if len(xyz):
            sums = np.column_stack([xyz[:, :2] / self.side, xyz[:, 2], np.ones(len(xyz))])
            self.blocks.add(_summed(np.floor(sums[:, :2]).astype(np.int64), sums))

    def level(self, xy: np.ndarray) -> np.ndarray:
        """[N], anywhere at all; NaN if there is no ground."""
        cells, level = xy / self.side, np.full(len(xy), np.nan)
        for block, rows in self.blocks.split(np.floor(cells).astype(np.int64)) if self.blocks.filled else ():
            place = cells[rows] - np.array(block) * self.blocks.side + 0.5
            level[rows] = ndimage.map_coordinates(self._raster(block), place.T, order=1)
        return level

    def _raster(self, block: Block) -> np.ndarray:
        """The levels at the centres of a block's cells, and of one more all round."""
        if not (path := self.blocks.path(block).with_suffix(".npy")).exists():
            corner, side = np.array(block) * self.blocks.side, self.blocks.side
            ground = _means(self.blocks.read(block, MARGIN))
            props = _props(ground[:, :2] - corner, side) + corner
            xy, levels = np.vstack([ground[:, :2], props]), np.append(ground[:, 2], self._coarser(props * self.side))
            xy += NUDGE * np.sin(xy @ [[1.7, 2.9], [3.1, 1.3]])
            np.save(path, triangulated(xy - corner + 0.5, levels, side + 2))
        return np.load(path, mmap_mode="r")

    @cached_property
    def _coarser(self) -> Callable[[np.ndarray], np.ndarray]:
        pieces = (_means(self.blocks.read(block)) * (self.side, self.side, 1) for block in sorted(self.blocks.filled))
        if np.ptp(self.blocks.bounds, axis=0).max() < COARSER:
            return _plane(np.concatenate(list(pieces)), self.side)
        coarser = Terrain(self.blocks.folder, COARSER * self.side, BLOCK // COARSER)
        for xyz in pieces:
            coarser.add(xyz)
        return coarser.level


def _summed(at: np.ndarray, sums: np.ndarray) -> np.ndarray:
    group = group_cells(at)
    records = np.zeros(group.max() + 1, RECORD)
    records["at"][group], records["sums"] = at, group_sums(group, sums, len(records))
    return records


def _means(records: np.ndarray) -> np.ndarray:
    sums = (_summed(records["at"], records["sums"]) if len(records) else records)["sums"]
    return sums[:, :3] / sums[:, 3:]


def _props(ground: np.ndarray, side: int) -> np.ndarray:
    """The centres [N, 2] of the coarse cells, in a block and its margin, that have no ground in or beside them."""
    near = np.zeros(((side + 2 * MARGIN) // COARSER + 1,) * 2, bool)
    near[tuple(((ground + MARGIN) // COARSER).astype(int).T)] = True
    return (np.argwhere(~ndimage.maximum_filter(near, 3)) + 0.5) * COARSER - MARGIN


def _plane(xyz: np.ndarray, side: float) -> Callable[[np.ndarray], np.ndarray]:
    """Level in any direction that the points hardly spread in."""
    centre = xyz.mean(axis=0)
    spread = (xyz - centre).T @ (xyz - centre)
    slope = np.linalg.solve(spread[:2, :2] + np.eye(2) * (side / 4) ** 2, spread[:2, 2])
    return lambda xy: centre[2] + (xy - centre[:2]) @ slope
