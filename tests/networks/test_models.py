import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.networks.grid import voxelize
from ou3d.networks.models import build_network, restore_network


@pytest.fixture(scope="module", params=["MinkUNet10S", "Res16FPN18"])
def network(request):
    torch.manual_seed(0)
    return build_network(request.param, 3, 16)


def slab(count):
    return torch.rand(count, 3, generator=torch.Generator().manual_seed(count)) * torch.tensor([40, 20, 2])


def at_points(network, points, batch=None, dtype=torch.float32):
    grid, rows = voxelize(points, 1, batch)
    return network((grid.coordinates[:, 1:] % 4 - 1.5).to(dtype), grid).index_select(0, rows)


@pytest.mark.parametrize(
    ("name", "out_channels", "width", "millions"),
    [("MinkUNet18A", 768, 96, 15.6), ("MinkUNet34C", 768, 96, 37.9), ("Res16FPN18", 384, 128, 8.6)],
)
def test_sizes_are_the_published_ones(name, out_channels, width, millions):
    with torch.device("meta"):
        network = build_network(name, 3, out_channels)
    assert network.head.weight.shape == (out_channels, width)
    assert round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 1) == millions


@torch.no_grad()
def test_output_ignores_point_order_other_clouds_and_whole_shifts(network):
    points, other = slab(200), slab(100)
    expected = at_points(network.eval(), points)
    together = torch.cat([other, points.double().flip(0) - 16 * 1001])
    actual = at_points(network, together, (torch.arange(300) >= 100).long())[100:].flip(0)
    assert (actual - expected).abs().max() < 1e-5 * expected.abs().max()


@torch.no_grad()
def test_bfloat16_points_the_same_way(network):
    exact, rough = (at_points(network.eval(), slab(200), dtype=dtype) for dtype in (torch.float32, torch.bfloat16))
    assert rough.dtype == torch.bfloat16
    assert torch.cosine_similarity(exact, rough.float()).min() > 0.999


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_restored_network_repeats_its_gradients_exactly(network, dtype):
    def gradients(model):
        loss = model.head(at_points(model.train(), slab(400), dtype=dtype).float()).square().mean()
        return torch.autograd.grad(loss, list(model.parameters()))

    generator = torch.get_rng_state()
    restored = restore_network(network.state_dict())
    assert torch.equal(generator, torch.get_rng_state())
    assert (restored.name, restored.in_channels) == (network.name, 3)
    for first, second in zip(gradients(network), gradients(restored), strict=True):
        assert torch.equal(first, second)
        assert first.any()


def test_a_single_voxel_trains(network):
    result = at_points(network.train(), torch.ones(1, 3))
    result.sum().backward()
    assert result.isfinite().all()


def test_mistakes_are_named(network):
    with pytest.raises(UserError, match="Choose one of MinkUNet18A"):
        build_network("PointNet", 3, 8)
    with pytest.raises(UserError, match="no known network"):
        restore_network({key: value for key, value in network.state_dict().items() if "norm2" not in key})
    with pytest.raises(ValueError, match="2 rows of features for 1 voxels"):
        network(torch.ones(2, 3), voxelize(torch.ones(2, 3), 1)[0])
