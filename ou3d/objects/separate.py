"""Which columns are one object. Nothing here knows what a label means.

Cars and crowns touch, but their voxels vote for different middles. Buildings and surfaces cast no votes, and end where
their points do. What lies flat, as a photo of a row of cars does, can only be parted by its size.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from ou3d.core.cpus import cpu_count
from ou3d.geometry.groups import connected_groups, group_cells, group_mean, group_members
from ou3d.objects.columns import Columns

FINENESS = 2  # bins of votes on a cell's side
NEARBY = 24  # bins that each is compared with
REACH, LEAST_REACH = 0.3, 2.0  # within which votes are for one middle: as a share of its radius, and in cells
GAP = 3  # cells that are bridged on the terrain
# A thing is a piece of another if it has under this share of the area that its votes promise, or if they put its middle
# this share of its radius to one side.
SCRAP, ASIDE = 0.06, 0.5


def separate(columns: Columns, usual: Sequence[float] = ()) -> np.ndarray:
    """Each column's object, numbered from 1; 0 for scraps that belong to none.

    `usual` has for each label the columns that one object covers, or 0 if what lies flat is not to be parted.
    """
    voxels, on_terrain, voters = columns.sums[:, :3].T
    voting, (a, b) = voters > voxels / 2, columns.touching()
    means = columns.sums[:, 3:] / np.maximum(voters, 1)[:, None]
    level, size = ~voting & (on_terrain > voxels / 2), np.append(usual, 0).take(columns.keys[:, 0], mode="clip")
    parted = level & (size > 0)
    alike = ~(voting[a] | voting[b]) & (parted[a] == parted[b])
    group = connected_groups(len(voting), a[alike], b[alike])
    if parted.any():
        group[parted] = group.max() + 1 + _parts(group[parted], columns.keys[parted, 1:], size[parted])
    if (level := level & ~parted).any():  # water answers only here and there
        coarse, cell = Columns.pooled(columns.keys[level] // (1, GAP, GAP), columns.sums[level])
        patch = connected_groups(len(coarse.keys), *coarse.touching())[cell]
        group = connected_groups(len(group) + len(patch), group[level], len(group) + patch)[group]
    if voting.any():
        middles = columns.keys[voting, 1:] + means[voting, :2].astype(float)
        group[voting] = group.max() + 1 + _summits(columns.keys[voting, 0], middles, means[voting, 2])
    group = group_cells(group[:, None])
    area, is_thing = np.bincount(group), group_mean(group, voting) > 0
    mean = group_mean(group, means - (0.5, 0.5, 0))
    aside, radius = np.hypot(*mean[:, :2].T), mean[:, 2]
    scrap = is_thing & ((area < SCRAP * 2 * np.pi * radius**2) | (aside > np.maximum(ASIDE * radius, 0.7)))
    owner = _absorbed(group[a], group[b], area, scrap | (~is_thing & (area < 8)))
    return group_cells(np.append(np.where(scrap[owner], -1, owner)[group], -1)[:, None])[:-1].astype(np.uint32)


def _parts(group: np.ndarray, xy: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Each group cut across its length, again and again, into parts of about `size` columns."""
    part, waiting = np.empty(len(group), int), group_members(group_cells(group[:, None]))
    while waiting:
        rows = waiting.pop()
        if (count := round(len(rows) / size[rows[0]])) < 2:
            part[rows] = rows.min()
        else:
            along = xy[rows] @ np.linalg.eigh(np.cov(xy[rows].T))[1][:, 1]
            waiting += np.split(rows[np.argsort(along, kind="stable")], [len(rows) * (count // 2) // count])
    return part


def _summits(label: np.ndarray, middles: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """The peak of the votes' density that each vote climbs to: quick shift (Vedaldi and Soatto 2008), on bins."""
    pile = group_cells(np.column_stack([label, np.floor(FINENESS * middles)]).astype(np.int64))
    weight, reach = np.bincount(pile), np.maximum(REACH * group_mean(pile, radius), LEAST_REACH)[:, None]
    places = np.empty((len(weight), 3))
    places[pile] = np.column_stack([middles, 1e3 * label])
    distance, near = cKDTree(places).query(places, range(1, min(NEARBY, len(places)) + 1), workers=cpu_count())
    density = (weight[near] * np.exp(-2 * (distance / reach) ** 2)).sum(1)
    rank = np.argsort(np.argsort(density, kind="stable"))
    higher = (rank[near] > rank[:, None]) & (distance < reach)
    summit = np.where(higher.any(1), near[np.arange(len(near)), higher.argmax(1)], np.arange(len(near)))
    return _roots(summit)[pile]


def _absorbed(a: np.ndarray, b: np.ndarray, area: np.ndarray, small: np.ndarray) -> np.ndarray:
    """What each group becomes part of, once the small have joined the larger one that they touch most."""
    a, b = np.append(a, b), np.append(b, a)
    up = small[a] & ((area[b] > area[a]) | ((area[b] == area[a]) & (b > a)))
    pairs, border = np.unique(a[up].astype(np.int64) * len(area) + b[up], return_counts=True)
    owner, (piece, whole) = np.arange(len(area)), np.divmod(pairs[np.argsort(border, kind="stable")], len(area))
    owner[piece] = whole  # the last assignment stands
    return _roots(owner)


def _roots(parent: np.ndarray) -> np.ndarray:
    while (parent != (further := parent[parent])).any():
        parent = further
    return parent
