"""Sparse convolutions without bias. Kernels are [taps, in, out], as in MinkowskiEngine.

A layer computes in the precision of its input, while its weights and their gradients keep their own.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ou3d.networks.grid import Grid
from ou3d.networks.kernel_map import KernelMap


class _Convolve(torch.autograd.Function):
    """`reverse` leads from the targets back to the sources. Where it is the map itself, opposite taps trade places."""

    @staticmethod
    def forward(context: Any, features: Tensor, kernel: Tensor, kernel_map: KernelMap, reverse: KernelMap) -> Tensor:
        features, kernel = features.contiguous(), kernel.to(features.dtype)
        context.save_for_backward(features, kernel)
        context.maps = kernel_map, reverse
        return kernel_map.convolve(features, kernel)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, kernel = context.saved_tensors
        kernel_map, reverse = context.maps
        gradient = gradient.contiguous()
        for_features = for_kernel = None
        if context.needs_input_grad[0]:
            for_features = reverse.convolve(gradient, (kernel.flip(0) if reverse is kernel_map else kernel).mT)
        if context.needs_input_grad[1]:
            for_kernel = kernel_map.correlate(features, gradient)
        return for_features, for_kernel, None, None


def _kaiming_kernel(*shape: int) -> nn.Parameter:
    kernel, fan_out = torch.empty(shape), math.prod(shape) // shape[-2]
    # Drawing on the meta device would import torch's compiler.
    return nn.Parameter(kernel if kernel.is_meta else kernel.normal_(std=math.sqrt(2 / fan_out)))


class Convolution(nn.Module):
    """A stride-1 convolution of size 3 or 5, which keeps the set of occupied voxels."""

    def __init__(self, in_channels: int, out_channels: int, size: int = 3) -> None:
        super().__init__()
        self.size = size
        self.kernel = _kaiming_kernel(size**3, in_channels, out_channels)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        kernel_map = grid.same_map(self.size)
        return _Convolve.apply(features, self.kernel, kernel_map, kernel_map)


class DownConvolution(nn.Module):
    """A 2³ stride-2 convolution from `grid` to `grid.coarser`."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.kernel = _kaiming_kernel(8, in_channels, out_channels)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        return _Convolve.apply(features, self.kernel, grid.down_map, grid.up_map)


class UpConvolution(nn.Module):
    """A transposed 2³ stride-2 convolution from `grid.coarser` to `grid`."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.kernel = _kaiming_kernel(8, in_channels, out_channels)

    def forward(self, features: Tensor, grid: Grid) -> Tensor:
        return _Convolve.apply(features, self.kernel, grid.up_map, grid.down_map)


class Pointwise(nn.Module):
    """A 1³ convolution. Its kernel is [in, out]."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.kernel = _kaiming_kernel(in_channels, out_channels)

    def forward(self, features: Tensor) -> Tensor:
        return features @ self.kernel.to(features.dtype)
