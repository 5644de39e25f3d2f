"""Images whose pixels are numbered by region, with -1 for none."""

import numpy as np

from ou3d.files.layouts import View

HALF_TRUSTED = 0.2  # patches: a region of this size counts half, as its feature is mostly its surroundings'


def region_weights(view: View, patches: np.ndarray) -> np.ndarray:
    """How far to trust the features of regions of these sizes."""
    return (view.camera.weight * patches / (patches + HALF_TRUSTED)).astype(np.float32)


def smallest_on_top(masks: np.ndarray) -> np.ndarray:
    """One of the bool `masks` [M, H, W] for each pixel. The smallest wins, or a car park would hide its cars."""
    region = np.full(masks.shape[1:], -1, np.int32)
    for number in np.argsort(-masks.sum(axis=(1, 2)), kind="stable"):
        region[masks[number]] = number
    return region


def renumber(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels renumbered from 0 with -1 kept, and the old label of each new one."""
    present = np.flatnonzero(np.bincount(labels.ravel() + 1)[1:]).astype(np.int32)
    number = np.full(labels.max() + 2, -1, np.int32)
    number[present] = np.arange(len(present))
    return number[labels], present
