"""What each voxel is, by its shape alone. The network finds the terrain, and the terrain then informs the network."""

from collections.abc import Callable
from functools import cache, partial
from math import cos, sin
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ou3d.core.devices import fastest_dtype, side_by_side
from ou3d.geometry.groups import blocks
from ou3d.geometry.measures import CELL, STEPS, measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.terrain import height_above_terrain
from ou3d.geometry.voxels import Voxels
from ou3d.networks.grid import voxelize
from ou3d.networks.shape import HIDDEN, INPUTS, ShapeNetwork
from ou3d.settings.profiles import PROFILES
from ou3d.settings.shapes import SPRAWLING, VOTE_STEPS, network_voxel, shipped_weights

BLOCK, MARGIN = 256, 16  # in the network's voxels
SPARSE = 0.5  # metres: voxels this wide are few, and much depends on where the network's grid happens to cut them
TURNS = (1.0, 2.5, 4.1)  # radians, for further looks at those
ROWS = 16_384  # through the heads at once


class Recognition(NamedTuple):
    """Of each voxel. Lengths are the voxels' own."""

    shapes: np.ndarray  # [V, shapes]: the chance of each
    height: np.ndarray  # [V], above the terrain
    votes: np.ndarray  # int8 [V, 3], as a scene keeps them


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
    return (logits.T.softmax(0)[: PROFILES[scene_kind].terrain].sum(0) > 0.5).cpu().numpy()


class _Guess(NamedTuple):
    """What the first heads give for each voxel. As whole arrays, their memory goes back to the system when freed."""

    hidden: Tensor  # float16 [V, HIDDEN]
    logits: np.ndarray  # [shapes, V]
    votes: np.ndarray


def recognise(
    voxels: Voxels, scene_kind: str, measured: np.ndarray | None = None, network: ShapeNetwork | None = None
) -> Recognition:
    """`voxels` are zoomed as the kind of scene asks, and may have been `measured` already."""
    if measured is None:
        measured = measure(voxels, find_neighbourhoods(voxels.xyz, voxels.size))
    measures = torch.from_numpy(measured)
    network, voxel, profile = network or shipped_network(scene_kind), network_voxel(voxels.size), PROFILES[scene_kind]
    places, turns = torch.from_numpy(voxels.xyz / np.float32(voxel)), TURNS * (voxels.size > SPARSE)
    hidden, shapes, votes = _mean_guess(partial(_first_look, network, measures, len(profile.shapes)), places, turns)
    terrain = np.concatenate([on_terrain(run, scene_kind) for run in torch.from_numpy(shapes.T).split(ROWS)])
    height, sprawling = height_above_terrain(voxels.xyz, terrain, CELL * voxel), np.isin(profile.shapes, SPRAWLING)

    def correct(run: slice) -> None:
        correction = network.heads.correction(hidden[run].to(_dtype()), torch.from_numpy(height[run]))
        shapes[:, run] = chance = (torch.from_numpy(shapes[:, run]) + correction.T).softmax(0).numpy()
        votes[run][chance[sprawling].sum(0) > 0.5] = 0
        votes[run][still := chance[: profile.terrain].sum(0) > 0.5, 2] = -1
        terrain[run] &= still

    side_by_side([partial(correct, slice(start, start + ROWS)) for start in range(0, len(height), ROWS)])
    return Recognition(shapes.T, height_above_terrain(voxels.xyz, terrain, CELL * voxel), votes)


def _dtype() -> torch.dtype:
    return fastest_dtype(torch.device("cpu"))


def _mean_guess(look: Callable[[Tensor], _Guess], places: Tensor, turns: tuple[float, ...]) -> _Guess:
    """Of the places as they are, and on grids that are turned and shifted. The votes are the first look's."""
    hidden, logits, votes = look(places)
    for count, turn in enumerate(turns, 2):
        rotation = places.new_tensor([[cos(turn), sin(turn), 0], [-sin(turn), cos(turn), 0], [0, 0, 1]])
        other = look(places @ rotation + (count - 1) / (len(turns) + 1))
        hidden.lerp_(other.hidden, 1 / count)
        torch.from_numpy(logits).lerp_(torch.from_numpy(other.logits), 1 / count)
        del other  # before the next is made
    return _Guess(hidden, logits, votes)


def _first_look(network: ShapeNetwork, measures: Tensor, shapes: int, places: Tensor) -> _Guess:
    """Inputs are made twice, a run at a time, which costs less than keeping them."""
    count = len(places)
    guess = _Guess(
        torch.empty(count, HIDDEN, dtype=torch.half),
        np.empty((shapes, count), np.float32),
        np.empty((count, 3), np.int8),
    )

    def inputs(at: Tensor) -> Tensor:
        return network_inputs(measures.index_select(0, at), places.index_select(0, at))

    def look(own: np.ndarray, around: np.ndarray) -> None:
        both = torch.from_numpy(np.concatenate([own, around]))
        grid, rows = voxelize(places.index_select(0, both), 1)
        sums = torch.zeros(len(grid), INPUTS)
        for at, row in zip(both.split(ROWS), rows.split(ROWS), strict=True):
            sums.index_add_(0, row, inputs(at))
        context = network.trunk(sums.div_(torch.bincount(rows)[:, None]).to(_dtype()), grid)
        for at, row in zip(both[: len(own)].split(ROWS), rows[: len(own)].split(ROWS), strict=True):
            hidden, logits, votes = network.heads(context.index_select(0, row), inputs(at))
            guess.hidden[at], guess.logits[:, at.numpy()] = hidden.half(), logits.T.numpy()
            guess.votes[at.numpy()] = _in_steps(votes)

    pieces = sorted(blocks(places[:, :2].floor().int().numpy(), BLOCK, MARGIN), key=lambda block: -len(block[0]))
    side_by_side([partial(look, *block) for block in pieces])
    return guess


def _in_steps(votes: Tensor) -> np.ndarray:
    votes[:, 2] = votes[:, 2].expm1().clamp(min=1 / VOTE_STEPS)
    return votes.mul_(VOTE_STEPS).round_().clamp_(-127, 127).to(torch.int8).numpy()
