"""Features from a student alone (III-E): no rendering, and one block of the scene at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse

from ou3d.core.progress import track
from ou3d.files.layouts import Features, Scene
from ou3d.geometry.groups import group_cells, group_members
from ou3d.training.student import Student, point_inputs

BLOCK, MARGIN = 256, 32  # in the network's voxels


def embed(scene: Scene, student: Student) -> Features:
    """Features of length 1, one for each of the network's voxels, in their narrow form."""
    student.network.eval()
    unit_of_voxel, tables, count = np.empty(len(scene.xyz), np.int32), [], 0
    for own, around in _blocks(scene.xyz, student.voxel):
        voxels = np.concatenate([own, around])
        with torch.no_grad():
            narrow, rows = student([scene.xyz[voxels]], [point_inputs(scene, voxels, student.inputs)])
            kept, local = rows[: len(own)].unique(return_inverse=True)
            table, head = student.factors(narrow[kept])
        unit_of_voxel[own] = count + local.cpu().numpy()
        tables.append(table.half().cpu().numpy())
        count += len(table)
    weights, everywhere = sparse.eye_array(count, dtype=np.float32, format="csr"), np.ones(len(scene.xyz), bool)
    joined, wide = np.concatenate(tables), head.detach().cpu().numpy()
    return Features(student.space, unit_of_voxel, weights, joined, wide, everywhere, everywhere)


def _blocks(xyz: np.ndarray, voxel: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The points of each block, and those in its margin."""
    cells = np.floor(xyz[:, :2].astype(np.float64) / voxel).astype(np.int64)
    blocks = {tuple(cells[own[0]] // BLOCK): own for own in group_members(group_cells(cells // BLOCK))}
    for (x, y), own in track(blocks.items(), "blocks", len(blocks)):
        beside = [blocks.get((x + i, y + j), own[:0]) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        around = np.concatenate(beside)
        offset = cells[around] - (x * BLOCK, y * BLOCK)
        yield own, around[((offset >= -MARGIN) & (offset < BLOCK + MARGIN)).all(axis=1)]
