"""Ward's tree, exactly, with no table of all distances.

Ward's cost is reducible: merging two clusters that are each other's nearest brings neither closer to a third. So all
such pairs can merge in one round, and a floor under a cluster's costs stays true while others merge. A matrix product
gives each cluster a shortlist and a floor for everything off it; it is repeated only when the shortlist runs out.
"""

import numpy as np

from ou3d.core.jit import jit
from ou3d.geometry.groups import connected_groups

SHORTLIST = 16
BLOCK = 1024  # rows of a matrix product
CHUNK = 64  # columns that one vectorised test can rule out


def ward(points: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """The merges of `points` [N, D], which may stand for `sizes` [N] points each, as float64 [N - 1, 3].

    A row holds a point from either side and the height, which is scipy's. Rows are in order of height.
    Give repeated points once, with their size: they would merge one pair to a round.
    """
    count, total = len(points), 2 * len(points) - 1
    centre, size, floor = np.empty((total, points.shape[1])), np.ones(total), np.zeros(total)
    centre[:count], size[:count] = points - points.mean(0, dtype=np.float64), 1 if sizes is None else sizes
    square = np.pad(np.einsum("ij,ij->i", centre[:count], centre[:count]), (0, count - 1))
    shortlist, cost = np.full((total, SHORTLIST), -1), np.full((total, SHORTLIST), np.inf)
    parent, member = np.arange(total), np.arange(total)
    state = (centre, square, size, parent, shortlist, cost, floor)

    alive, merges, made = np.arange(count), [np.empty((0, 3))], count
    while len(alive) > 1:
        for precision in (np.float32, np.float64):  # the second only where rounding leaves a doubt
            if (unsure := cost[alive, 0] > floor[alive]).any():
                _search(alive[unsure], alive[~unsure], precision, state)
        nearest = shortlist[alive, 0]
        paired = (shortlist[nearest, 0] == alive) & (alive < nearest)
        if not paired.any():  # ties can form a ring
            paired[cost[alive, 0].argmin()] = True
        first, second = alive[paired], nearest[paired]
        merges.append(np.column_stack([member[first], member[second], np.sqrt(2 * cost[first, 0])]))
        new = np.arange(made, made := made + len(first))
        parent[first], parent[second], member[new] = new, new, member[first]
        alive = np.append(alive[parent[alive] == alive], new)
        _merge(first, second, alive, state)
    tree = np.concatenate(merges)
    return tree[np.argsort(tree[:, 2], kind="stable")]


def cut(tree: np.ndarray, clusters: int) -> np.ndarray:
    """The cluster of each point when that many are left."""
    first, second = tree[: len(tree) + 1 - clusters, :2].astype(np.int64).T
    return connected_groups(len(tree) + 1, first, second)


def _search(unsure: np.ndarray, sure: np.ndarray, precision: type, state: tuple) -> None:
    """New shortlists and floors for `unsure`, from squared distances that are lowered by what rounding could add."""
    centre, square, size, *_ = state
    clusters, width = np.append(unsure, sure), centre.shape[1]
    lowered = square[clusters] * (1 - 4 * np.sqrt(width + 2) * np.finfo(precision).eps)
    table = np.empty((len(clusters), width + 2), precision)
    _gather(centre, clusters, table)
    table[:, width], table[:, width + 1] = 1, lowered
    best = np.full((len(unsure), SHORTLIST + 1), -1)
    least: np.ndarray = np.full(best.shape, np.inf, precision)
    bar: np.ndarray = np.where(np.arange(len(clusters)) < len(unsure), np.inf, -np.inf).astype(precision)
    lightness = (1 / size[clusters]).astype(precision)
    for top in range(0, len(unsure), BLOCK):
        rows = table[top : min(top + BLOCK, len(unsure))]
        asking = np.column_stack([-2 * rows[:, :width], rows[:, width + 1], rows[:, width]])
        for left in range(top, len(clusters), 2 * BLOCK):  # each pair once, in pieces that stay in the cache
            _offer(asking @ table[left : left + 2 * BLOCK].T, top, left, clusters, lightness, best, least, bar)
    _adopt(unsure, best, bar, state)


@jit
def _gather(centre: np.ndarray, clusters: np.ndarray, table: np.ndarray) -> None:
    for row, cluster in enumerate(clusters):
        for column in range(centre.shape[1]):
            table[row, column] = centre[cluster, column]


@jit
def _offer(
    distances: np.ndarray,
    top: int,
    left: int,
    clusters: np.ndarray,
    lightness: np.ndarray,
    best: np.ndarray,
    least: np.ndarray,
    bar: np.ndarray,
) -> None:
    """Offer each pair to both its sides. The cost is the squared distance over the sum of the inverse sizes."""
    right = left + distances.shape[1]
    for i in range(top, top + len(distances)):
        for start in range(max(left, i + 1), right, CHUNK):
            end = min(start + CHUNK, right)
            costs, light, bars = distances[i - top, start - left : end - left], lightness[start:end], bar[start:end]
            own, own_bar, wanted = lightness[i], bar[i], False
            for k in range(len(costs)):
                costs[k] /= own + light[k]
                wanted |= (costs[k] < own_bar) | (costs[k] < bars[k])
            for k in range(len(costs) if wanted else 0):
                if costs[k] < bar[i]:
                    bar[i] = _insert(best, least, i, clusters[start + k], costs[k])
                if costs[k] < bars[k]:
                    bars[k] = _insert(best, least, start + k, clusters[i], costs[k])


@jit
def _adopt(clusters: np.ndarray, best: np.ndarray, bar: np.ndarray, state: tuple) -> None:
    floor, unknown = state[-1], np.full(SHORTLIST, np.nan)
    for row, cluster in enumerate(clusters):
        floor[cluster] = bar[row]
        _revise(cluster, best[row, :-1], unknown, state)


@jit
def _merge(first: np.ndarray, second: np.ndarray, alive: np.ndarray, state: tuple) -> None:
    centre, square, size, parent, shortlist, cost, floor = state
    for i, j in zip(first, second):  # noqa: B905 (numba has no strict)
        new = parent[i]
        size[new] = size[i] + size[j]
        centre[new] = (size[i] * centre[i] + size[j] * centre[j]) / size[new]
        square[new] = centre[new] @ centre[new]
    unknown, lightest = np.full(2 * SHORTLIST, np.nan), size[alive].min()
    for i, j in zip(first, second):  # noqa: B905
        # Lance and Williams' update, for the smallest stranger that there can be: it rises with the stranger's size.
        new, gain = parent[i], floor[i] + floor[j] - cost[i, 0]
        floor[new] = (size[i] * floor[i] + size[j] * floor[j] + lightest * gain) / (size[new] + lightest)
        _revise(new, np.concatenate((shortlist[i], shortlist[j])), unknown, state)
    for cluster in alive:
        if parent[shortlist[cluster, 0]] != shortlist[cluster, 0]:
            _revise(cluster, shortlist[cluster].copy(), cost[cluster].copy(), state)


@jit
def _revise(cluster: int, candidates: np.ndarray, known: np.ndarray, state: tuple) -> None:
    """Shortlist the cheapest of what `candidates` have become, by exact costs. The rest lower the floor."""
    centre, square, size, parent, shortlist, cost, floor = state
    shortlist[cluster], cost[cluster] = -1, np.inf
    for other, price in zip(candidates, known):  # noqa: B905
        while other >= 0 and parent[other] != other:
            other, price = parent[other], np.nan
        if other < 0 or other == cluster or other in shortlist[cluster]:
            continue
        if np.isnan(price):
            apart = max(square[cluster] + square[other] - 2 * (centre[cluster] @ centre[other]), 0)
            price = apart / (1 / size[cluster] + 1 / size[other])
        floor[cluster] = min(floor[cluster], max(price, cost[cluster, -1]))
        if price < cost[cluster, -1]:
            _insert(shortlist, cost, cluster, other, price)


@jit
def _insert(items: np.ndarray, keys: np.ndarray, row: int, item: int, key: float) -> float:
    """Into a row in rising order, which loses its last. Returns the key that is last now."""
    place = keys.shape[1] - 1
    while place and keys[row, place - 1] > key:
        items[row, place], keys[row, place] = items[row, place - 1], keys[row, place - 1]
        place -= 1
    items[row, place], keys[row, place] = item, key
    return keys[row, -1]
