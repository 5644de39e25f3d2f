from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ou3d.features.masks import Masker
from ou3d.features.windows import BLOCK, packed
from ou3d.settings import Planning
from ou3d.views.aim import WINDOW
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render


def pieces(images, regions):
    """Each region's pixels: where they lie from its first, and their colours."""
    found = {}
    for number in np.unique(regions[regions >= 0]):
        places = np.argwhere(regions == number)
        found[number] = np.c_[places - places[0], images[regions == number]].tolist()
    return found


@pytest.mark.parametrize("seed", range(4))
def test_packing_keeps_each_piece_whole(seed):
    random, (y, x) = np.random.default_rng(seed), np.indices((WINDOW, WINDOW))
    corners = random.integers(WINDOW, size=(9, 2))
    regions = np.stack([np.where(abs(y - i) + abs(x - j) < 12 * n + 5, n, -1) for n, (i, j) in enumerate(corners)])
    images = random.integers(256, size=(*regions.shape, 3), dtype=np.uint8)
    fewer = packed(images.copy(), regions.copy())
    assert len(fewer[0]) < len(images) and pieces(*fewer) == pieces(images, regions)


def test_strips_fill_a_window_and_full_windows_stay_as_they_are():
    regions = np.full((9, WINDOW, WINDOW), -1)
    regions[:7, : 2 * BLOCK], regions[7:] = 0, 1
    images = np.random.default_rng(0).integers(256, size=(*regions.shape, 3), dtype=np.uint8)
    fewer, owners = packed(images.copy(), regions.copy())
    assert len(fewer) == 3 and (owners >= 0).all() and np.array_equal(fewer[:2], images[7:])


def test_an_encoder_without_context_gives_the_same_features_from_fewer_windows(scene):
    def pool(windows, cover):
        counts.append(len(windows))
        return cover @ windows.reshape(-1, 14, BLOCK, 14, BLOCK, 3).mean((2, 4), dtype=np.float32).reshape(-1, 3)

    masker, cpu = Masker.__new__(Masker), torch.device("cpu")
    masker.sam, masker.encoder = None, SimpleNamespace(grid=14, width=3, device=cpu, pool=pool)
    views = [render(Projector(scene, cpu), camera) for camera in plan_cameras(scene, Planning())]
    pinholes = [replace(view, camera=replace(view.camera, orthographic=False)) for view in views]
    counts = []
    alone = [masks for _, masks in masker(scene, pinholes)]
    unpacked, counts = sum(counts), []
    for expected, (_, found) in zip(alone, masker(scene, views), strict=True):
        assert np.array_equal(found.region, expected.region) and np.array_equal(found.superpoint, expected.superpoint)
        np.testing.assert_allclose(found.features, expected.features, atol=2e-3)
        np.testing.assert_allclose(found.weight, expected.weight, rtol=1e-5)
    assert sum(counts) < unpacked
