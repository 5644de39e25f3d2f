"""Plain k-means: it groups the global patterns, and is the baseline that discovery is measured against."""

import warnings

import numpy as np


def kmeans(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The cluster of each point, numbered without gaps, from the tightest of a few runs."""
    from sklearn.cluster import KMeans  # which takes a second
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct points than clusters
        clusters = KMeans(count, n_init=5, max_iter=50, random_state=random.integers(2**32)).fit_predict(points)
    return np.unique(clusters, return_inverse=True)[1]
