import sys

import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.networks.grid import kernel_offsets, voxel_means, voxelize
from ou3d.networks.interpolation import interpolate


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def row_of(grid):
    return {tuple(cell): row for row, cell in enumerate(grid.coordinates.tolist())}


def test_points_find_their_voxels_in_map_coordinates():
    points = torch.rand(500, 3, dtype=torch.float64) + torch.tensor([919_000, 6_424_000, -0.5])
    batch = torch.randint(3, (500,))
    grid, rows = voxelize(points, 0.2, batch)
    assert torch.equal(grid.coordinates[rows], torch.column_stack([batch, (points / 0.2).floor().long()]))
    assert len(row_of(grid)) == len(grid) < 500


def test_means_of_bytes_do_not_overflow():
    _, rows = voxelize(torch.tensor([[1.5, 0, 0], [0.1, 0, 0], [1.2, 0, 0]]), 1)
    assert voxel_means(torch.tensor([[200], [7], [250]], dtype=torch.uint8), rows).tolist() == [[7], [225]]


@pytest.mark.parametrize("centre", [0, 100, -1024, 1 << 19])
def test_levels_floor_and_neighbours_match_a_dictionary(centre):
    points = torch.cat([torch.randn(200, 3) * 3 + centre, torch.zeros(1, 3)])
    grid, _ = voxelize(points, 1, torch.randint(2, (201,)))
    for _ in range(5):
        rows = row_of(grid)
        around = grid.coordinates[:, None] + torch.nn.functional.pad(kernel_offsets(3) * grid.stride, (1, 0))
        assert grid.neighbours.tolist() == [[rows.get(tuple(cell), -1) for cell in cells] for cells in around.tolist()]
        step = torch.tensor([1, *[2 * grid.stride] * 3])
        assert torch.equal(grid.coarser.coordinates[grid.parents], grid.coordinates // step * step)
        assert len(rows) == len(grid)
        grid = grid.coarser


def test_maps_are_built_once():
    grid, _ = voxelize(torch.rand(20, 3), 0.2)
    assert grid.coarser.same_map(3) is grid.coarser.same_map(3)


@pytest.mark.parametrize(
    ("points", "size", "message"),
    [
        (torch.zeros(0, 3), 1, "no points"),
        (torch.tensor([[0, torch.nan, 0]]), 1, "finite"),
        (torch.ones(1, 3), 0, "positive"),
        (torch.ones(1, 3), -1, "positive"),
        (torch.tensor([[0, 0, 0], [0, 6e6, 0]]), 0.2, "stray"),
        (torch.tensor([[0, 0, 0], [0, 3e38, 0]]), 0.2, "stray"),
    ],
)
def test_bad_input_is_refused(points, size, message):
    with pytest.raises(UserError, match=message):
        voxelize(points, size)


def test_missing_triton_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "ou3d.networks.triton_map", None)
    with pytest.raises(UserError, match="need Triton"):
        voxelize(torch.ones(1, 3), 1, triton=True)


def test_interpolation_and_its_gradient_match_dense_sampling():
    positions = torch.rand(60, 3, dtype=torch.float64) * 8
    positions[:10].floor_()
    fine, rows = voxelize(positions, 1)
    grid = fine.coarser
    features = torch.randn(len(grid), 4, dtype=torch.float64, requires_grad=True)
    actual = interpolate(features, grid, positions, fine.parents[rows])

    x, y, z = (grid.coordinates[:, 1:] // 2).unbind(1)
    volume = features.new_zeros(5, 5, 5, 4).index_put((z, y, x), features).movedim(-1, 0)
    where = (positions / 4 - 1).view(1, 1, 1, -1, 3)
    expected = torch.nn.functional.grid_sample(volume[None], where, align_corners=True).view(4, -1).T
    torch.testing.assert_close(actual, expected)
    gradient = torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(value, features, gradient) for value in (actual, expected)))
