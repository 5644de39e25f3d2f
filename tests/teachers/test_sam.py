import json

import numpy as np
import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.features import sam
from ou3d.features.regions import smallest_on_top
from ou3d.settings import Masking

CPU = torch.device("cpu")


def test_the_smallest_mask_takes_each_pixel():
    masks = np.random.default_rng(0).random((6, 9, 11)) < np.linspace(0.3, 0.05, 6)[[3, 0, 5, 1, 4, 2], None, None]
    for (row, column), region in np.ndenumerate(smallest_on_top(masks)):
        sizes = [mask.sum() for mask in masks if mask[row, column]]
        assert (masks[region, row, column] and masks[region].sum() == min(sizes)) if sizes else region == -1
    assert (smallest_on_top(masks[:0]) == -1).all()


def test_filters_and_duplicates_match_a_plain_loop():
    random = np.random.default_rng(0)
    y, x = np.mgrid[:32, :32]
    discs = random.uniform((12, 12, 4, 0.5), (20, 20, 12, 9), (80, 4))
    logits = np.stack([sharpness * (radius - np.hypot(x - a, y - b)) for a, b, radius, sharpness in discs])
    quality, kept = random.uniform(0.7, 1, 80), []
    for mask in np.argsort(-quality):
        stable = (logits[mask] > 1).sum() / (logits[mask] > -1).sum() >= sam.LEAST_STABILITY
        overlaps = [((logits[[mask, k]] > 0).all(0).sum() / (logits[[mask, k]] > 0).any(0).sum()) for k in kept]
        if stable and quality[mask] >= sam.LEAST_QUALITY and max(overlaps, default=0) <= sam.DUPLICATE:
            kept.append(mask)
    assert 5 < len(kept) < 40
    np.testing.assert_array_equal(sam.best_masks(torch.tensor(logits), torch.tensor(quality)), logits[kept])


def test_prompts_fall_only_on_what_is_there():
    occupied = np.zeros((20, 40), bool)
    occupied[:, 20:] = True
    assert sam.prompt_grid(occupied, 4).tolist() == [[25, 5], [35, 5], [25, 15], [35, 15]]


def test_the_real_model_finds_shapes_where_they_are():
    y, x = np.mgrid[:300, :400]
    shapes = [np.hypot(x - 50, y - 150) < 25, (abs(x - 350) < 30) & (abs(y - 50) < 20), np.hypot(x - 250, y - 240) < 15]
    rgb = np.full((300, 400, 3), (90, 130, 80), np.uint8)
    for shape, colour in zip(shapes, [(220, 40, 40), (240, 240, 240), (30, 40, 200)], strict=True):
        rgb[shape] = colour
    region = sam.SegmentAnything(Masking().sam_model, 20, CPU)(rgb, y < 280)
    assert region.dtype == np.int32 and (region[280:] == -1).all()
    for shape in shapes:
        found = region == np.median(region[shape])
        assert (found & shape).sum() / (found | shape).sum() > 0.85


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    with pytest.raises(UserError, match="--sam-model"):
        sam.SegmentAnything(str(tmp_path), 8, CPU)
