"""A site reduced to cells and kept on disk in blocks, so that neither its size nor its division into files shows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from ou3d.core.progress import track
from ou3d.files.clouds import Labels
from ou3d.files.clouds.unusable import nothing_usable
from ou3d.geometry.groups import group_cells, group_max
from ou3d.geometry.points import Points
from ou3d.gis.blocks import Blocks
from ou3d.gis.grid import Grid, on_a_map
from ou3d.gis.inputs import Inputs, ObjectFinder
from ou3d.gis.terrain import Terrain

BLOCK = 1024  # cells on a side
WIDEST_GAP = 5  # cells: narrower gaps in the points are the scan's, and wider ones the scene's
FINEST_TERRAIN, TERRAIN_OF_OBJECTS = 0.25, 1.0  # metres
# Like points in one cell; a cell that several chunks reach has a record from each. Elevations are metres.
KEYS = [("at", "i8", 2), ("label", "u2"), ("code", "u1"), ("file", "u4"), ("object", "i8")]
RECORD = np.dtype([*KEYS, ("points", "u4"), ("score", "f4"), ("top", "f4"), ("low", "f4")])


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

    @cached_property
    def core_mask(self) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        mask[self.core] = True
        return mask

    @cached_property
    def in_core(self) -> np.ndarray:
        return self.core_mask[self.index]

    @cached_property
    def surveyed(self) -> np.ndarray:
        """The cells with points, and the gaps that lie between points in their row or column, such as canals."""
        covered = self._gaps[0]
        ends = (np.flip(np.maximum.accumulate(np.flip(covered, axis), axis), axis) for axis in (0, 1))
        x, y = (np.maximum.accumulate(covered, axis) & later for axis, later in enumerate(ends))
        return x | y

    def covered(self, rows: np.ndarray) -> tuple[tuple[slice, ...], np.ndarray]:
        """A box around some records, and the cells in it that they fill, with the scan's gaps closed."""
        box = tuple(slice(max(at[rows].min() - WIDEST_GAP, 0), at[rows].max() + WIDEST_GAP + 1) for at in self.index)
        (covered, nearest), own = self._gaps, np.ravel_multi_index(tuple(at[rows] for at in self.index), self.shape)
        mask = covered[box] & np.isin(np.ravel_multi_index(tuple(at[box] for at in nearest), self.shape), own)
        return box, closed(mask, 2)  # a cell where a pulse went through a crown is still part of the tree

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
    """With `objects_of`, it keeps the wanted objects apart, numbered from 1 through all the files.

    `terrain` has the points that are labelled as ground, in cells and metres.
    """

    def __init__(
        self, inputs: Inputs, folder: Path, objects_of: ObjectFinder | None = None, block: int = BLOCK
    ) -> None:
        self.folder, self.blocks, self.files = folder, Blocks(folder, RECORD, block), len(inputs.files)
        self._numbers: dict[tuple[int, int], int] = {}
        self.terrain_is_whole = False
        on_ground, grid = inputs.are("ground", "water"), None
        for file, cloud, labels in inputs.chunks(objects_of):
            if not cloud.usable.any():
                continue
            cloud = on_a_map(cloud)
            if grid is None:
                self.grid = grid = Grid.of(cloud, inputs)
                self.terrain = Terrain(
                    folder, max((TERRAIN_OF_OBJECTS if objects_of else FINEST_TERRAIN) / grid.cell, 1)
                )
            points = Points.of(cloud, grid.to_metres(cloud.xyz))
            if (kept := points.usable).any():
                xyz, labels = np.column_stack([cloud.xyz[kept, :2] / grid.step, points.xyz[kept, 2]]), labels[kept]
                ids = labels.object if objects_of and labels.object is not None else np.zeros(len(xyz), int)
                self._add(xyz, labels, file, ids * (inputs.only(labels.label) > 0))
                self.terrain.add(xyz[on_ground[labels.label]])
        if not self.blocks.filled:
            raise nothing_usable(inputs.largest, Counter())

    @property
    def objects(self) -> int:
        return len(self._numbers)

    def windows(self, margin: int, whole: bool = False) -> Iterator[Window]:
        """`whole` cuts them down only to the site."""
        side, bounds = self.blocks.side, self.blocks.bounds
        for block in track(sorted(self.blocks.filled), "blocks", len(self.blocks.filled)):
            low, cells = np.array(block) * side, self.blocks.read(block, margin)
            corner, end = cells["at"].min(0), cells["at"].max(0) + 1
            if whole:
                corner, end = np.maximum(low - margin, bounds[0]), np.minimum(low + side + margin, bounds[1] + 1)
            core = tuple(map(slice, np.maximum(low - corner, 0), np.minimum(low + side, end) - corner, strict=True))
            yield Window(cells, corner, tuple((end - corner).tolist()), core)

    def _add(self, xyz: np.ndarray, labels: Labels, file: int, ids: np.ndarray) -> None:
        at, z, numbers = np.floor(xyz[:, :2] + 1e-6).astype(np.int64), xyz[:, 2], self._numbers
        distinct, which = np.unique(ids, return_inverse=True)
        objects = np.array([each and numbers.setdefault((file, each), len(numbers) + 1) for each in distinct.tolist()])
        code = np.zeros(len(at), int) if labels.codes is None else labels.codes.clip(0, 255)
        group = group_cells(np.column_stack([at, labels.label, code, which]))
        cells = np.zeros(group.max() + 1, RECORD)
        for (name, *_), values in zip(KEYS, (at, labels.label, code, file, objects[which]), strict=True):
            cells[name][group] = values
        cells["points"], cells["score"] = np.bincount(group), np.bincount(group, labels.score)
        cells["top"], cells["low"] = group_max(group, z), -group_max(group, -z)
        self.blocks.add(cells)
