"""Models that are on this machine already: which one is found, and how they are told apart."""

import hashlib
import json
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from ou3d.commands import models
from ou3d.core import hub, snapshots
from ou3d.core.errors import UserError
from ou3d.core.hub import Space, model_folder, whole_folder
from ou3d.encoders import family, phrases
from ou3d.encoders.phrases import Phrases
from ou3d.settings import DEFAULT_ASK_MODEL, DEFAULT_MODEL, Masking, Querying, Wording
from ou3d.settings.langtail import Banking

OLD, NEW = "a" * 40, "b" * 40
SMALL = {"config.json": '{"text_config": {}, "vision_config": {}}'} | dict.fromkeys(
    ["preprocessor_config.json", "tokenizer_config.json", "tokenizer.json"], "{}"
)
BASE = bytes(3_000_000)
TUNED = BASE[:100_000] + b"\1" + BASE[100_001:]  # between two of the sampled stretches


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    def download(*_):
        raise ConnectionError("no network")

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "download", download)
    monkeypatch.setenv("OU3D_CACHE", str(tmp_path / "cache"))
    model_folder.cache_clear()
    yield
    model_folder.cache_clear()


@pytest.fixture
def fetch(tmp_path):
    """Leaves a commit in the cache as another tool would, and points the main branch at it."""

    def leave(commit, weights=BASE, files=SMALL):
        store, blob = tmp_path / "models--a--b", hashlib.sha256(weights).hexdigest()
        for name in "blobs", "refs", f"snapshots/{commit}":
            (store / name).mkdir(parents=True, exist_ok=True)
        (store / "refs/main").write_text(commit)
        folder = store / "snapshots" / commit
        for name, text in files.items():
            (folder / name).write_text(text)
        if weights:
            (store / "blobs" / blob).write_bytes(weights)
            (folder / "model.safetensors").symlink_to(f"../../blobs/{blob}")
        model_folder.cache_clear()
        return folder

    return leave


@pytest.fixture
def text_tower(monkeypatch):
    """One that tells the base from the tuned model."""

    def text(model, _):
        tuned = hub.model_weights(model)[0].read_bytes() == TUNED
        return lambda sentences: np.eye(2, dtype=np.float32)[[int(tuned)] * len(sentences)]

    for module in "ou3d.encoders", phrases.__name__:
        monkeypatch.setattr(f"{module}.family", lambda _: SimpleNamespace(Text=text))


def saved(folder, *shards):
    folder.mkdir(exist_ok=True)
    for number, shard in enumerate(shards, 1):
        (folder / f"model-{number:05}-of-{len(shards):05}.safetensors").write_bytes(shard)
    return str(folder)


def test_a_model_that_another_tool_fetched_or_refreshed_is_found(fetch):
    whole = fetch(OLD)
    assert model_folder("a/b") == whole
    fetch(NEW, b"", {"config.json": SMALL["config.json"]})
    assert model_folder("a/b") == model_folder(f"a/b@{OLD}") == model_folder("a/b@aaaaaaa") == whole
    for absent in f"a/b@{NEW}", "a/b@main", "a/b@v2":
        with pytest.raises(UserError, match="could not be downloaded"):
            model_folder(absent)


@pytest.mark.parametrize("missing", SMALL)
def test_a_model_without_a_file_that_it_needs_is_not_whole(fetch, missing):
    (fetch(OLD) / missing).unlink()
    assert whole_folder("a/b") is None


def test_defaults_are_pinned(fetch, monkeypatch, caplog):
    assert {DEFAULT_MODEL, DEFAULT_ASK_MODEL, Masking().sam_model, Banking().vlm} <= snapshots.PINNED.keys()
    monkeypatch.setitem(snapshots.PINNED, "a/b", OLD)
    moved = fetch(NEW, TUNED)
    with caplog.at_level("WARNING", hub.log.name):
        assert model_folder("a/b") == moved and NEW in caplog.text
    pinned = fetch(OLD)
    (moved.parents[1] / "refs/main").write_text(NEW)
    assert (model_folder("a/b"), model_folder("a/b@main")) == (pinned, moved)


