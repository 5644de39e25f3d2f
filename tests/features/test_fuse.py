from dataclasses import replace

import numpy as np
import pytest
import torch

from ou3d import town as codes
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.features.backproject import backproject
from ou3d.features.fuse import balanced_sample, fuse
from ou3d.files.layouts import PHOTO, RENDER, Hits, Masks
from ou3d.openurban3d.query import similarities
from ou3d.settings import Fusing, Planning
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render


@pytest.fixture(scope="module")
def observations(scene):
    random, found = np.random.default_rng(0), []
    for _ in range(3):
        voxel = np.flatnonzero((random.random(len(scene.xyz)) < 0.5) & (scene.xyz[:, 0] > 10))
        masks = Masks(
            None, normalised(random.normal(size=(9, 6))).astype("f2"), random.random(9).astype("f4"), None, None
        )
        found.append((masks, Hits(voxel, (9 * random.random(len(voxel)) ** 4).astype(int))))
    return found


def dense(scene, observations, preset):
    features = fuse(scene, Space("none", "none"), observations, Fusing(preset))
    return similarities(features, np.eye(6, dtype=np.float32))[features.unit_of_voxel], features.seen


def test_the_papers_fusion_is_the_mean_over_the_views_that_sampled_a_point(scene, observations):
    sums, views, random = np.zeros((len(scene.xyz), 6)), np.zeros(len(scene.xyz)), np.random.default_rng(0)
    for masks, hits in observations:
        drawn = balanced_sample(hits.region, Fusing(), random)
        assert len(drawn) < 0.7 * len(hits.voxel)
        sums[hits.voxel[drawn]] += masks.features[hits.region[drawn]]
        views[hits.voxel[drawn]] += 1
    found, seen = dense(scene, observations, "paper")
    assert (seen == (views > 0)).all()
    np.testing.assert_allclose(found[seen], sums[seen] / views[seen, None], atol=1e-5)
    for voxel in np.flatnonzero(~seen)[::500]:
        nearest = np.linalg.norm(scene.xyz[seen] - scene.xyz[voxel], axis=1).argmin()
        assert (found[voxel] == found[seen][nearest]).all()


def test_the_default_fusion_is_a_weighted_mean_per_superpoint(scene, observations):
    found, seen = dense(scene, observations, "best")
    part = scene.superpoints[1]
    for number in np.unique(part[seen])[::10]:
        regions = [(masks, hits.region[part[hits.voxel] == number]) for masks, hits in observations]
        total = sum((masks.features[r] * masks.weight[r, None]).mean(0) for masks, r in regions if len(r))
        assert np.abs(found[part == number] - normalised(total)).max() < 2e-3
    assert np.linalg.norm(found, axis=1).min() > 0.99


def test_the_overview_is_the_mean_of_its_own_views_for_each_whole(scene, observations):
    flagged = [(masks, replace(hits, overview=True)) for masks, hits in observations[:2]]
    features, whole = fuse(scene, Space("none", "none"), [*flagged, observations[2]], Fusing()), scene.superpoints[2]
    coarse = features.coarse(scene)
    found = similarities(coarse, np.eye(6, dtype=np.float32))[coarse.unit_of_voxel]
    for number in np.unique(whole[flagged[0][1].voxel]):
        regions = [(masks, hits.region[whole[hits.voxel] == number]) for masks, hits in flagged]
        total = sum((masks.features[r] * masks.weight[r, None]).mean(0) for masks, r in regions if len(r))
        assert np.abs(found[whole == number] - normalised(total)).max() < 2e-3
    assert np.linalg.norm(found, axis=1).min() > 0.99
    assert np.array_equal(features.table, fuse(scene, features.space, observations, Fusing()).table)


@pytest.mark.parametrize(("source", "preset"), [(PHOTO, "best"), (RENDER, "paper")])
def test_photos_and_the_papers_fusion_leave_no_overview(scene, observations, source, preset):
    pairs = [(masks, replace(hits, source=source, overview=True)) for masks, hits in observations]
    features = fuse(scene, Space("none", "none"), pairs, Fusing(preset))
    assert features.coarse(scene) is features


@pytest.mark.parametrize(("floor", "tau"), [(1, 15), (40, 40)])
def test_large_masks_are_cut_down_to_tau(floor, tau):
    random = np.random.default_rng(0)
    region = random.permutation(np.repeat([0, 2, 3, 4], [10, 20, 100, 5000]))
    sample = balanced_sample(region, Fusing(smallest_masks=2, least_sample=floor), random)
    assert len(set(sample)) == len(sample)
    assert np.bincount(region[sample]).tolist() == [10, 0, min(20, tau), tau, tau]


def test_ground_under_a_roof_is_hidden_and_open_ground_is_seen(scene_of, town):
    xyz, rgb, code = town
    under = xyz[code == codes.HOUSE] * (1, 1, 0)
    scene = scene_of(np.vstack([xyz, under]), np.vstack([rgb, rgb[code == codes.HOUSE]]))
    project = Projector(scene, torch.device("cpu"))
    view = render(project, plan_cameras(scene, Planning())[0])
    everything = Masks(np.zeros_like(view.index), None, np.ones(1), None, None)
    seen = np.isin(scene.voxel_of_point, backproject(scene, project, view, everything).voxel)
    assert seen[: len(xyz)][code == codes.ROAD].mean() > 0.97
    assert seen[len(xyz) :].mean() < 0.01


def test_photos_and_renders_fuse_together(scene):
    part = scene.superpoints[1]

    def view(source, feature, voxels):
        masks = Masks(None, np.eye(2, dtype="f2")[[feature]], np.ones(1, "f4"), None, None)
        return masks, Hits(np.flatnonzero(voxels), np.zeros(voxels.sum(), int), source)

    def fused(*views):
        return fuse(scene, Space("none", "none"), views, Fusing())

    rendered, photo = view(RENDER, 0, part >= 0), view(PHOTO, 1, part % 2 == 0)
    both = fused(rendered, photo)
    assert (both.photographed == (part % 2 == 0)).all()
    assert (similarities(both, np.eye(2, dtype="f4"))[both.unit_of_voxel].argmax(axis=1) == both.photographed).all()
    assert fused(rendered).photographed is None
    assert fused(photo).photographed.all()  # the rest borrow from what it sees
