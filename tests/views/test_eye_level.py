import numpy as np
import pytest
import torch

from ou3d.geometry.kinds import kind_of
from ou3d.settings import Planning
from ou3d.views.aim import heading, looking
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render
from ou3d.views.sight import look_round, viewpoint

ROOM = np.array([[0, 0, 0], [5, 4, 2.6]])
FURNITURE = np.array([[[2.4, 1, 0], [3, 1.8, 1.1]], [[3.4, 2.2, 0], [3.8, 2.8, 1.9]], [[2, 2.6, 0], [2.4, 3, 0.9]]])


def cast(eye, rays, room=ROOM, boxes=FURNITURE):
    """Where rays end, among boxes in a room."""
    reach = ((room[:, None] - eye) / rays).max(0).min(1)
    for box in boxes:
        ends = (box[:, None] - eye) / rays
        enter, leave = ends.min(0).max(1), ends.max(0).min(1)
        reach = np.where((enter > 0) & (enter < leave), np.minimum(enter, reach), reach)
    return eye + rays * reach[:, None]


def frame(eye, azimuth):
    across = np.random.default_rng(0).uniform(-1, 1, (40_000, 2)) * (0.6, 0.45)
    return cast(np.array(eye), np.c_[across, np.ones(len(across))] @ looking(heading(azimuth, 12)))


def all_round(eye, count=40_000, **place):
    return cast(np.array(eye), np.random.default_rng(0).normal(size=(count, 3)), **place)


def share_seen(scene, cameras):
    project, seen = Projector(scene, torch.device("cpu")), np.zeros(len(scene.xyz), bool)
    for camera in cameras:
        seen[project.seen_in(render(project, camera))[0]] = True
    return seen.mean()


@pytest.fixture(scope="module")
def two_rooms():
    one = np.vstack([all_round(eye) for eye in ([1, 1, 1.5], [4.4, 3.4, 1.5], [4, 0.6, 1.5])])
    return np.vstack([one, one + (5.2, 0, 0)])


def test_what_is_seen_from_a_place_matches_casting_rays(two_rooms):
    eye = np.array([1.0, 2, 1.5])
    truly = np.linalg.norm(cast(eye, two_rooms - eye) - two_rooms, axis=1) < 1e-6
    assert 0.3 < truly.mean() < 0.5
    seen = look_round(two_rooms, 0.05, eye)[0]
    assert seen[truly].mean() > 0.95
    assert seen[~truly].mean() < 0.3  # a wall's far side is within the tolerance


@pytest.mark.parametrize("eye, azimuth", [((0.5, 1.5, 1.4), 10), ((4.5, 0.5, 1.2), 130)])
def test_a_single_view_is_seen_from_where_it_was_taken_in_five_windows(scene_of, eye, azimuth):
    scene = scene_of(frame(eye, azimuth) + (300, -200, 40), kind="indoor")
    cameras = plan_cameras(scene, Planning())
    assert sum(camera.width * camera.height for camera in cameras) == 5 * 224**2
    assert np.linalg.norm(cameras[0].position + scene.survey.origin - (300, -200, 40) - eye) < 0.8
    assert share_seen(scene, cameras) > 0.8


def test_whole_rooms_are_seen_from_inside_each(scene_of, two_rooms):
    scene = scene_of(two_rooms, kind="indoor")
    assert viewpoint(scene.xyz, scene.survey.voxel) is None
    cameras = plan_cameras(scene, Planning())
    x, y, z = (np.array([camera.position for camera in cameras]) + scene.survey.origin).T
    assert ((x % 5.2 > 0.3) & (x % 5.2 < 4.7) & (y > 0.3) & (y < 3.7) & (np.abs(z - 1.5) < 0.3)).all()
    assert (x < 5).any() and (x > 5).any() and len(cameras) < 100
    assert share_seen(scene, cameras[::2]) > 0.75


def street():
    houses = np.array([[[x, y, 0], [x + 12, y + 8, 9]] for x in range(-45, 40, 15) for y in (-16, 8)], float)
    sky = np.array([[-900, -900, 0], [900, 900, 900]])
    xyz = np.vstack([all_round([x, 0, 2], room=sky, boxes=houses) for x in (-20, 0, 20)])
    return xyz[np.abs(xyz).max(axis=1) < 50]


def test_only_a_street_with_colour_gets_views_from_the_street(scene_of):
    xyz = street()
    assert all(camera.orthographic for camera in plan_cameras(scene_of(xyz, kind="street"), Planning()))
    scene = scene_of(xyz, np.random.default_rng(0).integers(0, 255, xyz.shape, np.uint8), "street")
    eyes = np.array([each.position for each in plan_cameras(scene, Planning()) if not each.orthographic])
    assert (np.abs((eyes + scene.survey.origin)[:, 1:] - (0, 2)) < (8, 1.5)).all(axis=1).mean() > 0.8


def test_the_kind_of_scene_is_told_from_the_points(town, two_rooms):
    hall = np.vstack([two_rooms + (10.4 * i, 4.2 * j, 2.9 * k) for i, j, k in np.ndindex(3, 2, 3)])
    clouds = [town[0], town[0][town[0][:, 0] < town[0][:, 0].min() + 12], street(), frame((0.5, 1.5, 1.4), 10), hall]
    assert [kind_of(xyz + (4e5, 6e6, 80)) for xyz in clouds] == ["aerial", "aerial", "street", "indoor", "indoor"]
    assert kind_of(np.zeros((5000, 3))) == kind_of(two_rooms[:3]) == "aerial"