def test_features_keep_their_encoder_when_the_main_branch_moves(fetch, text_tower):
    fetch(OLD, TUNED)
    space = Space.of("a/b")
    fetch(NEW, b"other weights")
    assert (space.model, space.commit, Space.of("a/b").commit) == ("a/b", OLD, NEW)
    for recorded in Space(space.model, space.identity), space:
        assert recorded.locate() == f"a/b@{OLD}" and Phrases(recorded, "cpu")(["car"]).tolist() == [[0, 1]]
    with pytest.raises(UserError, match=f"a/b@{'c' * 40} is not a folder and could not be downloaded"):
        replace(space, weights="others", commit="c" * 40).locate()


@pytest.mark.parametrize("tuned", [(TUNED, BASE), (BASE, TUNED)])
def test_every_byte_of_every_shard_counts(tuned, tmp_path):
    base = Space.of(saved(tmp_path / "model", BASE, BASE))
    assert base.matches(Space.of(saved(tmp_path / "copy", BASE, BASE)))
    with pytest.raises(UserError, match="cannot be mixed"):
        base.require(Space.of(saved(tmp_path / "model", *tuned)))


def test_a_tuned_model_has_phrases_of_its_own(tmp_path, text_tower):
    base, tuned = Space.of(saved(tmp_path / "base", BASE)), Space.of(saved(tmp_path / "tuned", TUNED))
    assert base.identity == tuned.identity
    spaces = base, tuned, Space(base.model, base.identity), Space(tuned.model, tuned.identity)
    assert [Phrases(space, "cpu")(["car"]).argmax() for space in spaces] == [0, 1, 0, 1]


def test_files_that_record_only_the_sampled_hash_match_their_encoder(tmp_path):
    weights = (np.arange(2_000_000) % 251).astype(np.uint8).tobytes()
    released, now = Space("a/b", "170ef8d1636b7a243e2809f2"), Space.of(saved(tmp_path / "model", weights))
    assert released.matches(now) and now.matches(released)


def test_large_weights_in_the_hubs_cache_are_not_read_and_match_a_copy(fetch, tmp_path, monkeypatch):
    weights = bytes(33 << 20)
    copy = Space.of(saved(tmp_path / "copy", weights))
    fetch(OLD, weights)
    monkeypatch.delattr(hub, "fingerprint")
    assert Space.of("a/b").weights == copy.weights


def test_a_phrase_cache_at_its_quota_fails_only_a_fetch(tmp_path, text_tower, monkeypatch):
    def save(*_, **__):
        raise OSError(122, os.strerror(122))

    monkeypatch.setattr(np, "save", save)
    model = saved(tmp_path / "model", BASE)
    assert Phrases(Space.of(model), "cpu")(["car"]).tolist() == [[1, 0]]
    with pytest.raises(UserError, match="set \\$OU3D_CACHE"):
        models._embed_words(model, Wording(classes="car,tree"), Querying(priors=False), "aerial", "cpu")


def test_an_encoder_saved_by_transformers_5_loads(tmp_path):
    import transformers as library

    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = library.SiglipConfig(text_config=tower | {"vocab_size": 9}, vision_config=tower | {"image_size": 32})
    library.SiglipModel(config).save_pretrained(tmp_path)
    images = library.SiglipImageProcessor(image_mean=[0.25, 0.5, 0.75])
    library.SiglipProcessor(images, library.GemmaTokenizer()).save_pretrained(tmp_path)
    assert "image_processor" in json.loads((tmp_path / "processor_config.json").read_text())
    assert snapshots.is_whole(tmp_path)
    model, cpu = str(tmp_path), torch.device("cpu")
    assert family(model).Vision(model, cpu).mean.tolist() == [0.25, 0.5, 0.75]
    assert Phrases(Space.of(model), "cpu")(["car"]).shape == (1, 8)
