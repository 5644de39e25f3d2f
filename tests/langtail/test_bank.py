import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.files.clouds import read_labels
from ou3d.files.layouts import Scene, View
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.langtail.bank import align
from ou3d.langtail.entities import Lister, choose_pictures, clean, vocabulary
from ou3d.langtail.sam3 import Sam3, lift
from ou3d.langtail.vocabulary import list_entities, shape_words
from ou3d.settings import DEFAULT_MODEL
from ou3d.settings.langtail import Banking
from ou3d.settings.profiles import PROFILES
from ou3d.town import HOUSE

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("answer", "phrases"),
    [
        ("[Chair, Desks, chairs]", ["chair", "desk"]),
        (" a group of trees and a road. The road is in the middle of the image.", ["tree", "road"]),
        ("1. Bushes\n2. two buses\n3. grass\n4. shelves", ["bush", "bus", "grass", "shelf"]),
        (" a white color vehicle on the parking lot. We can also see the sky.", ["vehicle", "parking lot"]),
        ("[1, 2, 3] <b>", []),
        ("", []),
    ],
)
def test_answers_are_cleaned(answer, phrases):
    assert clean(answer) == phrases


def test_the_commonest_phrases_come_first():
    assert vocabulary(["a bridge, trees", "trees and cars", "a tree, a car"]) == ["tree", "car", "bridge"]


@pytest.mark.parametrize(("entities", "width"), [(6, 16), (30, 16)])
def test_alignment_is_the_nearest_minimum(entities, width):
    random = np.random.default_rng(0)
    features = normalised(random.normal(size=(entities, width)))
    text = normalised(random.normal(size=(entities, 12))) @ np.linalg.qr(random.normal(size=(40, 12)))[0].T
    aligned = align(features, text)
    np.testing.assert_allclose(aligned @ aligned.T, text @ text.T, atol=1e-9)
    for _ in range(20):
        nudge, triangle = np.linalg.qr(np.eye(width) + 0.05 * random.normal(size=(width, width)))
        assert (aligned @ (nudge * np.sign(triangle.diagonal())) * features).sum() < (aligned * features).sum()


def test_the_model_sees_the_town_and_is_asked_once(chain, tmp_path, monkeypatch):
    model = Banking().vlm
    monkeypatch.setenv("OU3D_CACHE", str(tmp_path))
    (picture,) = choose_pictures(Stage(chain / "town.views.h5").each("views", View), 1)
    answer, again = Lister(model, CPU)(picture), Lister(model, CPU)
    assert clean(answer) and again(picture) == answer and "_loaded" not in vars(again)


@pytest.fixture
def listed(chain, monkeypatch):
    """The phrases of a bank, if the model gives this answer about every picture."""

    def phrases(answer, stage=Stage(chain / "town.views.h5"), **options):
        monkeypatch.setattr(Lister, "__call__", lambda *_: answer)
        return list_entities([stage], Banking(**options), Phrases(Space.of(DEFAULT_MODEL), "cpu"), CPU)

    return phrases


def test_the_papers_entities_are_the_models_and_the_users(listed):
    with pytest.raises(UserError, match="no entities were found.*--entities"):
        listed("The image is blank.", preset="paper")
    assert listed("houses, a building", preset="paper", entities="Red_Car") == ["red car", "house", "building"]


def test_known_things_join_the_list_once(listed):
    known = shape_words("aerial")
    assert listed("houses, a wire, a banana, a boat, a ship") == [*known, "banana", "boat"]
    assert listed("", entities="house") == ["house", *(word for word in known if word != "building")]
    assert listed("a boat", entities="house,tree", pictures=0) == ["house", "tree"]


def test_the_model_is_not_asked_about_painted_renders(listed, chain, scene, tmp_path):
    views = Stage(chain / "town.views.h5")
    with create_stage(tmp_path / "painted.h5", views.recipe) as writer:
        writer.write("scene", replace(scene, painted=True))
        writer.write_each("views", views.each("views", View))
    assert listed("a banana", Stage(tmp_path / "painted.h5")) == shape_words("aerial")


