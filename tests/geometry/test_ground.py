import numpy as np
import pytest

from ou3d.geometry.ground import height_above_ground


def survey(surface, size=160, seed=0):
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, size, (2, 4 * size**2))
    return np.stack([x, y, surface(x, y) + random.normal(0, 0.02, len(x))], axis=1).astype(np.float32)


def heights(xyz):
    return height_above_ground(xyz, np.ones(len(xyz), bool), 1.0)


@pytest.mark.parametrize(
    "terrain",
    [
        lambda x, y: 0.7 * x,
        lambda x, y: 15 * np.exp(-((x - 80) ** 2 + (y - 80) ** 2) / 800),
        lambda x, y: 4.0 * (x > 70),
    ],
    ids=["steep slope", "hill", "terrace"],
)
def test_bare_terrain_is_all_ground(terrain):
    assert (np.abs(heights(survey(terrain))) < 0.3).mean() > 0.97


@pytest.mark.parametrize("half_width", [5, 55])
def test_a_roof_of_any_size_stands_clear_of_a_slope(half_width):
    def inside(x, y, inset=0):
        return np.maximum(np.abs(x - 80), np.abs(y - 80)) < half_width - inset

    xyz = survey(lambda x, y: np.where(inside(x, y), 16, 0.05 * x))
    height = heights(xyz)
    assert height[inside(*xyz.T[:2], 1)].min() > 6
    assert np.abs(height[~inside(*xyz.T[:2], -1)]).max() < 0.3


def test_a_bridge_is_not_ground_although_it_joins_it():
    def surface(x, y):
        return np.where(np.abs(y - 80) < 4, 0, -8 * np.clip((40 - np.abs(x - 80)) / 20, 0, 1))

    xyz = survey(surface)
    x, y, _ = np.abs(xyz - 80).T
    height = heights(xyz)
    assert np.median(height[(y < 3) & (x < 15)]) > 6
    assert (np.abs(height[y > 6]) < 0.3).mean() > 0.98


def test_low_noise_does_not_pull_the_ground_down():
    xyz = survey(lambda x, y: 0 * x)
    xyz[:30, 2] -= np.linspace(3, 40, 30)
    assert (np.abs(heights(xyz)[30:]) < 0.3).mean() > 0.995


def test_patches_far_apart_are_measured_as_if_alone():
    patch = survey(lambda x, y: 5.0 * (np.hypot(x - 25, y - 25) < 6), 50)
    both = heights(np.vstack([patch, patch + np.float32([14_000, 14_000, 300])]))
    np.testing.assert_allclose(both, np.tile(heights(patch), 2), atol=0.1)
