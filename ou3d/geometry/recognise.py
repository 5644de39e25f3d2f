"""What each voxel is, by its shape alone. The network finds the terrain, and the terrain then informs the network."""

from functools import cache

import numpy as np
import torch

from ou3d.core.devices import fastest_dtype
from ou3d.geometry.groups import blocks
from ou3d.geometry.measures import CELL, STEPS, measure, network_voxel
from ou3d.geometry.neighbourhoods import Neighbourhoods, find_neighbourhoods
from ou3d.geometry.terrain import height_above_terrain
from ou3d.geometry.voxels import Voxels
from ou3d.networks.grid import voxel_means, voxelize
from ou3d.networks.shape import HIDDEN, ShapeNetwork
from ou3d.settings.traits import TERRAIN

BLOCK, MARGIN = 512, 32  # in the network's voxels
ROWS = 16_384  # through the heads at once

shipped_network = cache(ShapeNetwork.read)


def network_inputs(measures: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Float32 [N, INPUTS], from the measures and `places`, which are counted in the network's voxels."""
    return np.hstack([measures * np.float32(1 / STEPS), offsets(places)])


def offsets(places: np.ndarray) -> np.ndarray:
    """Float32 [N, 4]: where each place is in its voxel. The mean of the last tells how thick a voxel's contents are."""
    within = 3 * (places - np.floor(places)) - 1.5
    return np.hstack([within, within[:, 2:] ** 2], dtype=np.float32)


@torch.no_grad()
def recognise(
    voxels: Voxels, near: Neighbourhoods | None = None, network: ShapeNetwork | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The chance [V, SHAPES] of each shape, and the height [V] above the terrain."""
    measures = measure(voxels, near or find_neighbourhoods(voxels.xyz, voxels.size))
    network, voxel = network or shipped_network(), network_voxel(voxels.size)
    places, dtype = voxels.xyz / np.float32(voxel), fastest_dtype(torch.device("cpu"))
    hidden = torch.empty(len(places), HIDDEN, dtype=dtype)
    for own, around in blocks(np.floor(places[:, :2]).astype(np.int32), BLOCK, MARGIN):
        both = np.concatenate([own, around])
        inputs = torch.from_numpy(network_inputs(measures[both], places[both]))
        grid, rows = voxelize(torch.from_numpy(places[both]), 1)
        context = network.trunk(voxel_means(inputs, rows).to(dtype), grid)
        for start in range(0, len(own), ROWS):
            run = slice(start, min(start + ROWS, len(own)))
            hidden[own[run]] = network.heads.hidden(context.index_select(0, rows[run]), inputs[run])
    on_terrain = torch.cat([network.heads.on_terrain(run) > 0 for run in hidden.split(ROWS)]).numpy()
    height = height_above_terrain(voxels.xyz, on_terrain, CELL * voxel)
    runs = zip(hidden.split(ROWS), torch.from_numpy(height).split(ROWS), strict=True)
    shapes = torch.cat([network.heads.shapes(*run).softmax(1) for run in runs]).numpy()
    return shapes, height_above_terrain(voxels.xyz, on_terrain & (shapes[:, :TERRAIN].sum(1) > 0.5), CELL * voxel)
