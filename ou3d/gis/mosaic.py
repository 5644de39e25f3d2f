"""A site reduced to cells and kept on disk in blocks, so that neither its size nor its division into files shows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from ou3d.core.progress import track
from ou3d.files.clouds.unusable import nothing_usable
from ou3d.geometry.groups import group_cells, group_max, group_members
from ou3d.geometry.points import Points
from ou3d.gis.grid import Grid, on_a_map
from ou3d.gis.inputs import Inputs

BLOCK = 1024  # cells on a side
WIDEST_GAP = 5  # cells: narrower gaps in the points are the scan's, and wider ones the scene's
# One class in one cell; a cell that several chunks reach has a record from each. Elevations are metres.
RECORD = np.dtype([("at", "i8", 2), ("label", "u2"), ("points", "u4"), ("score", "f4"), ("top", "f4"), ("low", "f4")])


@dataclass(frozen=True)
class Window:
    """A block and a margin, cut down to where there are points. Its rasters are indexed [x, y]."""

    cells: np.ndarray  # RECORD [N]
    corner: np.ndarray  # [2], cells from the origin
    shape: tuple[int, int]
    core: tuple[slice, ...]  # the block itself

    @cached_property
    def index(self) -> tuple[np.ndarray, ...]:
        return tuple((self.cells["at"] - self.corner).T)

    def filled(self, raster: np.ndarray, blank: float) -> np.ndarray:
        """With each narrow gap between the points given the value of the nearest cell that has any."""
        covered, nearest = self._gaps
        return np.where(covered, raster[nearest], blank).astype(raster.dtype)

    @cached_property
    def _gaps(self) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        occupied = np.zeros(self.shape, bool)
        occupied[self.index] = True
        nearest = ndimage.distance_transform_edt(~occupied, return_distances=False, return_indices=True)
        return closed(occupied, WIDEST_GAP), tuple(nearest)


def closed(mask: np.ndarray, width: int) -> np.ndarray:
    return ndimage.grey_closing(np.pad(mask, width), width)[width:-width, width:-width]


class Mosaic:
    def __init__(self, inputs: Inputs, folder: Path, block: int = BLOCK) -> None:
        self.folder, self.block, grid = folder, block, None
        self.blocks: set[tuple[int, ...]] = set()
        self.bounds = np.zeros((0, 2), np.int64)  # the lowest cell and the highest
        for cloud, labels in inputs.chunks():
            if cloud.usable.any():
                cloud = on_a_map(cloud)
                self.grid = grid = grid or Grid.of(cloud, inputs)
                points = Points.of(cloud, grid.to_metres(cloud.xyz))
                if (kept := points.usable).any():
                    at = np.floor(cloud.xyz[kept, :2] / grid.step + 1e-6).astype(np.int64)
                    self._add(at, points.xyz[kept, 2], labels.label[kept], labels.score[kept])
        if not self.blocks:
            raise nothing_usable(inputs.largest, Counter())

    def windows(self, margin: int) -> Iterator[Window]:
        for block in track(sorted(self.blocks), "blocks", len(self.blocks)):
            low = np.array(block) * self.block
            around = sorted(self.blocks & {(block[0] + i - 1, block[1] + j - 1) for i, j in np.ndindex(3, 3)})
            cells = np.concatenate(
                [_within(self.read(each), low - margin, low + self.block + margin) for each in around]
            )
            corner, end = cells["at"].min(0), cells["at"].max(0) + 1
            core = tuple(map(slice, np.maximum(low - corner, 0), np.minimum(low + self.block, end) - corner))
            yield Window(cells, corner, tuple((end - corner).tolist()), core)

    def read(self, block: tuple[int, ...]) -> np.ndarray:
        return np.fromfile(self._path(block), RECORD)

    def _add(self, at: np.ndarray, z: np.ndarray, label: np.ndarray, score: np.ndarray) -> None:
        group = group_cells(np.column_stack([at, label]))
        cells = np.zeros(group.max() + 1, RECORD)
        cells["at"][group], cells["label"][group] = at, label
        cells["points"], cells["score"] = np.bincount(group), np.bincount(group, score)
        cells["top"], cells["low"] = group_max(group, z), -group_max(group, -z)
        self.bounds = np.vstack([self.bounds, at.min(0), at.max(0)])
        self.bounds = np.stack([self.bounds.min(0), self.bounds.max(0)])
        blocks = cells["at"] // self.block
        for members in group_members(group_cells(blocks)):
            self.blocks.add(block := tuple(blocks[members[0]].tolist()))
            with self._path(block).open("ab") as file:
                file.write(cells[members].tobytes())

    def _path(self, block: tuple[int, ...]) -> Path:
        return self.folder / "{}_{}".format(*block)


def _within(cells: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return cells[((cells["at"] >= low) & (cells["at"] < high)).all(axis=1)]
