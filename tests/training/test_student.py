from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from scipy import sparse

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.features import embed as embedding
from ou3d.features.embed import embed
from ou3d.files.layouts import Features, Scene
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.language.scheme import typed_scheme
from ou3d.openurban3d.distill import CosineLoss, distill
from ou3d.openurban3d.hybrid import Hybrid, blend
from ou3d.openurban3d.refine import Refiner
from ou3d.scenes import common_space
from ou3d.settings import Computing, Querying
from ou3d.settings.training import Blending, Distilling
from ou3d.training.crops import Crops
from ou3d.training.student import Student, point_inputs

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def solid(scene, student):
    return embed(scene, student)


@pytest.fixture(scope="module")
def mixed(lesson):
    """Features whose units mix several rows, and so are not of length 1."""
    random = np.random.default_rng(1)
    weights = sparse.csr_array(random.random((50, 3), np.float32) * (random.random((50, 3)) < 0.7) + np.eye(50, 3))
    weights = (weights + sparse.csr_array(np.tile([0, 0, 0.1], (50, 1)))).astype(np.float32)
    return replace(lesson, weights=weights, unit_of_voxel=random.integers(50, size=len(lesson.seen)))


def recalls(features, lesson, dense):
    said = (dense(features) @ lesson.table.T).argmax(axis=1)
    return [np.mean(said[lesson.unit_of_voxel == kind] == kind) for kind in range(3)]


def test_training_teaches_what_an_untrained_network_lacks(scene, stage, lesson, solid, dense):
    untrained = distill([stage], Distilling(targets="plain", voxel=1.0, epochs=0), CPU)
    assert min(recalls(embed(scene, untrained), lesson, dense)) < 0.5
    assert min(recalls(solid, lesson, dense)) > 0.8


@pytest.mark.parametrize("bias", [True, False])
def test_loss_is_the_mean_cosine_distance_over_the_sample(scene, stage, mixed, dense, bias):
    student = distill([stage], Distilling(targets="plain", epochs=0), CPU)
    student.network.head = torch.nn.Linear(32, 24, bias)
    random = np.random.default_rng(0)
    crops = [Crops(lambda _: scene, [len(scene.xyz)], size).draw(0, "all", random) for size in (300, 500)]
    narrow = [torch.randn(len(crop.voxels), 32) for crop in crops]
    voxels = np.concatenate([crop.voxels for crop in crops])
    cosines = torch.cosine_similarity(student.network.head(torch.cat(narrow)), torch.tensor(dense(mixed)[voxels]))
    loss = CosineLoss(student, lambda _: mixed)(crops, narrow, random)
    assert loss.item() == pytest.approx(1 - cosines[mixed.sample[voxels]].mean().item(), abs=1e-5)


@torch.no_grad()
def test_blocks_agree_with_one_pass_over_the_whole_scene(scene, student, solid, dense, monkeypatch):
    narrow, rows = student([scene.xyz], [point_inputs(scene, student.inputs)(np.arange(len(scene.xyz)))])
    whole = normalised(student.network.head(narrow)[rows].numpy())
    assert solid.table.shape == (len(narrow), 33)
    np.testing.assert_allclose(dense(solid), whole, atol=2e-3)
    monkeypatch.setattr(embedding, "BLOCK", 32)
    monkeypatch.setattr(embedding, "MARGIN", 16)
    assert np.einsum("ij,ij->i", dense(embed(scene, student)), whole).min() > 0.99


@pytest.mark.parametrize("rule", ["fusion", "ensemble"])
def test_blends_match_their_dense_definitions(scene, mixed, solid, dense, rule):
    words = normalised(np.random.default_rng(2).normal(size=(70, 24))).astype(np.float32)
    flat, own = normalised(dense(mixed)), dense(solid)
    margin = (own @ words.T).max(axis=1) - (flat @ words.T).max(axis=1)
    expected = 0.3 * own + 0.7 * flat if rule == "fusion" else np.where(margin[:, None] > 0, own, flat)
    expected[~mixed.seen] = own[~mixed.seen]
    actual = dense(blend(scene, mixed, solid, Blending(priors=False, rule=rule), words))
    np.testing.assert_allclose(actual[abs(margin) > 1e-4], expected[abs(margin) > 1e-4], atol=1e-3)


def test_a_network_file_gives_the_same_features_and_knows_its_encoder(scene, student, lesson, solid, stage, tmp_path):
    path = tmp_path / "student.h5"
    with create_stage(path, Recipe("network", None)) as writer:
        student.write(writer)
    assert np.array_equal(embed(scene, Student.read(path, CPU)).table, solid.table)
    hybrid = Hybrid(Blending(network=path), Computing("cpu"))
    with pytest.raises(UserError, match="encoders teacher and other differ"):
        hybrid(scene, replace(lesson, space=Space("other", "2")), lesson.table)
    with pytest.raises(UserError, match="from a network already"):
        hybrid(scene, solid, lesson.table)
    with pytest.raises(UserError, match="is a features file; give a network file"):
        Student.read(stage.path, CPU)


def test_features_of_different_encoders_are_refused(stage, save, lesson):
    with pytest.raises(UserError, match="encoders teacher and other differ"):
        distill([stage, save(replace(lesson, space=Space("other", "2")))], Distilling(targets="plain"), CPU)


def test_the_paper_preset_sees_only_occupancy_and_can_be_overridden(stage):
    student = distill([stage], Distilling("paper", "Res16FPN18", epochs=0), CPU)
    assert (student.network.name, student.network.in_channels, student.voxel) == ("Res16FPN18", 1, 0.2)


def test_refined_features_answer_without_priors(chain, town):
    stage = Stage(chain / "town.features.h5")
    scene, features = stage.read("scene", Scene), stage.read("features", Features)
    phrases = Phrases(features.space)
    question = Question(typed_scheme("ground,vegetation,building"), phrases, "aerial", Querying(priors=False))
    labels = question(scene, Refiner(phrases, "aerial")(scene, features)).per_point(scene).label
    assert min(np.mean(labels[town[2] == code] == label) for label, code in enumerate((2, 5, 6), 1)) > 0.85


def test_every_pair_of_files_must_share_an_encoder(save, lesson):
    """The first, as release 0.1 wrote it, matches both of the others."""
    released, one, other = (save(replace(lesson, space=Space("teacher", "1", each))) for each in (None, "a", "b"))
    assert common_space([released, one, one]).identity == "1"
    for stages in permutations([released, one, other]):
        with pytest.raises(UserError, match="cannot be mixed"):
            common_space(stages)
