"""How the shape network learns, and the student that starts from it."""

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from ou3d.core.hub import Space
from ou3d.geometry.groups import connected_groups
from ou3d.geometry.measures import measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.points import Points
from ou3d.geometry.recognise import network_inputs, shipped_network
from ou3d.geometry.voxels import Voxels
from ou3d.networks.shape import ShapeNetwork
from ou3d.openurban3d import distill
from ou3d.settings.profiles import PROFILES
from ou3d.settings.shapes import AERIAL as SHAPES
from ou3d.settings.shapes import TERRAIN, network_voxel, shipped_weights
from ou3d.settings.training import Distilling
from ou3d.town import generate_town
from ou3d.town.suburb import scanned_block
from ou3d.training import lessons, teacher
from ou3d.training.loop import Schedule, train
from ou3d.training.muon import Muon
from ou3d.training.shape import ShapeLoss
from ou3d.training.student import Student, point_inputs

CPU = torch.device("cpu")


def as_student(network, voxel=1.0):
    return Student(network.trunk, Space("shapes", ""), voxel, "ready-made")


@pytest.fixture(scope="module")
def rows():
    scan = scanned_block(np.zeros(2), True, np.random.default_rng(0))
    return lessons.lesson(lessons.points_of(scan), "aerial", lessons.shapes_of(scan, "aerial"), scan.object)


@pytest.mark.parametrize("kind", PROFILES)
def test_the_terrain_comes_first_and_the_weights_know_every_shape(kind):
    profile = PROFILES[kind]
    assert set(profile.shapes[: profile.terrain]) <= set(TERRAIN)
    assert shipped_network(kind).heads.first.out_features == len(profile.shapes)


def test_the_shipped_weights_are_small():
    assert sum(shipped_weights(kind).stat().st_size for kind in PROFILES) < 10e6


def test_the_votes_of_a_turned_crop_still_meet(rows):
    batch = lessons.Lessons(iter([rows] * 2), 0, 10**7, 2, CPU).draw(np.arange(2), np.random.default_rng(0))
    for crop in range(2):
        car = (batch.crop == crop) & (batch.shapes == SHAPES.index("vehicle"))
        middles = (batch.places[car, :2] + batch.objects[car, :2]).numpy()
        assert connected_groups(len(middles), *cKDTree(middles).query_pairs(0.05, output_type="ndarray").T).max() == 2


def test_a_few_steps_lower_the_loss_and_the_weights_survive_a_file(rows, tmp_path):
    torch.manual_seed(0)
    network, crops = ShapeNetwork(len(SHAPES)), lessons.Lessons(iter([rows]), 0, 3000, 24, CPU)
    optimiser = Muon(list(network.parameters()), 0.01)
    losses = train(as_student(network), ShapeLoss(network.heads, "aerial"), optimiser, crops, Schedule(3, 2, 0))
    assert losses[-1] < 0.7 * losses[0]
    network.write(tmp_path / "shape.safetensors")
    again = ShapeNetwork.read(tmp_path / "shape.safetensors").state_dict()
    for name, values in network.state_dict().items():
        assert (again[name] - values).abs().max() <= values.abs().max() / 250


def test_a_cloud_with_no_labels_gives_lessons():
    xyz, rgb, _ = generate_town(30)
    points = Points(xyz, np.ones(len(xyz), bool), rgb)
    pieces = list(teacher.real_lessons(points, shipped_network("aerial"), np.random.default_rng(0)))
    assert len(pieces) > 1 and all(len(piece) and piece.dtype == lessons.ROW for piece in pieces)
    shapes = np.concatenate(pieces)["shape"]
    assert ((shapes < len(SHAPES)) | (shapes == lessons.UNSURE)).all()
    assert (shapes == SHAPES.index("ground")).mean() > 0.5
    assert (shapes == SHAPES.index("building")).mean() > 0.03


@torch.no_grad()
def test_the_default_student_starts_as_the_shape_network(scene, lesson):
    settings = distill._settled(Distilling(targets="plain"), lesson.space, [scene.survey])
    student = distill._new_student(lesson, lesson.space, "aerial", settings, torch.device("cpu"))
    student.network.eval()
    assert student.voxel == pytest.approx(network_voxel(scene.survey.voxel), abs=1e-3)
    narrow, _ = student([scene.xyz], [point_inputs(scene, student.inputs)(np.arange(len(scene.xyz)))])
    measures = measure(Voxels.of(scene), find_neighbourhoods(scene.xyz, scene.survey.voxel))
    inputs = network_inputs(torch.from_numpy(measures), torch.from_numpy(scene.xyz / student.voxel)).numpy()
    shipped, _ = as_student(shipped_network("aerial"), student.voxel)([scene.xyz], [inputs])
    assert (narrow - shipped).norm() < 0.02 * shipped.norm()
