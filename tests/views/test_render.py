from dataclasses import replace

import numpy as np
import pytest
import torch

from ou3d.settings import Planning
from ou3d.views.orbits import orbits
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projected, Projector
from ou3d.views.render import render, z_buffer

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
CPU = torch.device("cpu")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(3))
def test_z_buffer_matches_drawing_each_splat(seed, device):
    random = np.random.default_rng(seed)
    pixel, radius = random.integers(0, 30 * 40, 60), random.choice([0, 1, 4], 60)
    depth = random.uniform(1, 99, 60).astype(np.float32)
    nearest, owner = np.full((30, 40), np.inf, np.float32), np.full((30, 40), -1)
    for point in np.argsort(-depth):
        row, column, r = *divmod(pixel[point], 40), radius[point]
        square = np.s_[max(row - r, 0) : row + r + 1, max(column - r, 0) : column + r + 1]
        nearest[square], owner[square] = depth[point], point
    parts = (torch.as_tensor(part, device=device) for part in (np.arange(60), pixel, depth, radius, depth))
    found = z_buffer(Projected(*parts), 30, 40)
    assert (found[0].cpu().numpy() == nearest).all()
    assert (found[1].cpu().numpy() == owner).all()


@pytest.mark.parametrize("preset", ["best", "paper"])
def test_projection_matches_the_pinhole_equation_for_every_point(scene, preset):
    project = Projector(scene, CPU)
    for camera in plan_cameras(scene, Planning(preset))[::4]:
        x, y, depth = camera.rotation @ (scene.xyz - camera.position).T
        zoom = camera.focal / (1 if camera.orthographic else depth)
        u, v = np.floor([x * zoom + camera.width / 2, y * zoom + camera.height / 2])
        inside = (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height) & (depth > 0)
        found = np.full(len(u), -1)
        found[project(camera).point] = project(camera).pixel
        assert (found == np.where(inside, v * camera.width + u, -1)).mean() > 0.995  # float32 rounds at pixel edges


@pytest.mark.parametrize("device", DEVICES)
def test_a_view_from_above_has_no_holes_and_the_right_colours(scene, device):
    view = render(Projector(scene, torch.device(device)), plan_cameras(scene, Planning())[0])
    rows, columns = np.nonzero(view.index >= 0)
    covered = np.s_[rows.min() + 2 : rows.max() - 2, columns.min() + 2 : columns.max() - 2]
    assert (view.index[covered] >= 0).mean() > 0.997  # the trees have real gaps
    assert np.median(np.abs(view.rgb[covered].astype(int) - scene.rgb[view.index[covered]])) < 5


def test_the_papers_cameras_number_68_and_all_look_down(scene):
    cameras = orbits(scene.xyz + np.float32([0, 0, 2000]), Planning("paper"))
    assert len(cameras) == 68
    assert all(camera.rotation[2, 2] < 0 and camera.position[2] > 2010 for camera in cameras)
    assert not np.allclose(orbits(scene.xyz, Planning(seed=1))[0].rotation, cameras[0].rotation)


def test_resolution_ignores_extent_and_empty_ground_costs_nothing(scene):
    def cost(xyz):
        cameras = plan_cameras(replace(scene, xyz=xyz), Planning())
        return {camera.resolution for camera in cameras}, sum(camera.width * camera.height for camera in cameras)

    (resolutions, pixels), (far_resolutions, far_pixels) = (
        cost(scene.xyz),
        cost(np.vstack([scene.xyz, scene.xyz + 2e4])),
    )
    assert far_resolutions == resolutions
    assert far_pixels < 4 * pixels
    assert cost(np.vstack([scene.xyz, np.float32([30, 30, 900])])) == (resolutions, pixels)


def test_what_a_render_remembers_is_what_projecting_again_would_give(scene):
    project = Projector(scene, CPU)
    for camera in plan_cameras(scene, Planning()):
        view = render(project, camera)
        for remembered, again in zip(project.seen_in(view), Projector(scene, CPU).seen_in(view), strict=True):
            assert len(again) and np.array_equal(remembered, again)
    render(project, camera)
    assert not project.drawn
