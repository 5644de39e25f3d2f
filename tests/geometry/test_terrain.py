import numpy as np
import pytest

from ou3d.geometry import terrain
from ou3d.geometry.terrain import height_above_terrain


def plan(size, count):
    return np.random.default_rng(0).uniform(0, size, (2, count))


@pytest.mark.parametrize("block", [terrain.BLOCK, 40])
@pytest.mark.parametrize("grade", [0, 0.1, 0.7])
def test_heights_are_square_to_a_slope(grade, block, monkeypatch):
    monkeypatch.setattr(terrain, "BLOCK", block)
    x, y = plan(60, 20_000)
    lift = 5.0 * (np.arange(len(x)) % 10 == 0)
    height = height_above_terrain(np.column_stack([x, y, grade * x + lift]), lift == 0, 1.0)
    assert np.abs(height[lift == 0]).max() < 0.1
    assert np.median(height[lift > 0]) == pytest.approx(5 / np.hypot(1, grade), rel=0.02)


def test_a_slope_carries_on_under_a_roof():
    x, y = plan(60, 20_000)
    roof = np.maximum(np.abs(x - 27), np.abs(y - 33)) < 8
    height = height_above_terrain(np.column_stack([x, y, np.where(roof, 12, 0.1 * x)]), ~roof, 1.0)
    assert height[roof] == pytest.approx(12 - 0.1 * x[roof], abs=0.4)
    assert np.abs(height[~roof]).max() < 0.05


def test_with_nothing_on_the_terrain_it_is_the_lowest_place():
    xyz = np.random.default_rng(0).uniform(-20, 20, (50, 3))
    assert height_above_terrain(xyz, np.zeros(50, bool), 1.0) == pytest.approx(xyz[:, 2] - xyz[:, 2].min(), abs=1e-3)
