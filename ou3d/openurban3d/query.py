"""Features against text (III-F)."""

import numpy as np

from ou3d.evidence.question import BATCH
from ou3d.files.layouts import Features


def similarities(features: Features, vectors: np.ndarray) -> np.ndarray:
    """The dot products [units, vectors] of eq. 18."""
    return features.weights @ features.row_products(vectors)


def confidence(features: Features, vectors: np.ndarray) -> np.ndarray:
    """Each unit's greatest similarity, by which the ensemble of Table VI chooses."""
    batches = range(0, len(vectors), BATCH)
    return np.max([similarities(features, vectors[i : i + BATCH]).max(axis=1) for i in batches], axis=0)
