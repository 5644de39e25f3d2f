"""What examples are compared by. Each aspect means the same in every scene, so that a lesson can travel."""

import numpy as np

from ou3d.core.fingerprint import fingerprint
from ou3d.core.vectors import normalised
from ou3d.files.layouts import GRAINS, Features, Scene
from ou3d.geometry.groups import group_mean
from ou3d.settings.shapes import shipped_weights

NARROW = 64  # random directions, which keep the angles between wide feature vectors

Aspects = dict[str, np.ndarray]


def aspects_of(scene: Scene, features: Features) -> Aspects:
    """Float32 [grains, width] for each aspect that the scene has."""
    grain, zoom = scene.superpoints[GRAINS], scene.survey.profile.zoom
    aspects = {
        "height": np.arcsinh(3 * zoom * scene.trait("height")),
        "top": np.arcsinh(zoom * scene.trait("top")),
        "slope": scene.trait("slope") / 45,
    }
    if features.show_more_than_shape(scene):
        aspects["appearance"] = 1.4 * normalised(features.pooling(grain) @ features.weights @ _narrowed(features))
    if scene.shapes:
        aspects["shape"] = np.stack(list(scene.shapes.values()), axis=1) / np.float32(255)
    if not scene.painted:
        red, green, blue = group_mean(grain, scene.rgb).T
        aspects["lightness"] = np.sqrt((red + green + blue) / 3) / 4
        aspects["hue"] = (np.stack([red - green, green - blue]) / (1.5 * np.sqrt(red + green + blue + 30))).T
    for name, values, step in ("intensity", scene.intensity, 80), ("echo", scene.echo, 128):
        if values is not None:
            aspects[name] = group_mean(grain, values) / step
    if scene.votes is not None:
        aspects["radius"] = group_mean(grain, scene.votes[:, 2]) / 40
    return {name: np.nan_to_num(values).reshape(len(values), -1) for name, values in aspects.items()}


def _narrowed(features: Features) -> np.ndarray:
    width = (features.table if features.head is None else features.head).shape[1]
    directions = np.random.RandomState(0).normal(size=(NARROW, width))  # a stream that never changes
    return features.row_products(directions.astype(np.float32))


def aspects_version(scene_kind: str) -> str:
    """What shapes mean changes with the network."""
    return fingerprint(shipped_weights(scene_kind))
