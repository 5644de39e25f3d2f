"""Images whose pixels are numbered by region, with -1 for none."""

import numpy as np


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
