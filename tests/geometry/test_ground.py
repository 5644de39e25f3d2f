"""The ground that the shape network and the terrain find between them."""

import numpy as np
import pytest
import torch

from ou3d.geometry.points import Points
from ou3d.geometry.recognise import TURNS, _Guess, _mean_guess, recognise
from ou3d.geometry.survey import measure_survey
from ou3d.geometry.voxels import voxelise
from ou3d.settings.profiles import AERIAL
from ou3d.town import GROUND, HOUSE, ROAD, TREE

SHAPES, TERRAIN = AERIAL.shapes, AERIAL.terrain


def survey(surface, size=120, seed=0):
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, size, (2, 2 * size**2))
    return np.stack([x, y, surface(x, y) + random.normal(0, 0.02, len(x))], axis=1)


def recognised(xyz):
    """Each point's likeliest shape, and its height."""
    points = Points(xyz, np.ones(len(xyz), bool))
    voxels, voxel_of_point = voxelise(points, measure_survey(points, "aerial"))
    chance, height, *_ = recognise(voxels, "aerial")
    return chance.argmax(1)[voxel_of_point], height[voxel_of_point]


def heights(xyz):
    return recognised(xyz)[1]


def assert_ground_holds(shape, codes):
    assert (shape[np.isin(codes, (GROUND, ROAD))] < TERRAIN).mean() > 0.9
    assert (shape[np.isin(codes, (HOUSE, TREE))] < TERRAIN).sum() < 0.02 * len(codes)


@pytest.mark.parametrize(
    "terrain",
    [
        lambda x, y: 0.7 * x,
        lambda x, y: 15 * np.exp(-((x - 60) ** 2 + (y - 60) ** 2) / 800),
        lambda x, y: 4.0 * (x > 50),
    ],
    ids=["steep slope", "hill", "terrace"],
)
def test_bare_terrain_is_all_ground(terrain):
    assert (np.abs(heights(survey(terrain))) < 0.3).mean() > 0.93  # the edge of a terrace may pass for a roof


@pytest.mark.parametrize("half_width", [5, 25, 55])
def test_a_roof_of_any_size_stands_clear_of_a_slope(half_width):
    def inside(x, y, inset=0):
        return np.maximum(np.abs(x - 80), np.abs(y - 80)) < half_width - inset

    xyz = survey(lambda x, y: np.where(inside(x, y), 16, 0.05 * x), 160)
    height = heights(xyz)
    assert (height[inside(*xyz.T[:2], 1)] > 6).mean() > 0.98
    assert (np.abs(height[~inside(*xyz.T[:2], -1)]) < 0.3).mean() > 0.98


def test_a_bridge_is_not_ground_although_it_joins_it():
    def surface(x, y):
        return np.where(np.abs(y - 60) < 4, 0, -8 * np.clip((40 - np.abs(x - 60)) / 20, 0, 1))

    xyz = survey(surface)
    x, y, _ = np.abs(xyz - 60).T
    height = heights(xyz)
    assert np.median(height[(y < 3) & (x < 15)]) > 6
    assert (np.abs(height[y > 6]) < 0.3).mean() > 0.98


def test_low_noise_does_not_pull_the_ground_down():
    xyz = survey(lambda x, y: 0 * x)
    xyz[:30, 2] -= np.linspace(3, 40, 30)
    assert (np.abs(heights(xyz)[30:]) < 0.3).mean() > 0.995


def test_patches_far_apart_are_measured_as_if_alone():
    patch = survey(lambda x, y: 5.0 * (np.hypot(x - 25, y - 25) < 6), 50)
    both = heights(np.vstack([patch, patch + (14_000, 14_000, 300)]))
    assert (np.abs(both - np.tile(heights(patch), 2)) < 0.1).mean() > 0.99


@pytest.mark.parametrize(("name", "nearest", "furthest"), [("low noise", -3, -12), ("high noise", 40, 80)])
def test_ground_holds_beside_clumps_of_noise_which_never_become_ground(town, name, nearest, furthest):
    (xyz, _, codes), random = town, np.random.default_rng(0)
    clumps = random.choice(xyz[codes == GROUND], 20) + np.linspace(nearest, furthest, 20)[:, None] * (0, 0, 1)
    noise = random.normal(clumps.repeat(len(xyz) // 2000, 0), (0.7, 0.7, 0.3))
    shape, height = recognised(np.vstack([xyz, noise]))
    assert_ground_holds(shape[: len(xyz)], codes)
    assert (np.abs(height[: len(xyz)][codes == GROUND]) < 0.3).mean() > 0.95
    assert (shape[len(xyz) :] >= TERRAIN).all()
    assert (shape[len(xyz) :] == SHAPES.index(name)).mean() > 0.7


def test_ground_holds_where_two_strips_disagree(town):
    xyz, _, codes = town
    second = (np.random.default_rng(0).random(len(xyz)) < 0.5) & (xyz[:, 0] > 20)
    assert_ground_holds(recognised(xyz + second[:, None] * (0, 0, 0.3))[0], codes)


@pytest.mark.parametrize("corner", [(0, 0), (11, 11), (20, 20), (37, 11), (11, 37)])
def test_ground_holds_in_a_small_crop(town, corner):
    xyz, _, codes = town
    inside = ((xyz[:, :2] - corner) // 20 == 0).all(1)
    assert_ground_holds(recognised(xyz[inside])[0], codes[inside])


def test_further_looks_move_the_places_rigidly_and_count_alike():
    def look(moved):
        seen.append(moved)
        return _Guess(moved.clone(), moved.numpy().T.copy(), moved.numpy().copy())

    seen, places = [], torch.from_numpy(np.random.default_rng(0).normal(size=(20, 3)))
    hidden, logits, votes = _mean_guess(look, places, TURNS)
    assert len({tuple(moved[0].tolist()) for moved in seen}) == 1 + len(TURNS)
    for moved in seen:
        assert torch.allclose(torch.pdist(moved), torch.pdist(places))
        assert torch.allclose(moved[:, 2].diff(), places[:, 2].diff())
    assert torch.allclose(hidden, torch.stack(seen).mean(0)) and np.allclose(logits.T, hidden)
    assert np.array_equal(votes, places)
