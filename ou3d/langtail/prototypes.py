"""From the features of superpoints to prototypes at several levels, in two branches (§3.2)."""

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.files.layouts.langtail import Prototypes
from ou3d.geometry.groups import group_sums
from ou3d.langtail.spectral import global_patterns, kmeans
from ou3d.langtail.superpoints import CUES
from ou3d.langtail.ward import cut, ward
from ou3d.settings.langtail import MOST_SUPERPOINTS, Clustering

CUE_WEIGHT = 2.0  # what a difference of 1 in a cue counts for, in units of the features' spread
SIZE_POWER = 1 / 6  # in merging prototypes; Ward's is 1
VOTE_WEIGHT = 4.0  # there, of the entities that a prototype covers, beside its vector


def require_enough(superpoints: int, clustering: Clustering, what: str = "superpoints") -> None:
    if superpoints < clustering.counts[0]:
        raise UserError(
            f"{superpoints} {what} cannot form {clustering.counts[0]} clusters; give more clouds, or smaller --levels"
        )


def discover(described: np.ndarray, space: Space, clustering: Clustering, most: int = MOST_SUPERPOINTS) -> Prototypes:
    """Eqs. 8 and 9, from `most` of the rows of `describe`. Each counts once whatever its size, to suit rare things."""
    spread = float(np.sqrt(described[:, :-CUES].var(axis=0).sum()))
    cue_weight = CUE_WEIGHT * spread * clustering.with_priors
    rows = _distinct(_weighted(described, cue_weight))  # unseen superpoints repeat the features that they borrow
    require_enough(len(rows), clustering, "distinct superpoints")
    random, partitions = np.random.default_rng(clustering.seed), []
    rows = rows[np.sort(random.permutation(len(rows))[:most])]
    for branch in clustering.branch_names:
        points = rows if branch == "local" else global_patterns(rows, clustering.patterns, random)
        if clustering.method == "ward":
            tree = ward(points)
            partitions += [cut(tree, count) for count in clustering.counts]
        else:
            partitions += [kmeans(points, count, random) for count in clustering.counts]

    # In both branches a prototype is a mean of features, so the graph is not needed to use one.
    sums = np.concatenate([group_sums(each, rows, each.max() + 1) for each in partitions])
    sizes = [np.bincount(each) for each in partitions]
    head, members = np.repeat(np.arange(len(sizes), dtype=np.int32), list(map(len, sizes))), np.concatenate(sizes)
    cues = (sums[:, -CUES:] / members[:, None]).astype(np.float32)
    return Prototypes(space, normalised(sums[:, :-CUES]), cues, cue_weight, head, members, None, None)


def closeness(described: np.ndarray, prototypes: Prototypes, cues: bool = True) -> np.ndarray:
    """[rows, prototypes]: the cosine, less half the squared distance between the cues, up to a constant in a row."""
    if not cues:
        return described[:, :-CUES] @ prototypes.vectors.T
    centres = np.hstack([prototypes.vectors, prototypes.cues])
    return _weighted(described, prototypes.cue_weight) @ centres.T - np.square(prototypes.cues).sum(axis=1) / 2


def pseudo_labels(described: np.ndarray, prototypes: Prototypes) -> np.ndarray:
    """The nearest prototype within each head, as int16 [superpoints, heads]."""
    per_head = np.split(closeness(described, prototypes), np.cumsum(np.bincount(prototypes.head))[:-1], axis=1)
    return np.stack([each.argmax(axis=1) for each in per_head], axis=1).astype(np.int16)


def merge(prototypes: Prototypes, classes: int) -> np.ndarray:
    """The class of each prototype, by merging the cheapest pair until `classes` are left.

    Ward's cost would sooner halve a common class than leave a rare one alone, while with no regard to size an oddity
    outlasts the difference between two common classes. So Ward's factor for size is softened.
    Where no cues say which differences matter, the entities that the prototypes cover do.
    """
    if classes == len(prototypes.vectors):
        return np.arange(classes)
    votes = None if prototypes.cue_weight else prototypes.votes
    beside = prototypes.cues if votes is None else VOTE_WEIGHT * normalised(np.sqrt(votes))
    centre = np.hstack([prototypes.vectors, beside], dtype=np.float64)
    size, owner = prototypes.superpoints.astype(np.float64), np.arange(len(centre))

    def costs(i: int) -> np.ndarray:
        cost = np.square(centre - centre[i]).sum(axis=1) * (size * size[i] / (size + size[i])) ** SIZE_POWER
        return np.where((size > 0) & (owner != i), cost, np.inf)

    cost = np.stack([costs(i) for i in range(len(centre))])
    for _ in range(len(centre) - classes):
        i, j = divmod(int(cost.argmin()), len(centre))
        centre[i] = np.average(centre[[i, j]], axis=0, weights=size[[i, j]])
        size[i], size[j], owner[owner == j] = size[i] + size[j], 0, i
        cost[i] = cost[:, i] = costs(i)
        cost[j] = cost[:, j] = np.inf
    return np.unique(owner, return_inverse=True)[1]


def _weighted(described: np.ndarray, cue_weight: float) -> np.ndarray:
    return np.hstack([described[:, :-CUES], cue_weight * described[:, -CUES:]])


def _distinct(rows: np.ndarray) -> np.ndarray:
    """In an order of their own. Rows that differ only by the rounding of a mean count as the same."""
    keys = np.round(rows * 4096).astype(np.int16, order="C")
    return rows[np.unique(keys.view(f"V{keys.strides[0]}"), return_index=True)[1]]
