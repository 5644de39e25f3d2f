"""The 3D networks, by name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from ou3d.core.errors import UserError
from ou3d.networks.blocks import ENCODER_WIDTHS, Blocks, Encoder, Unit
from ou3d.networks.convolution import Pointwise, UpConvolution
from ou3d.networks.grid import Grid
from ou3d.networks.interpolation import interpolate


class Network(nn.Module):
    """Maps features [V, in_channels] on a grid to narrow vectors [V, head.in_features], in the input's precision.

    The forward pass leaves `head` out. As it is linear, callers can apply it to a few rows or fold it into a query.
    """

    name: str
    in_channels: int
    head: nn.Linear


class MinkUNet(Network):
    """The U-Net of Choy et al. (2019). `widths` are the decoder's, from stride 8 to stride 1."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        depths: Sequence[int],
        widths: Sequence[int],
        encoder_widths: Sequence[int] = ENCODER_WIDTHS,
        decoder_depth: int = 2,
        stem: int = 5,
    ) -> None:
        super().__init__()
        momentum = 0.1
        self.encoder = Encoder(in_channels, depths, momentum, encoder_widths, stem)
        self.up, self.blocks = nn.ModuleList(), nn.ModuleList()
        below, *skips = reversed(encoder_widths)
        for width, skip in zip(widths, skips, strict=True):
            self.up.append(Unit(UpConvolution(below, width), width, momentum))
            self.blocks.append(Blocks(width + skip, width, decoder_depth, momentum))
            below = width
        self.head = nn.Linear(below, out_channels, bias=False)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        levels = self.encoder(features, grid)
        features, _ = levels.pop()
        for up, blocks in zip(self.up, self.blocks, strict=True):
            skip, grid = levels.pop()
            features = blocks(torch.cat([up(features, grid), skip], dim=1), grid)
        return features


class Res16FPN(Network):
    """The backbone of GrowSP and LogoSP: the sum of the four coarser levels, each projected and interpolated."""

    def __init__(self, in_channels: int, out_channels: int, depths: Sequence[int], width: int) -> None:
        super().__init__()
        self.encoder = Encoder(in_channels, depths, momentum=0.02)
        self.lateral = nn.ModuleList(Pointwise(channels, width) for channels in ENCODER_WIDTHS[1:])
        self.head = nn.Linear(width, out_channels)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        levels = self.encoder(features, grid)
        positions, rows = grid.coordinates[:, 1:], torch.arange(len(grid), device=features.device)
        total = features.new_zeros(len(grid), self.head.in_features)
        for lateral, (level, coarser) in zip(self.lateral, levels[1:], strict=True):
            rows, grid = grid.parents[rows], coarser
            total += interpolate(lateral(level), grid, positions, rows)
        return total


PUBLISHED: dict[str, Callable[[int, int], Network]] = {
    "MinkUNet18A": partial(MinkUNet, depths=(2, 2, 2, 2), widths=(128, 128, 96, 96)),
    "MinkUNet34C": partial(MinkUNet, depths=(2, 3, 4, 6), widths=(256, 128, 96, 96)),
    "Res16FPN18": partial(Res16FPN, depths=(2, 2, 2, 2), width=128),
}
NETWORKS = PUBLISHED | {
    "MinkUNet10S": partial(
        MinkUNet,
        depths=(1, 1, 1, 1),
        widths=(64, 32, 32, 32),
        encoder_widths=(16, 32, 32, 64, 64),
        decoder_depth=1,
        stem=3,
    ),
    "MinkUNet10M": partial(
        MinkUNet,
        depths=(1, 1, 1, 1),
        widths=(96, 64, 32, 32),
        encoder_widths=(32, 32, 64, 96, 128),
        decoder_depth=1,
        stem=3,
    ),
}


def build_network(name: str, in_channels: int, out_channels: int) -> Network:
    """A network with weights drawn from torch's global generator. `out_channels` is the width after the head."""
    if name not in NETWORKS:
        raise UserError(f"There is no network named {name!r}. Choose one of {', '.join(NETWORKS)}.")
    network = NETWORKS[name](in_channels, out_channels)
    network.name, network.in_channels = name, in_channels
    return network


def restore_network(state: Mapping[str, Tensor]) -> Network:
    """The network that a state dict came from, on the CPU. Draws no random numbers."""
    for name in NETWORKS:
        try:
            out_channels, _ = state["head.weight"].shape
            _, in_channels, _ = state["encoder.stem.convolution.kernel"].shape
        except KeyError, ValueError:
            break
        with torch.device("meta"):
            network = build_network(name, in_channels, out_channels)
            network.head = nn.Linear(network.head.in_features, out_channels, bias="head.bias" in state)
        if _shapes(network.state_dict()) == _shapes(state):
            network.to_empty(device="cpu").load_state_dict(state)
            return network
    raise UserError(f"These weights fit no known network. Give those of one of {', '.join(NETWORKS)}.")


def _shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {key: value.shape for key, value in state.items()}
