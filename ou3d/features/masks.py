"""Regions of a view and a feature for each (III-C1), from one encoder pass per window."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, batched, groupby, pairwise, starmap
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import normalize

from ou3d.core.devices import in_batches
from ou3d.encoders import family
from ou3d.encoders.vision import VisionEncoder
from ou3d.features.regions import region_weights, renumber
from ou3d.features.sam import SegmentAnything
from ou3d.features.windows import busy_windows, packed
from ou3d.files.layouts import PARTS, WHOLES, Masks, Scene, View
from ou3d.settings import Masking
from ou3d.views.aim import WINDOW

SHARING = 8  # views whose windows are packed together
COARSE = 3.0  # voxels per pixel, from which parts are too small to tell apart and wholes are the regions


class Divided(NamedTuple):
    """A view, and its regions as `renumber` gives them."""

    view: View
    region: np.ndarray
    labels: np.ndarray
    level: int | None = None  # if the labels are superpoints


class Masker:
    """Holds the models, which load once however many scenes follow."""

    def __init__(self, masking: Masking, device: torch.device) -> None:
        self.encoder: VisionEncoder = family(masking.model).Vision(masking.model, device)
        self.sam = SegmentAnything(masking.sam_model, masking.sam_points, device) if masking.regions == "sam" else None

    def __call__(self, scene: Scene, views: Iterable[View]) -> Iterator[tuple[View, Masks]]:
        def kind_of_sheet(view: View) -> tuple[float, float] | None:
            """Those of one scale and dip, which sets the weight, share windows: pieces then lie among their like."""
            return (view.camera.resolution, view.camera.weight) if view.camera.orthographic else None

        for sheet, alike in groupby(views, kind_of_sheet):
            for some in batched(alike, SHARING if sheet else 1, strict=False):
                yield from zip(some, self.describe([self._divided(scene, view) for view in some]), strict=True)

    def _divided(self, scene: Scene, view: View) -> Divided:
        if self.sam:
            return Divided(view, *renumber(self.sam(view.rgb, view.index >= 0)))
        level = WHOLES if view.camera.resolution > COARSE * scene.survey.voxel else PARTS
        return Divided(view, *renumber(np.where(view.index >= 0, scene.superpoints[level][view.index], -1)), level)

    def describe(self, views: Sequence[Divided]) -> Iterator[Masks]:
        bounds = list(accumulate((len(each.labels) for each in views), initial=0))
        windows = (
            busy_windows(each.view.rgb, np.where(each.region < 0, -1, each.region + start))
            for each, start in zip(views, bounds, strict=False)
        )
        images, regions = map(np.concatenate, zip(*windows, strict=True))
        if (camera := views[0].view.camera).orthographic and not camera.draws_map:  # on a map, it would cost cars
            images, regions = packed(images, regions)
        features, patches = pool_regions(self.encoder, images, regions, bounds[-1])
        for (view, region, labels, level), own in zip(views, starmap(slice, pairwise(bounds)), strict=True):
            superpoint = None if level is None else labels
            yield Masks(region, features[own], region_weights(view, patches[own]), level, superpoint)


def pool_regions(
    encoder: VisionEncoder, images: np.ndarray, regions: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's feature, from patches weighted by how much of them it covers; and its size in patches."""
    line = np.arange(WINDOW) * encoder.grid // WINDOW
    patch_of_pixel, per_window = line[:, None] * encoder.grid + line, encoder.grid**2
    sums, patches = torch.zeros(count, encoder.width), np.zeros(count, np.float32)

    def pool(some: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        local, present = renumber(regions[some])
        inside = local >= 0
        patch = (patch_of_pixel + per_window * np.arange(len(local))[:, None, None])[inside]
        share = np.full(len(patch), per_window / WINDOW**2, np.float32)
        cover = sparse.csr_array((share, (local[inside], patch)), (len(present), per_window * len(local)))
        return present, encoder.pool(images[some], cover), cover.sum(axis=1)

    for present, pooled, area in in_batches(pool, len(images), 128 if encoder.device.type == "cuda" else 4):
        sums.index_add_(0, torch.from_numpy(present), torch.from_numpy(pooled))
        patches[present] += area
    return normalize(sums, out=sums).half().numpy(), patches
