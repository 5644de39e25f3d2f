"""Plain k-means: it groups the global patterns, and is the baseline that discovery is measured against."""

import numpy as np
from scipy import sparse

RESTARTS, ITERATIONS = 5, 50


def kmeans(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The cluster of each point, numbered without gaps, from the tightest of a few runs."""
    runs = [_lloyd(points, _seeds(points, count, random)) for _ in range(RESTARTS)]
    return np.unique(min(runs, key=lambda run: run[0])[1], return_inverse=True)[1]


def group_sums(group: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Sums [count, width] of wide `vectors`, in one pass over them."""
    ones = np.ones(len(group), vectors.dtype)
    return sparse.csr_array((ones, (group, np.arange(len(group)))), (count, len(group))) @ vectors


def _seeds(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """k-means++ (Arthur and Vassilvitskii 2007)."""
    square = np.einsum("ij,ij->i", points, points)
    chosen, distance = [int(random.integers(len(points)))], np.full(len(points), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, (square + square[chosen[-1]] - 2 * (points @ points[chosen[-1]])).clip(1e-30))
        chosen.append(random.choice(len(points), p=distance / distance.sum()))
    return points[chosen]


def _lloyd(points: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    """The squared error, less a constant, and the cluster of each point."""
    cluster = np.full(len(points), -1)
    for _ in range(ITERATIONS):
        distances = np.einsum("ij,ij->i", centres, centres) - 2 * (points @ centres.T)
        before, cluster = cluster, distances.argmin(axis=1)
        if (before == cluster).all():
            break
        size = np.bincount(cluster, minlength=len(centres))
        centres[size > 0] = group_sums(cluster, points, len(centres))[size > 0] / size[size > 0, None]
    return float(distances.min(axis=1).sum(dtype=np.float64)), cluster
