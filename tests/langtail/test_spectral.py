import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ou3d.core.vectors import normalised
from ou3d.langtail import spectral
from ou3d.langtail.spectral import fourier_basis, global_patterns, kmeans, with_fixed_signs


@pytest.fixture(scope="module")
def features():
    random = np.random.default_rng(0)
    centres = random.normal(size=(12, 384))[random.zipf(1.6, 600) % 12]
    detail = (random.normal(size=(600, 100)) / np.arange(2, 102)) @ random.normal(size=(100, 384))
    return normalised(centres + detail).astype(np.float32)


def dense_basis(features):
    weights = np.exp(-cdist(features, features) / features.shape[1])
    degree = weights.sum(1)
    return np.linalg.eigh(np.eye(len(features)) - weights / np.sqrt(np.outer(degree, degree)))[1][:, 1:]


def test_the_basis_is_the_dense_one(features, monkeypatch):
    monkeypatch.setattr(spectral, "BLOCK", 128)
    basis, dense = fourier_basis(features, 40), with_fixed_signs(dense_basis(features)[:, :40])
    assert np.square(basis.T @ dense).sum() / 40 > 0.995
    np.testing.assert_allclose(basis[:, :10], dense[:, :10], atol=1e-3)  # signs and all


def test_the_order_of_the_superpoints_does_not_matter(features):
    order = np.random.default_rng(1).permutation(len(features))
    np.testing.assert_allclose(
        fourier_basis(features[order], 40)[:, :10], fourier_basis(features, 40)[order, :10], atol=1e-3
    )


def test_a_pattern_is_the_mean_of_the_eigenvectors_whose_responses_group_together(features):
    basis, patterns = (
        fourier_basis(features, spectral.EIGENVECTORS),
        global_patterns(features, 20, np.random.default_rng(3)),
    )
    shares = basis.T @ patterns  # the basis is orthonormal, so these are each pattern's coefficients
    group, responses = shares.argmax(axis=1), basis.T @ features
    np.testing.assert_allclose(shares, np.eye(20)[group] / np.bincount(group), atol=1e-4)
    centres = np.stack([responses[group == each].mean(0) for each in range(20)])
    assert (cdist(responses, centres).argmin(axis=1) == group).all()


def test_patterns_repeat(features):
    first, second = (global_patterns(features, 20, np.random.default_rng(3)) for _ in range(2))
    assert first.shape == (600, 20) and np.array_equal(first, second)


@pytest.mark.parametrize("count", [2, 9])
def test_fewer_superpoints_than_patterns(features, count):
    patterns = global_patterns(features[:count], 50, np.random.default_rng(0))
    assert patterns.shape == (count, count - 1) and np.isfinite(patterns).all()


def test_kmeans_finds_separate_groups_of_any_size():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(4), [200, 50, 10, 3])
    found = kmeans(10 * np.eye(4)[group] + 0.1 * random.normal(size=(len(group), 4)), 4, random)
    assert len(set(zip(group, found, strict=True))) == len(set(found)) == 4
