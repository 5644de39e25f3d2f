"""The correction that samples call for."""

import numpy as np
from scipy.spatial.distance import cdist

from ou3d.core.vectors import softmax
from ou3d.evidence.aspects import Aspects
from ou3d.files.layouts.lessons import Samples


def corrected(log_odds: np.ndarray, aspects: Aspects, samples: Samples) -> np.ndarray:
    names = aspects.keys() & samples.aspects.keys()
    likeness = np.exp(-sum(cdist(aspects[name], samples.aspects[name], "sqeuclidean") for name in names) / 2)
    wrong = np.eye(log_odds.shape[1])[samples.label] - softmax(samples.log_odds)
    return (np.log(softmax(log_odds) + 1e-3) + 8 * likeness @ wrong).astype(np.float32)
