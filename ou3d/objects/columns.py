"""Labelled voxels pooled in plan: few enough to hold for a whole survey, and all that objects are found from."""

from dataclasses import dataclass

import numpy as np

from ou3d.files.layouts import Survey
from ou3d.geometry.groups import group_cells, group_sums
from ou3d.settings.shapes import VOTE_STEPS, network_voxel


def column_side(survey: Survey) -> float:
    """Metres: one of the shape network's voxels, and no less than it takes to hold a point or two."""
    return max(network_voxel(survey.voxel * survey.profile.zoom) / survey.profile.zoom, 1.25 * survey.voxel)


@dataclass(frozen=True)
class Columns:
    """What of one label lies over one cell. They are in order of label and cell, and lengths are counted in cells."""

    keys: np.ndarray  # int32 [N, 3]: the label and the cell
    # Counts of voxels, of those on the terrain and of those that vote; then the sums of the votes' ways and radii.
    sums: np.ndarray  # float32 [N, 6]

    @classmethod
    def of(cls, survey: Survey, xyz: np.ndarray, label: np.ndarray, votes: np.ndarray) -> tuple[Columns, np.ndarray]:
        """The columns of some voxels, and that of each."""
        side, zoom = column_side(survey), survey.profile.zoom
        cells, within = np.divmod(xyz[:, :2] / side, 1)
        lengths = votes * np.float32(network_voxel(survey.voxel * zoom) / zoom / VOTE_STEPS / side)
        lengths[:, :2] += within
        voting = votes[:, 2:] > 0
        sums = np.hstack([np.ones_like(voting), votes[:, 2:] < 0, voting, lengths * voting], dtype=np.float32)
        return cls.pooled(np.column_stack([label, cells]).astype(np.int32), sums)

    @classmethod
    def pooled(cls, keys: np.ndarray, sums: np.ndarray) -> tuple[Columns, np.ndarray]:
        column = group_cells(keys)
        distinct = np.empty((column.max() + 1, 3), np.int32)
        distinct[column] = keys
        return cls(distinct, group_sums(column, sums, len(distinct))), column

    def touching(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of one label that share a side or a corner, once."""
        label, x, y = (self.keys - self.keys.min(0)).T.astype(np.int64)
        row = y.max() + 2
        key, pairs = (label * (x.max() + 2) + x) * row + y, []
        for step in (1, row - 1, row, row + 1):
            other = np.searchsorted(key, key + step).clip(max=len(key) - 1)
            found = np.flatnonzero(key[other] == key + step)
            pairs.append(np.stack([found, other[found]], dtype=np.int32))
        first, second = np.concatenate(pairs, 1)
        return first, second
