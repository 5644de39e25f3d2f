"""Fields beside the label, and classes that come from a classification."""

import logging
from dataclasses import replace

import laspy
import numpy as np
import pytest

from ou3d.files import clouds
from ou3d.files.clouds import Labels
from ou3d.files.clouds.classes import Classes
from ou3d.files.layouts import PointLabels
from ou3d.language.scheme import parse_scheme
from ou3d.pipeline.recoding import Recoder
from ou3d.settings import Reading, Recoding

CODES = {"road": 2, "grass": 2, "tree": 5, "house": 6}
SCHEME = parse_scheme({"class": [{"name": name, "code": code} for name, code in CODES.items()]}, "test")
OLD, LABEL = np.array([1, 2, 2, 2, 6, 9, 6, 1], np.uint8), np.array([1, 2, 3, 4, 3, 4, 0, 0], np.uint16)
XYZ = np.random.default_rng(0).uniform(0, 20, (8, 3))


def recoded(folder, suffix=".laz", **options):
    clouds.write_cloud(raw := folder / f"raw{suffix}", XYZ, classification=OLD)
    points = PointLabels(LABEL, np.full(8, 0.5, np.float32), np.zeros(8))
    labels = Recoder(SCHEME, Recoding(set_classification=True, objects=True, **options))(points, raw, Reading(), "")
    clouds.write_labelled(raw, path := folder / f"out{suffix}", labels)
    return path


@pytest.mark.parametrize("first", [".laz", ".ply", ".csv"])
@pytest.mark.parametrize("second", [".las", ".ply", ".csv"])
def test_objects_and_heights_are_written_and_do_not_outlive_their_labels(tmp_path, first, second):
    raw, full, again, direct = tmp_path / f"raw{first}", *(tmp_path / f"{name}{second}" for name in "abc")
    clouds.write_cloud(raw, XYZ, classification=OLD)
    plain = Labels(LABEL, np.ones(8, np.float32), SCHEME.names)
    ids, height = np.arange(8, dtype=np.uint32) + (2**32 - 8), np.append(XYZ[1:, 2], np.nan).astype(np.float32)
    clouds.write_labelled(raw, full, replace(plain, object=ids, height=height, class_codes=((2,), (2,), (5, 3), (6,))))
    found = clouds.read_labels(full)
    assert np.array_equal(found.object, ids) and np.array_equal(found.height, height, equal_nan=True)
    assert Classes(full).codes == ((2,), (2,), (5, 3), (6,))
    clouds.write_labelled(full, again, plain)
    clouds.write_labelled(raw, direct, plain)
    assert clouds.describe(again)["fields"] == clouds.describe(direct)["fields"] and not Classes(again).codes


def test_kept_codes_hold_in_the_labels_too(tmp_path):
    path = recoded(tmp_path, keep="2,9")
    assert clouds.read_classification(path).tolist() == [2, 2, 2, 2, 5, 9, 6, 1]
    labels = clouds.read_labels(path)
    assert labels.label.tolist() == [1, 2, 1, 1, 3, 0, 0, 0]  # grass stays grass, and no class has the code 9
    assert labels.object.any() and not labels.object[labels.label == 0].any()


@pytest.mark.parametrize("suffix", [".laz", ".ply", ".csv"])
def test_codes_that_were_there_before_are_not_taken_for_edits(tmp_path, suffix):
    classes = Classes(recoded(tmp_path, suffix))
    ((_, labels),) = classes.chunks()
    assert classes.edits == 0 and np.array_equal(labels.label, LABEL) and labels.object is not None


def test_edits_made_by_another_program_count_and_are_announced(tmp_path, caplog):
    cloud = laspy.read(recoded(tmp_path))
    cloud.classification[[0, 2, 3, 7]] = 6, 64, 0, 5
    cloud.write(path := tmp_path / "edited.laz")
    with caplog.at_level(logging.INFO, "ou3d"):
        classes = Classes(path)
    assert "edits to the classification of 4 points" in caplog.text
    chunks = [labels for _, labels in classes.chunks(3)]
    assert classes.names == (*CODES, "code 64") and all(labels.object is None for labels in chunks)
    assert np.concatenate([labels.label for labels in chunks]).tolist() == [4, 2, 5, 0, 3, 4, 0, 3]


def test_someone_else_s_codes_are_classes_unless_they_say_nothing(tmp_path):
    known = {"ground": (2, 11), "tree": (5,), "other": (1,)}
    clouds.write_cloud(path := tmp_path / "theirs.laz", XYZ, classification=OLD)
    ((_, labels),) = Classes(path, known=known).chunks()
    assert labels.names == ("ground", "other", "code 6", "code 9") and labels.label.tolist() == [2, 1, 1, 1, 3, 4, 3, 2]
    for codes in (None, OLD % 2):
        clouds.write_cloud(path := tmp_path / "raw.ply", XYZ, classification=codes)
        assert Classes(path, known=known).names == ()


def test_each_point_has_its_own_height_straight_above_the_ground(tmp_path):
    random = np.random.default_rng(0)
    xy = random.uniform(0, 60, (20_000, 2))
    true = np.where(np.abs(xy - 30).max(axis=1) < 15, random.uniform(3, 9, len(xy)), 0)
    feet = np.column_stack([xy, 0.5 * xy[:, 0] + true]) / 0.3048
    feet[0] = np.nan
    clouds.write_cloud(raw := tmp_path / "raw.ply", feet)
    points = PointLabels(np.ones(len(xy), np.uint16), np.ones(len(xy), np.float32), 6.0 * (true > 0))
    height = Recoder(SCHEME, Recoding(height=True))(points, raw, Reading(unit="foot"), "").height
    assert np.isnan(height[0]) and np.abs(height - true)[1:].max() < 0.05