@pytest.mark.parametrize("kind", PROFILES)
def test_every_shape_has_a_word(kind):
    assert len(set(shape_words(kind))) == len(PROFILES[kind].shapes)


def test_lifting_takes_the_most_confident_phrase(chain):
    stage = Stage(chain / "town.views.h5")
    scene, view = stage.read("scene", Scene), next(stage.each("views", View))
    left = np.broadcast_to(np.arange(view.camera.width) < 100, view.index.shape)
    ones = np.ones(left.shape, np.int32)
    entity = lift(scene, [(view, ones, 0.6 * left), (view, 2 * ones, 0.9 * left)], 3, CPU)
    shown = view.index >= 0
    assert (entity[view.index[:, :95][shown[:, :95]]] == 2).mean() > 0.95
    assert (entity[view.index[:, 105:][shown[:, 105:]]] == -1).all()


def tiny_sam3(folder):
    from transformers import Sam3Config, Sam3Model

    small = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    backbone = small | {"num_hidden_layers": 1, "image_size": 56, "window_size": 2, "global_attn_indexes": [0]}
    config = Sam3Config(
        vision_config={"backbone_config": backbone | {"model_type": "sam3_vit_model"}, "fpn_hidden_size": 32},
        text_config=small | {"num_hidden_layers": 1, "vocab_size": 4, "max_position_embeddings": 32},
        geometry_encoder_config=small | {"num_layers": 1},
        detr_encoder_config=small | {"num_layers": 1},
        detr_decoder_config=small | {"num_layers": 1, "num_queries": 4},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    torch.manual_seed(0)
    Sam3Model(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({"<|endoftext|>": 0, "tree": 1, "house": 2}, "<|endoftext|>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def test_sam3_with_random_weights_gives_one_mask_a_pixel(tmp_path, monkeypatch):
    monkeypatch.setattr("ou3d.langtail.sam3.LEAST_SCORE", 0.0)
    model, rgb = tiny_sam3(tmp_path), np.random.default_rng(0).integers(0, 256, (30, 44, 3), np.uint8)
    phrase, confidence = Sam3(model, ["tree", "house"], CPU)(rgb)
    apart = np.stack([Sam3(model, [word], CPU)(rgb)[1] for word in ("tree", "house")])
    assert confidence.any() and np.array_equal(confidence, apart.max(0)) and np.array_equal(phrase, apart.argmax(0))


def test_bank_train_and_query(ou3d, chain, student, town, town_file, tmp_path):
    with create_stage(tmp_path / "warm.h5", Recipe("network", None)) as writer:
        student.write(writer)
    words = ["--pictures", 0, "--entities", "house,tree,grass,road"]
    ou3d("bank", chain / "town.features.h5", "--network", "warm.h5", *words, cwd=tmp_path)
    entities = json.loads(ou3d("info", "bank.h5", "--json", cwd=tmp_path))["entities"]
    assert entities["house"] == pytest.approx((town[2] == HOUSE).sum(), rel=0.2)

    assert "--bank" in ou3d("train", town_file, "--network", "warm.h5", cwd=tmp_path, fails=True)
    assert "--network" in ou3d("train", town_file, "--bank", "bank.h5", cwd=tmp_path, fails=True)
    ou3d("train", town_file, "--network", "warm.h5", "--bank", "bank.h5", "--levels", "20,6", cwd=tmp_path)
    ou3d("query", town_file, "--prototypes", "prototypes.h5", "--level", 6, "-o", "out.laz", cwd=tmp_path)
    labels = read_labels(tmp_path / "out.laz")
    houses = [number for number, name in enumerate(labels.names, 1) if name.endswith(": house")]
    assert (np.isin(labels.label, houses) == (town[2] == HOUSE)).mean() > 0.95
