import numpy as np
import pytest

from ou3d.geometry import measures
from ou3d.geometry.measures import CELL, ECHO, FAR, INTENSITY, LEVEL, STEPS, measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.voxels import Voxels
from ou3d.settings.shapes import network_voxel

SIZE = 0.4


def measured(xyz, **fields):
    return measure(Voxels(SIZE, xyz, **fields), find_neighbourhoods(xyz, SIZE))


def rough(cells, count):
    """A slope that is level in part, with things on it and many empty cells."""
    random = np.random.default_rng(0)
    x, y = random.uniform(0, cells, (2, count)) * CELL * network_voxel(SIZE)
    z = (
        0.2 * (x - 20).clip(0)
        + random.normal(0, 0.02, count)
        + random.normal(0, 6, count) * (random.random(count) < 0.2)
    )
    return np.float32([x, y, z]).T


def test_raster_measures_match_a_search_of_all_cells():
    xyz = rough(30, 900)
    z, at = xyz[:, 2], np.floor(xyz[:, :2] / np.float32(CELL * network_voxel(SIZE))).astype(int)
    cells, cell_of_point = np.unique(at, axis=0, return_inverse=True)
    offset = cells[:, None] - cells
    apart = np.abs(offset).max(2)
    low, high = (np.array([pick(z[cell_of_point == n]) for n in range(len(cells))]) for pick in (np.min, np.max))

    def eroded(values, radius):
        return np.where(apart <= radius, values, np.inf).min(1)

    def dilated(values, radius):
        return -eroded(-values, radius)

    def void(radius):
        occupied = np.zeros(cells.max(0) + 1)
        occupied[tuple(cells.T)] = 1
        padded, side = np.pad(occupied, radius, "edge"), 2 * radius + 1
        return [1 - padded[i : i + side, j : j + side].mean() for i, j in cells]

    def level(stride):
        near = (apart <= 4 * stride) & (offset % stride == 0).all(2)
        return ((near & (np.abs(low[:, None] - low) < LEVEL)).sum(1) - 1) / near.sum(1)

    closed = eroded(dilated(low, 2), 2)
    surfaces = [low, high, closed, eroded(dilated(low, 7), 7), eroded(low, 8), eroded(closed, 24), eroded(closed, 64)]
    surfaces += [dilated(eroded(low, radius), radius) for radius in (1, 3, 8, 20)]
    surfaces += [dilated(eroded(closed, radius), radius) for radius in (20, 48)]
    above = z - np.array(surfaces)[:, cell_of_point]
    shares = np.array([void(3), void(12), level(1), level(5)])[:, cell_of_point]
    expected = np.vstack([np.sign(above) * np.log1p(np.abs(above) / 0.1) / 2.5, 2.5 * np.sqrt(shares)]).T
    assert np.abs(measured(xyz)[:, FAR] - STEPS * expected).max() < 0.51


def test_blocks_do_not_show(monkeypatch):
    xyz = rough(300, 20_000)
    whole = measured(xyz)
    monkeypatch.setattr(measures, "BLOCK", 128)
    assert (measured(xyz) == whole).mean() > 0.999


@pytest.mark.parametrize(("name", "column"), [("echo", ECHO), ("intensity", INTENSITY)])
def test_a_field_that_is_missing_differs_from_one_that_is_zero(name, column):
    xyz = rough(5, 30)
    assert not measured(xyz)[:, column].any()
    assert measured(xyz, **{name: np.zeros(len(xyz), np.float32)})[:, column].all()
