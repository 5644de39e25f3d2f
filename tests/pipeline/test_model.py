"""The one call from Python."""

import subprocess
import sys

import numpy as np
import pytest

from ou3d import Model, segment
from ou3d.core.errors import UserError
from ou3d.files.clouds import read_cloud, read_labels

CLASSES = ["road", "grass", "tree", "building", "car", "water"]


@pytest.fixture(scope="module")
def model():
    return Model()


def test_importing_ou3d_imports_nothing_else():
    probe = "import sys, ou3d; assert not {'numpy', 'ou3d.core'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", probe], check=True)


def test_a_path_and_arrays_give_what_the_commands_do(ou3d, model, chain, town_file, tmp_path):
    ou3d("query", chain / "town.features.h5", "--classes", ",".join(CLASSES), "-o", tmp_path / "out.laz")
    wanted, cloud = read_labels(tmp_path / "out.laz"), read_cloud(town_file)
    for found in segment(str(town_file), CLASSES, device="cpu"), model.segment(cloud.xyz, CLASSES, rgb=cloud.rgb):
        assert found.names == wanted.names and (found.label == wanted.label).all()
    assert (model.segment(town_file, CLASSES, tile_size=45).label == wanted.label).mean() > 0.95


def test_arrays_are_read_as_a_file_would_be_and_models_stay_loaded(model, town, monkeypatch):
    xyz, rgb, code = town
    model.segment(xyz[:2000], "road,grass")
    model.phrases.load()
    for tower in "Vision", "Text":
        monkeypatch.setattr(f"ou3d.encoders.siglip.{tower}", None)
    feet = np.vstack([xyz, [np.nan] * 3]) / 0.3048
    found = model.segment(feet, find=["house, large"], rgb=np.vstack([rgb, rgb[:1]]) / 255, unit="foot")
    assert found.names == ("house, large",) and found.label[-1] == 0
    assert (found.label[:-1] == (code == 6)).mean() > 0.95


@pytest.mark.parametrize(
    ("cloud", "options", "message"),
    [
        (np.ones((5, 2)), {}, r"shape \(5, 2\)"),
        (np.ones((0, 3)), {}, r"shape \(0, 3\)"),
        (None, {}, "give numbers"),
        (np.ones((5, 3)), {"rgb": np.ones((4, 3))}, "rgb is"),
        (np.full((5, 3), np.nan), {}, "no usable point"),
        (np.ones((5, 3)), {"find": "car"}, "one of classes"),
        (np.ones((5, 3)), {"scene": "room"}, "one of auto, aerial, street, indoor"),
        (np.ones((5, 3)), {"min_score": 50}, "0 to 1"),
        (np.ones((5, 3)), {"colour": 1}, "not an option"),
        ("nowhere.laz", {}, "does not exist"),
    ],
)
def test_mistakes_are_named(model, cloud, options, message):
    with pytest.raises(UserError, match=message):
        model.segment(cloud, CLASSES, **options)


@pytest.mark.parametrize("classes", [[], ["car", " "], [1, 2]])
def test_classes_are_words(model, classes):
    with pytest.raises(UserError, match="no classes"):
        model.segment(np.ones((5, 3)), classes)
