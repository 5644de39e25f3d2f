"""Nested superpoints, by merging neighbours under Ward's criterion."""

from collections.abc import Sequence

import numpy as np
from numba import prange

from ou3d.core.jit import jit, parallel_jit
from ou3d.geometry.groups import stable_order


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
        while True:
            partner, cost = _cheapest(mean, weight, start, adjacent, 0.01 / size)
            due = np.flatnonzero(cost < size / 2)
            if len(due) <= len(mean) // 200:  # the last few merges would cost as many rounds as all the rest
                break
            parent = _pair(due[stable_order(cost[due].view(np.int32))], partner)  # positive floats sort as their bits
            mean, weight, start, adjacent = _contract(parent, mean, weight, start, adjacent)
            merged = parent[merged]
        region = merged[region]
        levels.append(region)
    return np.stack(levels)


@parallel_jit
def _cheapest(
    mean: np.ndarray, weight: np.ndarray, start: np.ndarray, adjacent: np.ndarray, compactness: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's cheapest partner, and the cost of merging with it."""
    partner, cost = np.zeros(len(mean), np.int32), np.full(len(mean), np.inf, np.float32)
    for i in prange(len(mean)):
        for j in adjacent[start[i] : start[i + 1]]:
            apart = unlike = np.float32(0)
            for k in range(3):
                apart += (mean[i, k] - mean[j, k]) ** 2
            for k in range(3, mean.shape[1]):
                unlike += (mean[i, k] - mean[j, k]) ** 2
            added = (unlike + compactness * apart) * weight[i] * weight[j] / (weight[i] + weight[j])
            if j != i and added < cost[i]:
                partner[i], cost[i] = j, added
    return partner, cost


@jit
def _pair(order: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """New region numbers once each region in `order` has joined its partner. Merges never form chains."""
    root, busy = np.arange(len(partner)), np.zeros(len(partner), np.bool_)
    for i in order:
        if not busy[i] and root[partner[i]] == partner[i]:
            root[i], busy[i], busy[partner[i]] = partner[i], True, True
    number = np.cumsum(root == np.arange(len(root))) - 1
    return number[root].astype(np.int32)


@jit
def _contract(
    parent: np.ndarray, mean: np.ndarray, weight: np.ndarray, start: np.ndarray, adjacent: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Means, weights and adjacency lists of the merged regions."""
    count = parent.max() + 1
    new_mean, new_weight = np.zeros((count, mean.shape[1]), np.float32), np.zeros(count, np.float32)
    first_child, sibling = np.full(count, -1), np.empty(len(parent), np.int64)
    for i, p in enumerate(parent):
        new_weight[p] += weight[i]
        for k in range(mean.shape[1]):
            new_mean[p, k] += (mean[i, k] - new_mean[p, k]) * weight[i] / new_weight[p]
        sibling[i], first_child[p] = first_child[p], i

    new_start, new_adjacent = np.zeros(count + 1, np.int64), np.empty_like(adjacent)
    listed_by, end = np.full(count, -1, np.int32), 0
    for p in range(count):
        listed_by[p], i = p, first_child[p]
        while i >= 0:
            for j in adjacent[start[i] : start[i + 1]]:
                if listed_by[parent[j]] != p:
                    listed_by[parent[j]], new_adjacent[end], end = p, parent[j], end + 1
            i = sibling[i]
        new_start[p + 1] = end
    return new_mean, new_weight, new_start, new_adjacent[:end]
