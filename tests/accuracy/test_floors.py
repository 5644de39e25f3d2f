"""Accuracy on real clouds may not fall. `pytest -s` prints each figure."""

import csv
import tomllib
from pathlib import Path

import numpy as np
import pytest

from ou3d import Model
from ou3d.files.clouds import read_classification, read_cloud, read_labels

CASES = tomllib.loads(Path(__file__).with_name("floors.toml").read_text())


@pytest.fixture(scope="module")
def model(real_data):
    return Model()


@pytest.mark.parametrize("name", CASES)
def test_miou_stays_above_its_floor(name, real_data, model, ou3d, tmp_path):
    case = CASES[name]
    path, scene, classes = real_data / case["file"], case.get("scene", "aerial"), case["classes"]
    if "photos" in case:
        printed = ou3d("photos", path, "--from", real_data / case["photos"], "--scene", scene, cwd=tmp_path)
        for stage in ["masks"], ["backproject"], ["fuse"], ["query", "--classes", ",".join(classes)]:
            printed = ou3d(*stage, "-", stdin=printed, cwd=tmp_path)
        said = read_labels(tmp_path / printed.strip()).label
    else:
        said = model.segment(path, list(classes), scene=scene).label
    codes = read_classification(path)
    true = np.select([np.isin(codes, each) for each in classes.values()], range(1, len(classes) + 1))
    scored = (true > 0) | case.get("rest_is_scored", False)
    said, true = said[scored], true[scored]
    miou = 100 * np.mean([np.mean((said == true)[(said == c) | (true == c)]) for c in set(true) - {0}])
    print(f"{name}: {miou:.1f}")
    assert miou > case["floor"]


def test_model_labelled_spots_are_recalled(real_data, model):
    path = real_data / "urban/depot.laz"
    spots = list(csv.DictReader((real_data / "probes/depot.csv").read_text().splitlines()))
    found, xyz = model.segment(path, sorted({spot["class"] for spot in spots})), read_cloud(path).xyz
    right = []
    for spot in spots:
        near = np.flatnonzero(np.hypot(xyz[:, 0] - float(spot["x"]), xyz[:, 1] - float(spot["y"])) < 0.6)
        right.append(found.names[found.label[near[xyz[near, 2].argmax()]] - 1] == spot["class"])
    print(f"spots: {100 * np.mean(right):.1f}")
    assert np.mean(right) > 0.95
