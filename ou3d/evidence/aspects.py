"""What examples are compared by. Each aspect means the same in every scene, so that a lesson can travel."""

import numpy as np

from ou3d.files.layouts import Features, Scene
from ou3d.geometry.groups import group_mean

NARROW = 64  # random directions, which keep the distances between wide feature vectors
Aspects = dict[str, np.ndarray]


def aspects_of(scene: Scene, features: Features) -> Aspects:
    """Float32 [grains, width] for each aspect that the scene has."""
    grain, zoom = scene.superpoints[0], scene.survey.profile.zoom
    directions = (
        np.random.default_rng(0)
        .normal(size=(NARROW, (features.table if features.head is None else features.head).shape[1]))
        .astype(np.float32)
    )
    aspects = {
        "appearance": features.pooling(grain) @ (features.weights @ features.row_products(directions)) / 4,
        "height": np.arcsinh(zoom * scene.trait("height"))[:, None],
    }
    if not scene.painted:
        aspects["colour"] = group_mean(grain, scene.rgb) / 40
    return aspects


def aspects_version(scene_kind: str) -> str:
    return "1"
