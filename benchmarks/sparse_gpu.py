"""Time a MinkUNet18A training step on CUDA against the same network on spconv-triton, in float16.

The peer tunes its kernels during its first step, and keeps the result in TRITON_CACHE_DIR.
"""

import argparse
import copy
from pathlib import Path
from typing import Any

import spconv_triton.pytorch as spconv
import torch
from processes import real_tile
from sparse_steps import IN_CHANNELS, OUT_CHANNELS, Batch, FromCoordinates, batches, race, training_step
from torch import Tensor, nn
from torch.utils.benchmark import Timer

from ou3d.networks.convolution import Convolution, DownConvolution, Pointwise, UpConvolution
from ou3d.networks.grid import voxelize
from ou3d.networks.kernel_map import ABSENT
from ou3d.networks.models import Network, build_network

SPARSE_LAYERS = Convolution, DownConvolution, UpConvolution
DTYPE = torch.float16


class PeerGrid:
    """Stands in for a grid: holds the peer's last tensor at one level, and with it the peer's cached maps."""

    coarser: PeerGrid

    def __init__(self, tensor: Any, level: int) -> None:
        self.tensor, self.level = tensor, level

    def __len__(self) -> int:
        return len(self.tensor.indices)


class PeerLayer(nn.Module):
    """One of our sparse layers, with its weights, on spconv."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.kind = type(layer)
        taps, inputs, outputs = layer.kernel.shape
        self.size = size = round(taps ** (1 / 3))
        if self.kind is Convolution:
            self.layer = spconv.SubMConv3d(inputs, outputs, size, padding=size // 2, bias=False)
        elif self.kind is DownConvolution:
            self.layer = spconv.SparseConv3d(inputs, outputs, size, stride=2, bias=False)
        else:
            self.layer = spconv.SparseInverseConv3d(inputs, outputs, size, indice_key="unset", bias=False)
        self.layer.weight.data = layer.kernel.data.unflatten(0, (size, size, size)).permute(4, 2, 1, 0, 3).contiguous()

    def forward(self, features: Tensor, grid: PeerGrid) -> Tensor:
        self.layer.indice_key = f"size {self.size} at level {grid.level}"
        result = self.layer((grid.coarser if self.kind is UpConvolution else grid).tensor.replace_feature(features))
        if self.kind is DownConvolution:
            grid.coarser = PeerGrid(result, grid.level + 1)
        else:
            grid.tensor = result
        return result.features


class Peer(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.head = self.network.head
        for name, layer in list(self.network.named_modules()):
            if isinstance(layer, SPARSE_LAYERS):
                self.network.set_submodule(name, PeerLayer(layer))

    def forward(self, features: Tensor, coordinates: Tensor) -> Tensor:
        # spconv wants a box that starts at zero; whole multiples of 16 keep its coarser levels where ours are.
        indices = (coordinates - coordinates.amin(0) // 16 * 16).int()
        last_batch, *last_cell = indices.amax(0).tolist()
        shape = [cell // 16 * 16 + 16 for cell in last_cell]
        tensor = spconv.SparseConvTensor(features.to(DTYPE), indices, shape, last_batch + 1)
        with torch.autocast("cuda", DTYPE):
            return self.network(tensor.features, PeerGrid(tensor, 0))


@torch.no_grad()
def forward_work(network: Network, batch: Batch) -> tuple[int, int]:
    """The useful operations of all convolutions, and the bytes if each read its input and wrote its output once."""
    work = []

    def count(layer: Any, inputs: Any, result: Tensor) -> None:
        pairs = len(inputs[0]) if isinstance(layer, Pointwise) else len(inputs[1])
        if isinstance(layer, Convolution):
            pairs = int((inputs[1].window(layer.size) != ABSENT).sum())
        work.append((2 * pairs * inputs[0].shape[1] * result.shape[1], inputs[0].nbytes + result.nbytes))

    network = copy.deepcopy(network)
    for layer in network.modules():
        if isinstance(layer, (*SPARSE_LAYERS, Pointwise)):
            layer.register_forward_hook(count)
    network(batch.features.to(DTYPE), voxelize(batch.coordinates[:, 1:], 1, batch.coordinates[:, 0])[0])
    return sum(operations for operations, _ in work), sum(size for _, size in work)


def floor_seconds(operations: int, size: int) -> float:
    """That work at this card's dense product rate or its copy rate, whichever takes longer."""
    square = torch.randn(8192, 8192, dtype=DTYPE, device="cuda")
    product, clone = (Timer(code, globals={"x": square}).timeit(20).mean for code in ("x @ x", "x.clone()"))
    return max(product * operations / (2 * len(square) ** 3), clone * size / (2 * square.nbytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--cloud", type=Path, help="a LAS or LAZ file")
    parser.add_argument("--size", type=float, default=2.0, help="voxel size, in the cloud's units")
    parser.add_argument("--voxels", type=int, default=1_000_000, help="voxels in a batch of two crops")
    parser.add_argument("--steps", type=int, default=10, help="timed steps")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA device.")

    torch.manual_seed(0)
    network = build_network("MinkUNet18A", IN_CHANNELS, OUT_CHANNELS).cuda()
    models = {
        "spconv-triton": Peer(network),
        "ou3d, fused": FromCoordinates(copy.deepcopy(network), DTYPE, triton=True),
        "ou3d, plain": FromCoordinates(copy.deepcopy(network), DTYPE),
    }
    source = batches(options.cloud or real_tile("stadium"), options.size, options.voxels, "cuda")
    print(f"Training on {torch.cuda.get_device_name()}: ", end="")
    race({name: training_step(model) for name, model in models.items()}, source, options.steps)

    batch = next(source)
    print(
        f"Floor for the convolutions alone, as three passes: {3 * floor_seconds(*forward_work(network, batch)):.4f} s"
    )
    untrained = Peer(network), FromCoordinates(network, DTYPE, triton=True)
    peer, ours = (model(batch.features, batch.coordinates).detach().float() for model in untrained)
    print(f"The fused output differs from the peer's by {(ours - peer).norm() / peer.norm():.1e} of its norm")


if __name__ == "__main__":
    main()
