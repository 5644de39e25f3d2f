"""What is clustered: a part's mean feature, and a few cues from its geometry. What is labelled is a grain."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit

from ou3d.core.vectors import normalised
from ou3d.files.layouts import GRAINS, PARTS, Features, Scene
from ou3d.geometry.groups import group_mean
from ou3d.scenes import with_shapes
from ou3d.settings.langtail import MOST_SUPERPOINTS

CUES = 5


def describe(scene: Scene, features: Features) -> np.ndarray:
    """Float32 [parts, width + CUES]: the normalised feature of each part, then its cues."""
    part = scene.superpoints[PARTS]
    cues = group_mean(part, grain_cues(scene)[scene.superpoints[GRAINS]])
    return np.hstack([normalised(mean_features(part, features)), cues])


def mean_features(group_of_voxel: np.ndarray, features: Features) -> np.ndarray:
    """The mean feature [groups, width] over each group of voxels."""
    narrow = features.pooling(group_of_voxel) @ features.weights @ features.table.astype(np.float32)
    return narrow if features.head is None else narrow @ features.head


def grain_cues(scene: Scene) -> np.ndarray:
    """Float32 [grains, CUES]: off the ground, height, foliage, roof and deck. Indoors the last three mean nothing."""
    height, deck = scene.trait("height"), np.nan_to_num(scene.trait("deck"))  # release 0.1 left some undecided
    outdoors = np.stack([scene.trait("foliage"), scene.trait("roof"), 1.5 * deck], axis=1)
    outdoors *= scene.survey.profile.outdoors
    return np.column_stack([1.5 * expit((height - 0.25) / 0.05), np.log1p(height.clip(0)) / 4, outdoors])


def grain_shapes(scene: Scene, names: Sequence[str]) -> np.ndarray:
    """Float32 [grains, names]: the square root of each shape's chance; 0 if its network has no such shape."""
    scene = with_shapes(scene) if names else scene
    roots = np.zeros((scene.contacts.shape[0], len(names)), np.float32)
    for column, name in zip(roots.T, names, strict=True):
        column[:] = (scene.shapes or {}).get(name, 0)
    return roots / 255


def sample_superpoints(per_scene: Iterable[np.ndarray], seed: int, most: int = MOST_SUPERPOINTS) -> np.ndarray:
    """A uniform sample of the rows of any number of arrays, with never much more than two samples in memory."""
    random = np.random.default_rng(seed)
    held: list[tuple[np.ndarray, np.ndarray]] = []

    def luckiest() -> tuple[np.ndarray, np.ndarray]:
        lots, rows = map(np.concatenate, zip(*held, strict=True))
        kept = np.sort(np.argsort(lots)[:most])
        return lots[kept], rows[kept]

    for rows in per_scene:
        held.append((random.random(len(rows)), rows))
        if sum(len(lots) for lots, _ in held) > 2 * most:
            held = [luckiest()]
    return luckiest()[1]
