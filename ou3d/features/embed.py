"""Features from a student alone (III-E): no rendering, and one block of the scene at a time."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse

from ou3d.core.progress import track
from ou3d.files.layouts import Features, Scene
from ou3d.geometry.groups import blocks
from ou3d.training.student import Student, point_inputs

BLOCK, MARGIN = 256, 32  # in the network's voxels


def embed(scene: Scene, student: Student, inputs_of: Callable[[np.ndarray], np.ndarray] | None = None) -> Features:
    """Features of length 1, one for each of the network's voxels, in their narrow form.

    A caller that already has the scene's `point_inputs` may give them.
    """
    student.network.eval()
    unit_of_voxel, tables, count = np.empty(len(scene.xyz), np.int32), [], 0
    inputs_of = inputs_of or point_inputs(scene, student.inputs)
    squares = blocks(np.floor(scene.xyz[:, :2].astype(np.float64) / student.voxel).astype(np.int64), BLOCK, MARGIN)
    for own, around in track(squares, "blocks", len(squares)):
        voxels = np.concatenate([own, around])
        with torch.no_grad():
            narrow, rows = student([scene.xyz[voxels]], [inputs_of(voxels)])
            kept, local = rows[: len(own)].unique(return_inverse=True)
            table, head = student.factors(narrow[kept])
        unit_of_voxel[own] = count + local.cpu().numpy()
        tables.append(table.half().cpu().numpy())
        count += len(table)
    weights, everywhere = sparse.eye_array(count, dtype=np.float32, format="csr"), np.ones(len(scene.xyz), bool)
    joined, wide = np.concatenate(tables), head.detach().cpu().numpy()
    return Features(student.space, unit_of_voxel, weights, joined, wide, everywhere, everywhere)
