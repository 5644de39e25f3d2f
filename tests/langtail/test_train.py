from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.core.vectors import normalised
from ou3d.features.embed import embed
from ou3d.files.layouts import Features
from ou3d.files.layouts.langtail import Bank, EntityMasks
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.langtail.adapter import adapt, forward
from ou3d.langtail.cluster import BankFile, masks_name
from ou3d.langtail.losses import LOGIT_SCALE, PAPER_LOGIT_SCALE, TEMPERATURE, entity_loss, heads_loss, sample_entities
from ou3d.langtail.superpoints import grain_cues, grain_shapes, mean_features
from ou3d.langtail.train import learn
from ou3d.langtail.train_adapter import entity_vectors, learn_adapter
from ou3d.settings.langtail import Clustering, Learning
from ou3d.settings.training import Resuming
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.student import point_inputs

COSINES = torch.rand(9, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64) * 2 - 1


def surprise(logits, right):
    return -np.log(np.exp(logits[right]) / np.exp(logits).sum())


def balanced(logits, labels):
    """The mean surprise, with each point weighted by the inverse root of its label's count. -1 is left out."""
    terms = [(labels.count(n) ** -0.5, surprise(row, n)) for row, n in zip(logits, labels, strict=True) if n >= 0]
    weights, losses = zip(*terms, strict=True)
    return np.average(losses, weights=weights)


def test_the_heads_loss_is_each_heads_balanced_cross_entropy():
    fine, coarse, logits = [0, 0, 0, 0, 0, 0, 1, 1, 2], [0] * 8 + [1], LOGIT_SCALE * COSINES.numpy()
    slow = balanced(logits[:, :3], fine) + balanced(logits[:, 3:], coarse)
    assert heads_loss(COSINES, [3, 2], torch.tensor([fine, coarse]).T).item() == pytest.approx(slow)


def test_the_papers_heads_weigh_all_points_alike():
    labels = [0] * 8 + [1]
    slow = np.mean([surprise(row, n) for row, n in zip(PAPER_LOGIT_SCALE * COSINES.numpy(), labels, strict=True)])
    assert heads_loss(COSINES, [5], torch.tensor([labels]).T, paper=True).item() == pytest.approx(slow)


def test_a_preset_fills_only_what_is_not_given():
    settled = Learning(0, epochs=1, preset="paper").settled()
    assert (settled.entity_weight, settled.epochs, settled.rate, settled.batch) == (0, 1, 1e-4, 8)


def test_the_entity_loss_is_balanced_by_root_frequency():
    entity = [0, 0, 0, 0, 3, -1, -1, 1, 1]
    slow = balanced(COSINES.numpy() / TEMPERATURE, entity)
    assert entity_loss(COSINES, torch.tensor(entity)).item() == pytest.approx(slow)
    assert entity_loss(COSINES, torch.full((9,), -1)).item() == 0


def test_only_entities_with_a_mask_are_sampled():
    random = np.random.default_rng(0)
    draws = [sample_entities(np.array([5, 0, 10**6, 1]), 2, random)[0] for _ in range(30)]
    assert {len(set(draw)) for draw in draws} == {2} and set(np.concatenate(draws)) == {0, 2, 3}


@pytest.mark.parametrize("trait", ["height", "foliage", "roof", "deck"])
def test_the_network_sees_what_the_cues_measure(trait, scene):
    """Or it could not learn the clusters that they cut."""
    changed, voxels = (
        replace(scene, traits=scene.traits | {trait: np.full_like(scene.traits[trait], 0.7)}),
        np.arange(100),
    )
    assert (grain_cues(changed) != grain_cues(scene)).any()
    assert (point_inputs(changed, "all")(voxels) != point_inputs(scene, "all")(voxels)).any()


def test_a_deck_that_an_old_scene_left_undecided_is_no_deck(scene):
    undecided = replace(scene, traits=scene.traits | {"deck": np.full_like(scene.traits["deck"], np.nan)})
    assert np.array_equal(grain_cues(undecided), grain_cues(scene) * [1, 1, 1, 1, 0])


def bank_of(path, stage, space, entity):
    with create_stage(path, Recipe("bank", None)) as writer:
        writer.write("bank", Bank(space, ("low", "high"), np.eye(2, 32, dtype=np.float32), np.bincount(entity)))
        writer.write(masks_name(stage.cloud), EntityMasks(entity))
    return BankFile(path, [stage])


