"""The objects of a labelled file. `--objects` and `export` both ask here, and so agree."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ou3d.core.threads import import_ahead
from ou3d.files.layouts.tiles import Tile
from ou3d.geometry.groups import group_cells
from ou3d.geometry.voxels import voxelise
from ou3d.objects.columns import Columns
from ou3d.objects.pictured import usual_cells
from ou3d.objects.separate import separate
from ou3d.pipeline.tiling.census import take_census
from ou3d.pipeline.tiling.cut import tiles_of
from ou3d.pipeline.tiling.sites import Site
from ou3d.scenes import points_of_tile
from ou3d.settings import Reading


def objects_of(
    path: Path, reading: Reading, label: np.ndarray, names: Sequence[str], scene_kind: str = "auto"
) -> np.ndarray:
    """Uint32 for each point: its object, from 1. A tile at a time is recognised, and then all are separated at once."""
    objects, found, count = np.zeros(len(label), np.uint32), [], 0
    if not label.any():
        return objects
    import_ahead("torch")
    site = Site((path,), reading)
    census = take_census(site, scene_kind, quiet=True)
    with TemporaryDirectory(prefix="ou3d-") as scratch:
        for tile in tiles_of(site, census.survey, census.tile_size(None), 0, {0}, Path(scratch, "spill")):
            index = tile.origins.index
            if len(own := np.flatnonzero((index >= 0) & (label[index] > 0))):
                columns, column = _columns(tile, own, label[index[own]])
                objects[index[own]], count = count + 1 + column, count + len(columns.keys)
                found.append(columns)
    if not found:
        return objects
    whole, column = Columns.pooled(np.vstack([each.keys for each in found]), np.vstack([each.sums for each in found]))
    usual = [0, *(usual_cells(name, census.survey) for name in names)]
    return np.pad(separate(whole, usual)[column], (1, 0))[objects]


def _columns(tile: Tile, own: np.ndarray, label: np.ndarray) -> tuple[Columns, np.ndarray]:
    """Those of the tile's points at `own`, and the column of each."""
    from ou3d.geometry.recognise import recognise

    voxels, voxel_of_point = voxelise(points_of_tile(tile), tile.survey)
    votes = recognise(voxels.zoomed(tile.survey.profile.zoom), tile.survey.kind).votes
    pair = group_cells(np.column_stack([voxel_of_point[own], label]))  # an edit may have divided a voxel
    point = np.unique(pair, return_index=True)[1]
    voxel = voxel_of_point[own[point]]
    columns, column = Columns.of(tile.survey, voxels.xyz[voxel], label[point], votes[voxel])
    return columns, column[pair]
