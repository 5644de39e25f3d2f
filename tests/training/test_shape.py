"""How the shape network learns, and the student that starts from it."""

import numpy as np
import pytest
import torch

from ou3d.core.hub import Space
from ou3d.geometry.measures import measure, network_voxel
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.points import Points
from ou3d.geometry.recognise import network_inputs, shipped_network
from ou3d.geometry.voxels import Voxels
from ou3d.networks.shape import ShapeNetwork
from ou3d.openurban3d import distill
from ou3d.settings.training import Distilling
from ou3d.settings.traits import SHAPES, TERRAIN
from ou3d.town import generate_town
from ou3d.town.suburb import scanned_block
from ou3d.town.world import Kind
from ou3d.training import lessons, teacher
from ou3d.training.loop import Schedule, train
from ou3d.training.muon import Muon
from ou3d.training.shape import ShapeLoss
from ou3d.training.student import Student, point_inputs


def as_student(network, voxel=1.0):
    return Student(network.trunk, Space("shapes", ""), voxel, "ready-made")


def test_every_kind_has_a_shape_and_the_land_is_the_terrain():
    assert set(lessons.SHAPE_OF_KIND) == set(range(len(SHAPES)))
    assert [kind for kind in Kind if lessons.SHAPE_OF_KIND[kind] < TERRAIN] == list(Kind)[: Kind.WATER + 1]


def test_a_few_steps_lower_the_loss_and_the_weights_survive_a_file(tmp_path):
    scan = scanned_block(np.zeros(2), True, np.random.default_rng(0))
    np.save(tmp_path / "0.npy", lessons.lesson(lessons.points_of(scan), "aerial", lessons.SHAPE_OF_KIND[scan.kind]))
    torch.manual_seed(0)
    network, crops = ShapeNetwork(len(SHAPES)), lessons.Lessons([tmp_path / "0.npy"], 3000, 10)
    optimiser = Muon(list(network.parameters()), 0.01)
    losses = train(as_student(network), ShapeLoss(network.heads), optimiser, crops, Schedule(3, 2, 0))
    assert losses[-1] < 0.7 * losses[0]
    network.write(tmp_path / "shape.safetensors")
    again = ShapeNetwork.read(tmp_path / "shape.safetensors")
    torch.testing.assert_close(again.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-4)


def test_a_cloud_with_no_labels_gives_lessons():
    xyz, rgb, _ = generate_town(30)
    points = Points(xyz, np.ones(len(xyz), bool), rgb)
    pieces = list(teacher.real_lessons(points, shipped_network(), np.random.default_rng(0)))
    assert len(pieces) > 1 and all(len(piece) and piece.dtype == lessons.ROW for piece in pieces)
    shapes = np.concatenate(pieces)["shape"]
    assert ((shapes < len(SHAPES)) | (shapes == lessons.UNSURE)).all()
    assert (shapes == SHAPES.index("ground")).mean() > 0.5
    assert (shapes == SHAPES.index("building")).mean() > 0.03


@torch.no_grad()
def test_the_default_student_starts_as_the_shape_network(scene, lesson):
    settings = distill._settled(Distilling(targets="plain"), lesson.space, [scene.survey])
    student = distill._new_student(lesson, lesson.space, settings, torch.device("cpu"))
    student.network.eval()
    assert student.voxel == pytest.approx(network_voxel(scene.survey.voxel), abs=1e-3)
    narrow, _ = student([scene.xyz], [point_inputs(scene, student.inputs)(np.arange(len(scene.xyz)))])
    measures = measure(Voxels.of(scene), find_neighbourhoods(scene.xyz, scene.survey.voxel))
    inputs = network_inputs(measures, scene.xyz / student.voxel)
    shipped, _ = as_student(shipped_network(), student.voxel)([scene.xyz], [inputs])
    assert (narrow - shipped).norm() < 0.02 * shipped.norm()
