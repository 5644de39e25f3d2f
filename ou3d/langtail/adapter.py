"""The adapter: a small network over superpoints, which joins their 2D features with the shape network's chances."""

import numpy as np
from scipy import sparse

from ou3d.core.vectors import normalised
from ou3d.files.layouts import GRAINS, Features, Scene
from ou3d.files.layouts.langtail import Adapter
from ou3d.langtail.superpoints import grain_shapes

BLOCK = 16384  # grains at a time


def adapt(scene: Scene, features: Features, adapter: Adapter) -> Features:
    """A feature of length 1 for each grain."""
    grain, shapes = scene.superpoints[GRAINS], grain_shapes(scene, adapter.shapes or ())
    weights, table = features.pooling(grain) @ features.weights, features.table.astype(np.float32)
    blocks = []
    for start in range(0, len(shapes), BLOCK):
        vectors = weights[start : start + BLOCK] @ table
        vectors = normalised(vectors if features.head is None else vectors @ features.head)
        blocks.append(forward(np.hstack([vectors, shapes[start : start + BLOCK]]), adapter).astype(np.float16))
    identity = sparse.eye_array(len(shapes), dtype=np.float32, format="csr")
    return Features(adapter.space, grain, identity, np.concatenate(blocks), None, features.seen, features.sample)


def forward(rows: np.ndarray, adapter: Adapter) -> np.ndarray:
    """From [rows, width of the 2D features + shapes]."""
    warm = (rows - adapter.mean) @ adapter.projection
    return normalised(warm + np.maximum(warm @ adapter.widen + adapter.bias, 0) @ adapter.narrow)
