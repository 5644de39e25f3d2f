"""Every kind of kernel map against dense convolution. The fused kernels run on CUDA or in Triton's interpreter."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from torch.nn.functional import conv3d, conv_transpose3d

from ou3d.networks import grid as grid_module
from ou3d.networks import kernel_map
from ou3d.networks.convolution import Convolution, DownConvolution, UpConvolution
from ou3d.networks.grid import voxelize

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
CUDA = torch.cuda.is_available()
BACKENDS = [pytest.param("cpu", False, id="plain-cpu")]
if CUDA:
    BACKENDS.append(pytest.param("cuda", False, id="plain-cuda"))
if find_spec("triton") and (CUDA or INTERPRETED):
    BACKENDS.append(pytest.param("cuda" if CUDA else "cpu", True, id="fused"))

SIDE = 8
LAYERS = {
    "3": Convolution,
    "5": lambda inputs, outputs: Convolution(inputs, outputs, 5),
    "down": DownConvolution,
    "up": UpConvolution,
}


def dense_twin(kind, features, kernel, grid):
    source, target = (grid.coarser if kind == "up" else grid), (grid.coarser if kind == "down" else grid)

    def cells(level):
        batch, x, y, z = level.coordinates.cpu().unbind(1)
        return batch, *((axis + SIDE // 2) // level.stride for axis in (z, y, x))

    volume = features.new_zeros(2, *[SIDE // source.stride] * 3, features.shape[1]).index_put(cells(source), features)
    size = round(len(kernel) ** (1 / 3))
    volume, weight = volume.movedim(-1, 1), kernel.unflatten(0, (size, size, size)).permute(4, 3, 0, 1, 2)
    if kind == "up":
        result = conv_transpose3d(volume, weight.transpose(0, 1), stride=2)
    else:
        result = conv3d(volume, weight, stride=2) if kind == "down" else conv3d(volume, weight, padding=size // 2)
    return result.movedim(1, -1)[cells(target)]


def check(kind, device, triton, points=170, channels=(3, 5), dtype=torch.float32, tolerance=1e-5):
    torch.manual_seed(0)
    cloud, batch = (torch.rand(points, 3) - 0.5) * SIDE, torch.randint(2, (points,))
    grid, _ = voxelize(cloud.to(device), 1, batch.to(device), triton=triton)
    layer = LAYERS[kind](*channels).to(device)
    features = torch.randn(len(grid.coarser if kind == "up" else grid), channels[0]).to(device, dtype).requires_grad_()
    result = layer(features, grid)
    gradient = torch.randn_like(result)
    result.backward(gradient)
    assert (result.dtype, layer.kernel.grad.dtype) == (dtype, torch.float32)

    leaves = [value.detach().cpu().double().requires_grad_() for value in (features, layer.kernel)]
    dense = dense_twin(kind, *leaves, grid)
    dense.backward(gradient.cpu().double())
    for actual, expected in (result, dense), (features.grad, leaves[0].grad), (layer.kernel.grad, leaves[1].grad):
        assert actual.shape == expected.shape
        assert (actual.cpu() - expected).abs().max() <= tolerance * expected.abs().max()


@pytest.mark.parametrize(("device", "triton"), BACKENDS)
class TestAgainstDense:
    @pytest.mark.parametrize("kind", LAYERS)
    def test_output_and_gradients(self, kind, device, triton):
        check(kind, device, triton, points=20 if triton and INTERPRETED and kind == "5" else 170)

    def test_more_channels_than_a_tile(self, device, triton):
        check("down", device, triton, points=4, channels=(70, 130))

    def test_one_voxel(self, device, triton):
        check("3", device, triton, points=1)

    def test_reduced_precision(self, device, triton):
        # The interpreter computes with NumPy, which has no bfloat16.
        dtype = torch.float16 if triton and INTERPRETED else torch.bfloat16
        check("up", device, triton, channels=(32, 48), dtype=dtype, tolerance=2e-2)

    def test_many_blocks(self, device, triton, monkeypatch):
        for module in grid_module, kernel_map:
            monkeypatch.setattr(module, "block_rows", lambda device: 50)
        if triton:
            monkeypatch.setattr("ou3d.networks.triton_map._PAIRS_PER_PROGRAM", 70)
        check("3", device, triton)


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("points", [1, 170, 900])
def test_the_compiled_loop_for_one_thread(kind, points, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.setattr(kernel_map.TorchKernelMap, "convolve", None)
    check(kind, "cpu", False, points, channels=(16, 48))


@pytest.mark.skipif(INTERPRETED or CUDA or not find_spec("triton"), reason="needs Triton, and no other way to run it")
def test_in_the_interpreter():
    # Triton reads the variable when it is first imported, so it takes a new process.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-n0",
        "-p",
        "no:cacheprovider",
        "--noconftest",
        __file__,
        "-k",
        "fused",
    ]
    run = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
