"""2D and 3D features together (III-F)."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError
from ou3d.features.embed import embed
from ou3d.files.layouts import PARTS, Features, Scene
from ou3d.files.stage import Stage
from ou3d.geometry.groups import group_any, group_cells
from ou3d.openurban3d.query import confidence
from ou3d.settings import Computing
from ou3d.settings.training import Blending
from ou3d.training.student import Student


class Hybrid:
    def __init__(self, blending: Blending, computing: Computing = Computing()) -> None:
        assert blending.network, "there is nothing to blend without one"
        self.blending, self.student = blending, Student.read(blending.network, pick_device(computing.device))
        self.link = Stage(blending.network).link

    def __call__(self, scene: Scene, features: Features, text_vectors: np.ndarray) -> Features:
        self.student.space.require(features.space)
        if features.head is not None:
            raise UserError("these features come from a network already; leave out --network")
        return blend(scene, features, embed(scene, self.student), self.blending, text_vectors)


def blend(scene: Scene, from_2d: Features, from_3d: Features, blending: Blending, text_vectors: np.ndarray) -> Features:
    """Eq. 17 on features of length 1, or the ensemble of Table VI. What no view saw gets the 3D feature alone.

    The student's narrow vectors become weights on the rows of its head, so that the sum stays factored.
    """
    assert from_2d.head is None and from_3d.head is not None, "only the student's features have a head"
    from_2d, seen = _of_length_one(from_2d), from_2d.seen
    if blending.with_priors:
        # Priors judge whole superpoints, and one that is partly seen has a 2D feature of its own.
        part = scene.superpoints[PARTS]
        seen = group_any(part, seen)[part]
    unit_of_voxel = group_cells(np.stack([from_3d.unit_of_voxel, np.where(seen, from_2d.unit_of_voxel, -1)], 1))
    voxel = np.unique(unit_of_voxel, return_index=True)[1]
    in_2d, in_3d = from_2d.unit_of_voxel[voxel], from_3d.unit_of_voxel[voxel]
    share = np.full(len(voxel), blending.share, np.float32)
    if blending.rule == "ensemble":
        share[:] = confidence(from_3d, text_vectors)[in_3d] > confidence(from_2d, text_vectors)[in_2d]
    share[~seen[voxel]] = 1
    kept = sparse.diags_array(1 - share).tocsr() @ from_2d.weights[in_2d]
    weights = sparse.hstack([kept, sparse.csr_array(share[:, None] * from_3d.table[in_3d])], "csr")
    table = np.vstack([from_2d.table, from_3d.head])
    return replace(from_2d, unit_of_voxel=unit_of_voxel, weights=weights, table=table, overview=None)


def _of_length_one(features: Features) -> Features:
    units = np.arange(features.weights.shape[0])
    blocks = np.split(units, units[4096::4096])
    length = np.concatenate([np.linalg.norm(features.vectors(block), axis=1) for block in blocks])
    return replace(features, weights=sparse.diags_array(1 / np.maximum(length, 1e-12)).tocsr() @ features.weights)
