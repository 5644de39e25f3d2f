"""The three networks written with MinkowskiEngine, as the oracle and the speed peer. Shares no code with ou3d."""

from typing import Any

import MinkowskiEngine as ME
import torch
from MinkowskiEngine.modules.resnet_block import BasicBlock
from torch import Tensor, nn

WIDTHS = (32, 32, 64, 128, 256)
DEPTHS = {"MinkUNet18A": (2, 2, 2, 2), "MinkUNet34C": (2, 3, 4, 6), "Res16FPN18": (2, 2, 2, 2)}
DECODER_WIDTHS = {"MinkUNet18A": (128, 128, 96, 96), "MinkUNet34C": (256, 128, 96, 96)}


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return ME.MinkowskiConvolution(inputs, outputs, size, stride, dimension=3)


def blocks(inputs: int, width: int, count: int) -> nn.Module:
    shortcut = nn.Sequential(convolution(inputs, width, 1), ME.MinkowskiBatchNorm(width)) if inputs != width else None
    first = BasicBlock(inputs, width, downsample=shortcut, dimension=3)
    return nn.Sequential(first, *(BasicBlock(width, width, dimension=3) for _ in range(count - 1)))


class Twin(nn.ModuleDict):
    """Gives the narrow vectors, in the order of its input. `head` applies the last layer."""

    def __init__(self, name: str, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.is_unet = name in DECODER_WIDTHS
        self["relu"] = ME.MinkowskiReLU(inplace=True)
        self["conv0p1s1"], self["bn0"] = convolution(in_channels, 32, 5), ME.MinkowskiBatchNorm(32)
        for level, depth in enumerate(DEPTHS[name], 1):
            width = WIDTHS[level - 1]
            self[f"conv{level}p{2 ** (level - 1)}s2"] = convolution(width, width, 2, stride=2)
            self[f"bn{level}"] = ME.MinkowskiBatchNorm(width)
            self[f"block{level}"] = blocks(width, WIDTHS[level], depth)
        if self.is_unet:
            below = WIDTHS[-1]
            for step, width in enumerate(DECODER_WIDTHS[name], 4):
                up = ME.MinkowskiConvolutionTranspose(below, width, 2, 2, dimension=3)
                self[f"convtr{step}p{2 ** (8 - step)}s2"], self[f"bntr{step}"] = up, ME.MinkowskiBatchNorm(width)
                self[f"block{step + 1}"] = blocks(width + WIDTHS[7 - step], width, 2)
                below = width
            self["final"] = convolution(below, out_channels, 1)
        else:
            for level in range(1, 5):
                self[f"delayer{5 - level}"] = ME.MinkowskiLinear(WIDTHS[level], 128, bias=False)
            self["final"] = ME.MinkowskiLinear(128, out_channels)

    def forward(self, features: Tensor, coordinates: Tensor) -> Tensor:
        relu = self["relu"]
        levels = [relu(self["bn0"](self["conv0p1s1"](ME.SparseTensor(features, coordinates.int()))))]
        for level in range(1, 5):
            down = self[f"conv{level}p{2 ** (level - 1)}s2"](levels[-1])
            levels.append(self[f"block{level}"](relu(self[f"bn{level}"](down))))
        if not self.is_unet:
            projected = [self[f"delayer{5 - level}"](levels[level]) for level in range(1, 5)]
            return torch.stack([level.features_at_coordinates(coordinates.to(features)) for level in projected]).sum(0)
        result = levels.pop()
        for step in range(4, 8):
            up = relu(self[f"bntr{step}"](self[f"convtr{step}p{2 ** (8 - step)}s2"](result)))
            result = self[f"block{step + 1}"](ME.cat(up, levels.pop()))
        return result.F

    def head(self, narrow: Tensor) -> Tensor:
        final: Any = self["final"]
        return narrow @ final.kernel if self.is_unet else final.linear(narrow)
