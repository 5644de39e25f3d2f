"""Regions of a view and a feature for each (III-C1), from one encoder pass per window."""

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import normalize

from ou3d.core.devices import in_batches
from ou3d.encoders import family
from ou3d.encoders.vision import VisionEncoder
from ou3d.features.regions import region_weights, renumber
from ou3d.features.sam import SegmentAnything
from ou3d.files.layouts import PARTS, WHOLES, Masks, Scene, View
from ou3d.settings import Masking
from ou3d.views.aim import WINDOW

EMPTIEST = 0.01  # share of a window that regions must cover for it to be encoded
COARSE = 3.0  # voxels per pixel, from which parts are too small to tell apart and wholes are the regions


class Masker:
    """Holds the models, which load once however many scenes follow."""

    def __init__(self, masking: Masking, device: torch.device) -> None:
        self.encoder: VisionEncoder = family(masking.model).Vision(masking.model, device)
        self.sam = SegmentAnything(masking.sam_model, masking.sam_points, device) if masking.regions == "sam" else None

    def __call__(self, scene: Scene, view: View) -> Masks:
        if self.sam:
            return self.describe(view, self.sam(view.rgb, view.index >= 0))
        level = WHOLES if view.camera.resolution > COARSE * scene.survey.voxel else PARTS
        return self.describe(view, np.where(view.index >= 0, scene.superpoints[level][view.index], -1), level)

    def describe(self, view: View, labels: np.ndarray, level: int | None = None) -> Masks:
        """The regions that `labels` [H, W] number, which are superpoints if they have a level."""
        region, old_label = renumber(labels)
        features, patches = pool_regions(self.encoder, view.rgb, region)
        return Masks(region, features, region_weights(view, patches), level, None if level is None else old_label)


def pool_regions(encoder: VisionEncoder, rgb: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's feature, from patches weighted by how much of them it covers; and its size in patches."""
    images, regions = _windows(rgb, 128), _windows(region, -1)
    covered = (regions >= 0).mean(axis=(1, 2))
    busy = np.flatnonzero((covered > 0) & (covered >= min(EMPTIEST, covered.max())))
    line = np.arange(WINDOW) * encoder.grid // WINDOW
    patch_of_pixel, per_window = line[:, None] * encoder.grid + line, encoder.grid**2
    count, batch = region.max() + 1, 128 if encoder.device.type == "cuda" else 4
    sums, patches = torch.zeros(count, encoder.width), np.zeros(count, np.float32)

    def pool(some: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        chosen = busy[some]
        local, present = renumber(regions[chosen])
        inside = local >= 0
        patch = (patch_of_pixel + per_window * np.arange(len(chosen))[:, None, None])[inside]
        share = np.full(len(patch), per_window / WINDOW**2, np.float32)
        cover = sparse.csr_array((share, (local[inside], patch)), (len(present), per_window * len(chosen)))
        return present, encoder.pool(images[chosen], cover), cover.sum(axis=1)

    for present, pooled, area in in_batches(pool, len(busy), batch):
        sums.index_add_(0, torch.from_numpy(present), torch.from_numpy(pooled))
        patches[present] += area
    return normalize(sums, out=sums).half().numpy(), patches


def _windows(image: np.ndarray, fill: int) -> np.ndarray:
    """[H, W, ...] cut into [windows, WINDOW, WINDOW, ...], padded on the right and below."""
    padding = [(0, -side % WINDOW) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
    rows = np.pad(image, padding, constant_values=fill)
    rows = rows.reshape(len(rows) // WINDOW, WINDOW, -1, WINDOW, *image.shape[2:])
    return rows.swapaxes(1, 2).reshape(-1, WINDOW, WINDOW, *image.shape[2:])
