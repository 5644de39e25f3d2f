"""The residual blocks and the encoder that all the networks share."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import batch_norm

from ou3d.networks.convolution import Convolution, DownConvolution, Pointwise
from ou3d.networks.grid import Grid

# Channels at strides 1, 2, 4, 8 and 16.
ENCODER_WIDTHS = (32, 32, 64, 128, 256)


class Norm(nn.BatchNorm1d):
    """Batch norm that falls back on its running statistics when a small crop has shrunk to one voxel."""

    def forward(self, features: Tensor) -> Tensor:
        if len(features) > 1:
            return super().forward(features)
        return batch_norm(features, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


class Unit(nn.Module):
    """A convolution, batch norm and ReLU."""

    def __init__(self, convolution: nn.Module, width: int, momentum: float) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = Norm(width, momentum=momentum)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        return self.norm(self.convolution(features, grid)).relu_()


class Block(nn.Module):
    """Two 3³ convolutions and a shortcut. `momentum` is that of the shortcut's batch norm."""

    def __init__(self, in_channels: int, width: int, momentum: float) -> None:
        super().__init__()
        self.conv1, self.norm1 = Convolution(in_channels, width), Norm(width)
        self.conv2, self.norm2 = Convolution(width, width), Norm(width)
        self.shortcut: nn.Module = nn.Identity()
        if in_channels != width:
            self.shortcut = nn.Sequential(Pointwise(in_channels, width), Norm(width, momentum=momentum))

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        hidden = self.norm1(self.conv1(features, grid)).relu_()
        return self.norm2(self.conv2(hidden, grid)).add_(self.shortcut(features)).relu_()


class Blocks(nn.ModuleList):
    """Blocks in series, the first of which changes the width."""

    def __init__(self, in_channels: int, width: int, count: int, momentum: float) -> None:
        super().__init__(Block(width if index else in_channels, width, momentum) for index in range(count))

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        for block in self:
            features = block(features, grid)
        return features


class Encoder(nn.Module):
    """A stem of `stem`³ taps, then four levels that each halve the grid and apply `depths[level]` blocks."""

    def __init__(
        self,
        in_channels: int,
        depths: Sequence[int],
        momentum: float,
        widths: Sequence[int] = ENCODER_WIDTHS,
        stem: int = 5,
    ) -> None:
        super().__init__()
        self.stem = Unit(Convolution(in_channels, widths[0], size=stem), widths[0], momentum)
        self.down, self.blocks = nn.ModuleList(), nn.ModuleList()
        for narrow, wide, depth in zip(widths[:-1], widths[1:], depths, strict=True):
            self.down.append(Unit(DownConvolution(narrow, narrow), narrow, momentum))
            self.blocks.append(Blocks(narrow, wide, depth, momentum))

    def forward(self, features: Tensor, grid: Grid) -> list[tuple[Tensor, Grid]]:
        """The features and the grid of each level, finest first."""
        if len(features) != len(grid):
            raise ValueError(f"Got {len(features)} rows of features for {len(grid)} voxels")
        levels = [(self.stem(features, grid), grid)]
        for down, blocks in zip(self.down, self.blocks, strict=True):
            features, grid = levels[-1]
            levels.append((blocks(down(features, grid), grid.coarser), grid.coarser))
        return levels
