"""Trilinear interpolation of voxel features."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ou3d.networks.grid import Grid, kernel_offsets
from ou3d.networks.kernel_map import ABSENT


def interpolate(features: Tensor, grid: Grid, positions: Tensor, rows: Tensor) -> Tensor:
    """Features [N, C] at `positions` [N, 3], which are counted in the finest voxels and lie in the grid's `rows` [N].

    As in MinkowskiEngine, a feature sits at its voxel's low corner, and an absent corner adds zero without the other
    weights being renormalised. Gradients reach the features only.
    """
    upper_taps = (kernel_offsets(3) >= 0).all(1).to(rows.device)
    corners = grid.neighbours[:, upper_taps].index_select(0, rows)

    dtype = torch.promote_types(features.dtype, torch.float32)
    fractions = (positions.detach() - grid.coordinates[rows, 1:]).to(dtype) / grid.stride
    x, y, z = torch.stack([1 - fractions, fractions], dim=2).unbind(1)
    weights = (z[:, :, None, None] * y[:, None, :, None] * x[:, None, None, :]).flatten(1)

    used = (corners != ABSENT) & (weights > 0)
    counts = used.sum(1)
    starts = (counts.cumsum(0) - counts).int()
    blend = embedding_bag(corners[used], features.to(dtype), starts, mode="sum", per_sample_weights=weights[used])
    return blend.to(features.dtype)
