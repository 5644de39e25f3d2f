"""What each voxel is, by its shape alone. The network finds the terrain, and the terrain then informs the network."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ou3d.core.devices import fastest_dtype
from ou3d.geometry.groups import blocks
from ou3d.geometry.measures import CELL, STEPS, measure
from ou3d.geometry.neighbourhoods import Neighbourhoods, find_neighbourhoods
from ou3d.geometry.terrain import height_above_terrain
from ou3d.geometry.voxels import Voxels
from ou3d.networks.grid import voxel_means, voxelize
from ou3d.networks.shape import HIDDEN, ShapeNetwork
from ou3d.settings.profiles import PROFILES
from ou3d.settings.shapes import SPRAWLING, VOTE_STEPS, network_voxel, shipped_weights

BLOCK, MARGIN = 512, 32  # in the network's voxels
ROWS = 16_384  # through the heads at once


class Recognition(NamedTuple):
    """Of each voxel. Lengths are the voxels' own."""

    shapes: np.ndarray  # [V, shapes]: the chance of each
    height: np.ndarray  # [V], above the terrain
    votes: np.ndarray  # int8 [V, 3], as a scene keeps them
    hidden: Tensor  # [V, HIDDEN]: what the network made of it


@cache
def shipped_network(scene_kind: str) -> ShapeNetwork:
    return ShapeNetwork.read(shipped_weights(scene_kind))


def network_inputs(measures: Tensor, places: Tensor) -> Tensor:
    """Float32 [N, INPUTS], from the measures and `places`, which are counted in the network's voxels."""
    return torch.cat([measures * (1 / STEPS), offsets(places)], 1)


def offsets(places: Tensor) -> Tensor:
    """Float32 [N, 4]: where each place is in its voxel. The mean of the last tells how thick a voxel's contents are."""
    within = 3 * (places - places.floor()).float() - 1.5
    return torch.cat([within, within[:, 2:] ** 2], 1)


def on_terrain(logits: Tensor, scene_kind: str) -> np.ndarray:
    return (logits.softmax(1)[:, : PROFILES[scene_kind].terrain].sum(1) > 0.5).cpu().numpy()


@torch.no_grad()
def recognise(
    voxels: Voxels, scene_kind: str, near: Neighbourhoods | None = None, network: ShapeNetwork | None = None
) -> Recognition:
    """`voxels` are zoomed as the kind of scene asks."""
    measures = torch.from_numpy(measure(voxels, near or find_neighbourhoods(voxels.xyz, voxels.size)))
    network, voxel = network or shipped_network(scene_kind), network_voxel(voxels.size)
    places, dtype = torch.from_numpy(voxels.xyz / np.float32(voxel)), fastest_dtype(torch.device("cpu"))
    hidden, votes = torch.empty(len(places), HIDDEN, dtype=dtype), torch.empty(len(places), 3)
    logits = torch.empty(len(places), network.heads.first.out_features)
    for own, around in blocks(places[:, :2].floor().int().numpy(), BLOCK, MARGIN):
        both = torch.from_numpy(np.concatenate([own, around]))
        inputs = network_inputs(measures[both], places[both])
        grid, rows = voxelize(places[both], 1)
        context = network.trunk(voxel_means(inputs, rows).to(dtype), grid)
        for start in range(0, len(own), ROWS):
            run = slice(start, min(start + ROWS, len(own)))
            at = both[run]
            hidden[at], logits[at], votes[at] = network.heads(context.index_select(0, rows[run]), inputs[run])
    first = on_terrain(logits, scene_kind)
    height = torch.from_numpy(height_above_terrain(voxels.xyz, first, CELL * voxel))
    for total, *given in zip(logits.split(ROWS), hidden.split(ROWS), height.split(ROWS), strict=True):
        total += network.heads.correction(*given)
    shapes, terrain = logits.softmax(1).numpy(), on_terrain(logits, scene_kind)
    sprawls = shapes @ np.isin(PROFILES[scene_kind].shapes, SPRAWLING).astype(np.float32) > 0.5
    votes[:, 2] = votes[:, 2].expm1().clamp(min=1 / VOTE_STEPS)
    votes[sprawls] = 0
    votes[terrain, 2] = -1 / VOTE_STEPS
    return Recognition(
        shapes,
        height_above_terrain(voxels.xyz, first & terrain, CELL * voxel),
        (VOTE_STEPS * votes).round().clamp(-127, 127).to(torch.int8).numpy(),
        hidden,
    )