@pytest.mark.parametrize("weight", [0, 5])
def test_the_entity_loss_draws_features_to_the_bank(weight, scene, colour_features, student, tmp_path):
    entity = (scene.traits["height"][scene.superpoints[0]] > 1).astype(np.int16)
    bank = bank_of(tmp_path / "bank.h5", colour_features, student.space, entity)
    learning = Learning(weight, epochs=8, recluster=4, crop=10_000, batch=1, rate=0.01)
    trained, prototypes = learn([colour_features], student, bank, Clustering("8,3", "both", patterns=5), learning)

    cosines = mean_features(entity, embed(scene, trained))[:, :2]
    assert (cosines.diagonal() - cosines[::-1].diagonal()).min() > 0.5 if weight else np.abs(cosines).max() < 0.5
    assert prototypes.space == trained.space != student.space
    assert prototypes.votes.sum() == 4 * len(entity)


def test_a_run_resumed_within_an_epoch_finds_the_same_classes(colour_features, student, tmp_path, monkeypatch):
    def run():
        checkpoints = Checkpoints(tmp_path / "classes.h5", Recipe("prototypes", None), Resuming(True, 0))
        learning = Learning(0, epochs=2, crop=20_000, batch=1)
        return learn([colour_features], deepcopy(student), None, Clustering("8,3", patterns=5), learning, checkpoints)

    save = Checkpoints.save
    monkeypatch.setattr(Checkpoints, "save", lambda self, step, *state: step == 1 and save(self, step, *state))
    (_, unbroken), (_, resumed) = run(), run()
    assert Stage(tmp_path / "classes.checkpoint.h5").summary["step"] == 1
    assert np.array_equal(resumed.vectors, unbroken.vectors)


def test_a_bank_of_another_scene_is_refused(colour_features, student, tmp_path):
    bank = bank_of(tmp_path / "bank.h5", colour_features, student.space, np.arange(2, dtype=np.int16))
    with pytest.raises(UserError, match="prepared in another way"):
        learn([colour_features], student, bank, Clustering("4", "local"), Learning(epochs=1))


def test_the_entity_loss_parts_a_rare_entity_from_its_look_alikes(scene, colour_features, tmp_path):
    features, part = colour_features.read("features", Features), scene.superpoints[1]
    score = features.table[:, 0].astype(float)
    entity = (score > np.quantile(score, 0.95)).astype(np.int16)[part]
    bank = bank_of(tmp_path / "bank.h5", colour_features, features.space, entity)

    def parted(weight):
        adapter, prototypes = learn_adapter([colour_features], bank, Clustering("8,3"), Learning(weight, epochs=1))
        assert prototypes.space == adapter.space != adapter.source == features.space
        adapted = adapt(scene, features, adapter)
        common, rare = mean_features(entity, adapted)
        along = mean_features(np.arange(len(entity)), adapted) @ normalised(rare - common)
        return np.linalg.norm(rare - common) / along[entity == 0].std()

    assert parted(10) > 1.3 * parted(0)


def test_an_adapter_gives_each_grain_its_own_row(scene, colour_features):
    features, grain = colour_features.read("features", Features), scene.superpoints[0]
    adapter, _ = learn_adapter([colour_features], None, Clustering("4"), Learning(0, epochs=1))
    shapes, extra = ("building", "sofa"), np.ones((2, adapter.projection.shape[1]), np.float32)
    adapter = replace(
        adapter, shapes=shapes, mean=np.append(adapter.mean, [0, 0]), projection=np.vstack([adapter.projection, extra])
    )
    chances = np.c_[scene.shapes["building"] / 255, np.zeros(grain.max() + 1)]
    np.testing.assert_allclose(grain_shapes(scene, shapes), chances, atol=1e-6)
    slow = forward(np.hstack([normalised(mean_features(grain, features)), chances]), adapter)
    np.testing.assert_allclose(adapt(scene, features, adapter).table, slow, atol=2e-3)


def test_entities_take_the_banks_angles_if_it_has_any():
    random = np.random.default_rng(0)
    features, entity = normalised(random.normal(size=(40, 8))), np.arange(40) % 4 - 1
    text = normalised(random.normal(size=(3, 20)))
    aligned, plain = (entity_vectors(features, entity, Bank(None, "abc", each, None)) for each in (text, text[:, :0]))
    np.testing.assert_allclose(aligned @ aligned.T, text @ text.T, atol=1e-9)
    np.testing.assert_allclose(plain, normalised(np.stack([features[entity == n].mean(0) for n in range(3)])))
