"""One feature per place from many views (III-D)."""

import logging
from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.threads import together
from ou3d.core.vectors import normalised
from ou3d.features.regions import renumber
from ou3d.files.layouts import PARTS, PHOTO, WHOLES, Features, Hits, Masks, Scene
from ou3d.geometry.groups import group_any, group_mean
from ou3d.settings import Fusing

log = logging.getLogger(__name__)

RUN = 2048  # superpoints whose sums stay in the cache
RENDER_WEIGHT = 1 / 16  # beside a photo of the same part


def fuse(scene: Scene, space: Space, pairs: Iterable[tuple[Masks, Hits]], fusing: Fusing) -> Features:
    """Eqs. 12-15. The paper fuses only the hits that it samples. That starves a query, so by default all are fused."""
    paper = fusing.preset == "paper"
    pool = _PerVoxel(scene) if paper else _PerSuperpoint(scene, PARTS)
    overview = _PerSuperpoint(scene, WHOLES)
    seen, sample, in_photo = np.zeros((3, len(scene.xyz)), bool)
    random = np.random.default_rng(fusing.seed)
    for masks, hits in pairs:
        if len(hits.voxel):
            drawn = balanced_sample(hits.region, fusing, random)
            sample[hits.voxel[drawn]] = True
            if paper:
                hits = Hits(hits.voxel[drawn], hits.region[drawn], hits.source)
            pool.add(masks, hits)
            if hits.overview and not scene.shows_only_shape:
                overview.add(masks, hits)
            seen[hits.voxel] = True
            in_photo[hits.voxel] |= hits.source == PHOTO
    if not seen.any():
        raise UserError("no view sees any point of the cloud; check that the cameras belong to it, and --unit and --up")
    unit_of_voxel, weights, table = pool.factors(seen)
    photographed = group_any(unit_of_voxel, in_photo)[unit_of_voxel] if in_photo.any() else None
    coarse = overview.written_out() if overview.seen.any() and photographed is None else None
    return Features(space, unit_of_voxel, weights, table, None, seen, sample, photographed, coarse)


def report_coverage(scene: Scene, seen: np.ndarray) -> float:
    share = float(np.append(seen, False)[scene.voxel_of_point].mean())
    log.info(f"the views see {share:.1%} of the points")
    return share


def balanced_sample(region: np.ndarray, fusing: Fusing, random: np.random.Generator) -> np.ndarray:
    """Indices of at most τ hits from each region, where τ is the mean size of the k smallest."""
    size = np.bincount(region)
    tau = max(round(np.sort(size[size > 0])[: fusing.smallest_masks].mean()), fusing.least_sample)
    order = np.argsort(region + random.random(len(region)))
    return order[np.arange(len(region)) - (np.cumsum(size) - size)[region[order]] < tau]


class _PerVoxel:
    """The paper's mean over views, kept as weights on the regions' own features."""

    def __init__(self, scene: Scene) -> None:
        self.xyz = scene.xyz
        self.blocks: list[sparse.coo_array] = []
        self.tables: list[np.ndarray] = []

    def add(self, masks: Masks, hits: Hits) -> None:
        ones = np.ones(len(hits.voxel), np.float32)
        self.blocks.append(sparse.coo_array((ones, (hits.voxel, hits.region)), (len(self.xyz), len(masks.features))))
        self.tables.append(masks.features)

    def factors(self, seen: np.ndarray) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        weights = sparse.hstack(self.blocks, "csr")[seen]
        views = np.diff(weights.indptr)
        weights.data /= np.repeat(views, views)
        return _nearest_seen(self.xyz, seen), weights, np.concatenate(self.tables)


class _PerSuperpoint:
    """The mean for each at a level. A view counts by its regions' weights, however many voxels it sees."""

    def __init__(self, scene: Scene, level: int) -> None:
        self.group, self.looks = scene.superpoints[level], scene.looks
        if level != PARTS:
            of_part = np.empty(len(self.looks), np.int32)
            of_part[scene.superpoints[PARTS]] = self.group
            self.looks = group_mean(of_part, self.looks)
        self.sums, self.seen = np.zeros((len(self.looks), 0), np.float32), np.zeros(len(self.looks), bool)

    def add(self, masks: Masks, hits: Hits) -> None:
        if not self.sums.size:
            self.sums = np.zeros((len(self.looks), masks.features.shape[1]), np.float32)
        local, present = renumber(self.group.take(hits.voxel))
        share = (masks.weight.take(hits.region) / np.bincount(local).take(local)).astype(np.float32)
        share *= 1 if hits.source == PHOTO else RENDER_WEIGHT
        mix = sparse.csr_array((share, (local, hits.region)), (len(present), len(masks.features)))

        def add_run(run: slice) -> None:
            used = np.unique((some := mix[run]).indices)
            self.sums[present[run]] += some[:, used] @ masks.features[used].astype(np.float32)

        together(*(partial(add_run, slice(start, start + RUN)) for start in range(0, len(present), RUN)))
        self.seen[present] = True

    def factors(self, _: np.ndarray) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        row, table = self._rows()
        return row[self.group], sparse.eye_array(len(table), dtype=np.float32, format="csr"), table

    def written_out(self) -> np.ndarray:
        row, table = self._rows()
        return table[row]

    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        # Ground under a tree borrows from the ground beside it, not from the tree.
        return _nearest_seen(self.looks, self.seen), normalised(self.sums[self.seen]).astype(np.float16)


def _nearest_seen(places: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each place, the rank among the seen ones of itself or else of the nearest."""
    rank = np.cumsum(seen, dtype=np.int32) - 1
    if not seen.all():
        rank[~seen] = cKDTree(places[seen], balanced_tree=False).query(places[~seen])[1]
    return rank
