"""The global branch (App. C): patterns over all superpoints, from the low end of their graph's spectrum."""

import warnings

import numpy as np
from scipy import linalg

from ou3d.geometry.groups import group_mean

EIGENVECTORS = 128  # at least; k-means lumps the later ones together, as they carry almost none of the features
PASSES = 4
BLOCK = 1024


def global_patterns(features: np.ndarray, groups: int, random: np.random.Generator) -> np.ndarray:
    """Eq. 14: V [superpoints, at most `groups`], from normalised `features` [superpoints, width]."""
    basis = fourier_basis(features, max(EIGENVECTORS, 2 * groups))
    responses = basis.T @ features  # eq. 13
    return group_mean(kmeans(responses, min(groups, len(responses)), random), basis.T).T


def fourier_basis(features: np.ndarray, count: int) -> np.ndarray:
    """Eq. 12: the Laplacian's first `count` eigenvectors after the trivial one, by subspace iteration."""
    graph, width = Graph(features), min(2 * count, len(features) - 1)
    # A fixed start, as the result is the graph's own and should not depend on a seed.
    image = graph.spread(np.random.default_rng(0).standard_normal((len(features), width)))
    for _ in range(PASSES - 1):
        basis = linalg.qr(image, mode="economic", overwrite_a=True, check_finite=False)[0]
        image = graph.spread(basis)
    rotation = np.linalg.eigh(basis.T @ image)[1][:, ::-1][:, :count]
    return with_fixed_signs(np.linalg.qr(image @ rotation)[0])  # the last product is a free pass


def with_fixed_signs(vectors: np.ndarray) -> np.ndarray:
    """Each column with its longer tail on the positive side. Eq. 14 averages them, so their signs matter."""
    return vectors * np.where((vectors * vectors * vectors).sum(0) < 0, -1, 1)


class Graph:
    """Eq. 11: a = exp(-distance / width) between every two superpoints.

    All weights are within 1 % of 1, so a - 1 is kept, which float32 holds well; and only above the diagonal.
    """

    def __init__(self, features: np.ndarray) -> None:
        count, width = features.shape
        centred = (features - features.mean(0)).astype(np.float32)
        square = np.einsum("ij,ij->i", centred, centred)
        left = np.column_stack([-2 * centred, square, np.ones_like(square)]) / np.float32(width**2)
        right = np.column_stack([centred, np.ones_like(square), square])
        self.strips = {start: left[start : start + BLOCK] @ right[start:].T for start in range(0, count, BLOCK)}
        for strip in self.strips.values():
            np.fill_diagonal(strip, 0)
            for row in strip:  # short enough to stay in the cache
                np.expm1(-np.sqrt(np.abs(row)), out=row)
        degree = count + self._excess(np.ones((count, 1)))
        self.scale, self.trivial = degree**-0.5, np.sqrt(degree / degree.sum())

    def spread(self, vectors: np.ndarray) -> np.ndarray:
        """(I - L) @ vectors, with the trivial eigenvector taken out before and after."""
        scaled = self.scale * (vectors - self.trivial * (self.trivial.T @ vectors))
        image = self.scale * (scaled.sum(0) + self._excess(scaled))
        return image - self.trivial * (self.trivial.T @ image)

    def _excess(self, vectors: np.ndarray) -> np.ndarray:
        """(A - 1) @ vectors."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        product = np.zeros_like(vectors)
        for start, strip in self.strips.items():
            end = start + len(strip)
            product[start:end] += strip @ vectors[start:]
            product[end:] += strip[:, len(strip) :].T @ vectors[start:end]
        return product.astype(np.float64)


def kmeans(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The cluster of each point, numbered without gaps, from the tightest of a few runs."""
    from sklearn.cluster import KMeans  # which takes a second
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct points than clusters
        clusters = KMeans(count, n_init=5, max_iter=50, random_state=random.integers(2**32)).fit_predict(points)
    return np.unique(clusters, return_inverse=True)[1]
