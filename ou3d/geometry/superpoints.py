"""Nested superpoints, by merging neighbours under Ward's criterion."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ou3d.core.jit import jit, parallel_jit
from ou3d.core.threads import together
from ou3d.geometry.groups import stable_order

INFINITE = 0x7F800000  # as the bits of a float32


def grow_superpoints(
    xyz: np.ndarray, traits: np.ndarray, neighbours: np.ndarray, area: float, sizes: Sequence[float]
) -> np.ndarray:
    """The superpoint of each point at each of `sizes` (m², rising), as int32 [levels, N].

    Two regions merge while the variance that this adds stays under the level's size. A difference of 1 in
    `traits` [N, D] keeps regions of that size apart; where traits are even, position alone ends the growth, at
    some tens of times the size. Each point stands for `area` m².
    """
    mean, weight = np.hstack([xyz, traits], dtype=np.float32), np.full(len(xyz), area, np.float32)
    start, adjacent = np.arange(len(xyz) + 1) * neighbours.shape[1], neighbours.ravel()
    region, levels = np.arange(len(xyz), dtype=np.int32), []
    for size in sizes:
        merged = np.arange(len(mean), dtype=np.int32)
        scale = tuple(np.array([0.01 / size] * 3 + [1] * traits.shape[1], np.float32))  # so its length is compiled in
        while True:
            partner, cost = np.empty(len(mean), np.int32), np.empty(len(mean), np.float32)
            _cheapest(len(mean), mean, weight, start, adjacent, scale, partner, cost)
            due = np.flatnonzero(cost < size / 2)
            if len(due) <= len(mean) // 200:  # the last few merges would cost as many rounds as all the rest
                break
            order = due[stable_order(cost[due].view(np.int32))]  # positive floats sort as their bits
            parent = _parents(order, partner)
            (start, adjacent), (mean, weight), merged = together(
                partial(_rejoined, parent, start, adjacent),
                partial(_pooled, parent, mean, weight),
                partial(parent.take, merged),
            )
        region = merged[region]
        levels.append(region)
    return np.stack(levels)


@partial(parallel_jit, fastmath={"reassoc"})
def _cheapest(
    first: int,
    last: int,
    mean: np.ndarray,
    weight: np.ndarray,
    start: np.ndarray,
    adjacent: np.ndarray,
    scale: tuple[float, ...],
    partner: np.ndarray,
    cost: np.ndarray,
) -> None:
    """Each region's cheapest partner, and the cost of merging with it."""
    for i in range(first, last):
        least = np.int64(INFINITE << 32)  # the cost's bits above the partner's, which spares a branch
        for n in range(np.uint64(start[i]), np.uint64(start[i + 1])):
            j, unlike = np.uint32(adjacent[n]), np.float32(0)
            for k in range(len(scale)):
                unlike += scale[k] * (mean[i, k] - mean[j, k]) ** 2
            added = np.float32(unlike * weight[i] * weight[j] / (weight[i] + weight[j]))
            least = min(least, (INFINITE if j == i else np.int64(added.view(np.int32))) << 32 | np.int64(j))
        partner[i], cost[i] = least & 0xFFFFFFFF, np.int32(least >> 32).view(np.float32)


def _parents(order: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """New region numbers once each region in `order` has joined its partner. Merges never form chains."""
    own = np.arange(len(partner), dtype=np.int32)
    _pair(order, partner, root := own.copy(), np.zeros(len(partner), bool))
    return np.cumsum(root == own, dtype=np.int32).take(root) - 1


@jit
def _pair(order: np.ndarray, partner: np.ndarray, root: np.ndarray, busy: np.ndarray) -> None:
    for i in order:
        if not busy[i] and root[partner[i]] == partner[i]:
            root[i], busy[i], busy[partner[i]] = partner[i], True, True


def _pooled(parent: np.ndarray, mean: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and weights of the merged regions."""
    count = parent.max() + 1
    means, weights = np.zeros((count, mean.shape[1]), np.float32), np.zeros(count, np.float32)
    _pool(parent, mean, weight, means, weights)
    return means, weights


@jit
def _pool(parent: np.ndarray, mean: np.ndarray, weight: np.ndarray, means: np.ndarray, weights: np.ndarray) -> None:
    for i, p in enumerate(parent):
        weights[p] += weight[i]
        share = weight[i] / weights[p]
        for k in range(mean.shape[1]):
            means[p, k] += (mean[i, k] - means[p, k]) * share


def _rejoined(parent: np.ndarray, start: np.ndarray, adjacent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Adjacency lists of the merged regions."""
    first_child, listed_by = np.full((2, parent.max() + 1), -1, np.int32)
    new_start, new_adjacent = np.zeros(len(first_child) + 1, np.int64), np.empty(len(adjacent) + 1, np.int32)
    _rejoin(parent, start, adjacent, first_child, np.empty_like(parent), listed_by, new_start, new_adjacent)
    return new_start, new_adjacent[: new_start[-1]]


@jit
def _rejoin(
    parent: np.ndarray,
    start: np.ndarray,
    adjacent: np.ndarray,
    first_child: np.ndarray,
    sibling: np.ndarray,
    listed_by: np.ndarray,
    new_start: np.ndarray,
    new_adjacent: np.ndarray,
) -> None:
    for i, p in enumerate(parent):
        sibling[i], first_child[p] = first_child[p], i
    end = 0
    for p in range(len(first_child)):
        listed_by[p], i = p, first_child[p]
        while i >= 0:
            for n in range(np.uint64(start[i]), np.uint64(start[i + 1])):
                other = np.uint32(parent[np.uint32(adjacent[n])])  # written in any case, and kept if it is new
                new_adjacent[end], end, listed_by[other] = other, end + (listed_by[other] != p), p
            i = sibling[i]
        new_start[p + 1] = end
