import numpy as np
import pytest

from ou3d.geometry.groups import blocks, group_cells, stable_order
from ou3d.geometry.traits import highest_nearby


@pytest.mark.parametrize("largest", [1, 7, 10**4, 2**40, 2**62])
@pytest.mark.parametrize("count", [1, 2, 1024, 1500])
def test_orders_and_groups_are_numpys(count, largest):
    random = np.random.default_rng(count)
    cells = random.choice(random.integers(0, largest, 40), (count, 3))
    assert (stable_order(cells[:, 0]) == np.argsort(cells[:, 0], kind="stable")).all()
    assert (group_cells(cells - largest // 2) == np.unique(cells, axis=0, return_inverse=True)[1].ravel()).all()


@pytest.mark.parametrize("extent", [(1, 1), (30, 1), (1, 30), (12, 12), (60, 60)])
def test_the_highest_nearby_is_among_nine_columns(extent):
    random = np.random.default_rng(0)
    xyz, values = random.uniform(-0.5, 0.5, (400, 3)) * (*extent, 1), random.random(400)
    cells = np.floor(xyz[:, :2] / 0.7)
    near = np.abs(cells[:, None] - cells).max(axis=2) <= 1
    assert (highest_nearby(xyz, values, 0.7) == (near * values).max(axis=1)).all()


@pytest.mark.parametrize(("side", "margin"), [(8, 0), (8, 3), (8, 8), (100, 5)])
def test_blocks_share_out_the_items_and_each_has_its_margin(side, margin):
    cells = np.random.default_rng(0).integers(-30, 30, (300, 2))
    found = blocks(cells, side, margin)
    assert sorted(np.concatenate([own for own, _ in found])) == list(range(len(cells)))
    for own, around in found:
        offset = cells - cells[own[0]] // side * side
        inside, near = (((offset >= -reach) & (offset < side + reach)).all(1) for reach in (0, margin))
        assert sorted(own) == np.flatnonzero(inside).tolist()
        assert sorted(around) == np.flatnonzero(near & ~inside).tolist()
