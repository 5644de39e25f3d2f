"""Each benchmark script from end to end, with the real models. The miniatures' scores say nothing about accuracy."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ou3d.files.clouds import read_classification, read_labels
from ou3d.files.clouds.sources import open_source
from ou3d.files.stage import Stage
from ou3d.language.scheme import read_scheme

from ..photos import room
from . import miniatures

pytestmark = pytest.mark.usefixtures("forking_path")

SHELL = Path(__file__).parents[2] / "shell"
BRIEF = {
    "DISTILL_OPTIONS": "--epochs 0",
    "BANK_OPTIONS": "--pictures 0 --entities floor,wall,cabinet,table",
    "TRAIN_OPTIONS": "--epochs 1 --crop 2000 --batch 1 --patterns 4",
}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data set"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my results"


def script(name, *arguments, levels="", fails=False, **settings):
    env = os.environ | BRIEF | settings
    env["TRAIN_OPTIONS"] += f" --levels {levels}"
    done = subprocess.run([SHELL / f"{name}.sh", *arguments], capture_output=True, text=True, env=env)
    assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
    return done.stderr if fails else done.stdout


def miou_rows(printed):
    return [[float(cell) for cell in line.split()[1:]] for line in printed.splitlines() if line.startswith("mIoU")]


def reports(folder, *names):
    return [
        json.loads((folder / f"{name}.json").read_text()) for name in names or ("hungarian", "majority", "held-out")
    ]


def mious(found):
    return [round(report["miou"], 1) for report in found]


def miou(said, true):
    """Worked out from the labelled cloud and the generator's own classes, with none of ou3d's scoring."""
    return 100 * np.mean([np.sum((said == c) & (true == c)) / np.sum((said == c) | (true == c)) for c in set(true)])


def matched_rows(labelled, report, scheme):
    labels, names = read_labels(labelled), read_scheme(scheme).names
    return [names.index(report["matches"][0].get(labels.names[label - 1], names[0])) for label in labels.label]


def test_sensaturban(data, out):
    known, hidden = miniatures.sensaturban(data)
    printed = script("sensaturban", data, out)
    plain, tuned = reports(out, "plain", "tuned")
    assert miou_rows(printed) == [[30.7, 39.6, *mious([plain, tuned])]]
    for name, report in ("plain", plain), ("tuned", tuned):
        said = read_labels(out / name / "birmingham_block_1.ply").label.astype(int) - 1
        assert report["miou"] == pytest.approx(miou(said, known)) and report["miou"] > 40
    assert plain["unmatched"] == tuned["unmatched"] == []
    submitted = np.frombuffer(zipfile.ZipFile(out / "submission.zip").read("cambridge_block_15.label"), np.uint8)
    assert np.array_equal(submitted, read_labels(out / "test/cambridge_block_15.ply").label - 1)
    assert np.mean(submitted[hidden == 2] == 2) > 0.5


def test_sum(data, out):
    faces = miniatures.sum_tile(data / "test/Tile_+1984_+2688.ply")
    printed = script("sum", data, out, "--density", "10")
    found = reports(out, "plain", "tuned", "plain-by-area", "tuned-by-area")
    assert miou_rows(printed) == [[75.4, *mious(found)]]
    points, area = (np.sum(report["confusion"]["counts"]) for report in found[1::2])
    assert points / area == pytest.approx(len(read_labels(next(out.glob("tuned/*"))).label) / (area + 20), rel=0.02)
    samples = next(open_source(next(out.glob("tuned/*"))).tables(10**6))
    true = faces[samples["face"]]
    assert found[1]["miou"] == pytest.approx(miou(samples["ou3d_label"][true > 0], true[true > 0]))
    assert found[1]["miou"] > 40
    assert found[3]["oa"] == pytest.approx(found[1]["oa"], abs=5)


def test_scannet(data, out):
    vertices = miniatures.scannet(data)
    printed = script("scannet", data, out, data / "scannetv2_val.txt", levels="12,8")
    found = reports(out)
    assert miou_rows(printed) == [[46.7, *mious(found)]]
    assert [(each["protocol"], each["predicted_classes"]) for each in found[:2]] == [
        ("hungarian", 20),
        ("majority", 20),
    ]
    assert list(found[0]["classes"]) == ["wall", "floor", "cabinet", "table"]
    said = matched_rows(out / "majority/scene0011_00_vh_clean_2.ply", found[1], "scannet")
    true = np.array([1, 0, -1, 2, 6])[room.cloud(0.04, 1)[2]]
    assert found[1]["miou"] == pytest.approx(miou(np.array(said)[true >= 0], true[true >= 0]))
    assert [file.name for file in (out / "views").iterdir()] == ["scene0000_00_vh_clean_2.views.h5"]
    codes = zipfile.ZipFile(out / "submission-majority.zip").read("scene0707_00.txt").split()
    rows = matched_rows(out / "majority/scene0707_00_vh_clean_2.ply", found[1], "scannet")
    assert len(codes) == vertices
    assert list(map(int, codes)) == [{0: 1, 1: 2, 2: 3, 6: 7}[row] for row in rows]


def test_nuscenes(data, out):
    room.write_nuscenes(data, "v1.0-trainval", ["scene-0001", "scene-0003"], [24, 28, 28, 17, 31], 0.04)
    room.write_nuscenes(data, "v1.0-test", ["scene-0077"], spacing=0.04)
    (data / "val.txt").write_text("scene-0003\n")
    printed = script("nuscenes", data, out, data / "val.txt", levels="10,6")
    found = reports(out)
    assert miou_rows(printed) == [[29.0, *mious(found)]]
    assert list(found[0]["classes"]) == ["car", "driveable surface", "manmade"]
    scan = data / "samples/LIDAR_TOP/scene-0003__LIDAR_TOP.pcd.bin"
    said = matched_rows(out / "majority/scene-0003__LIDAR_TOP.laz", found[1], "nuscenes")
    true = np.vectorize({24: 10, 28: 14, 17: 3, 31: -1}.get)(read_classification(scan))
    assert found[1]["miou"] == pytest.approx(miou(np.array(said)[true >= 0], true[true >= 0]))
    archive = zipfile.ZipFile(out / "submission-hungarian.zip")
    assert archive.namelist() == ["test/submission.json", "lidarseg/test/scene-0077-0_lidarseg.bin"]
    rows = matched_rows(out / "hungarian/scene-0077__LIDAR_TOP.laz", found[0], "nuscenes")
    assert list(archive.read(archive.namelist()[1])) == [row + 1 for row in rows]


def test_s3dis(data, out):
    for area in 4, 5:
        miniatures.s3dis_room(data / f"Area_{area}/office_1", area)
    two_windows = "--preset paper --grid 1 --angle 360 --image-size 224"
    printed = script("s3dis", data, out, levels="8,4", PRESET="paper", VIEW_OPTIONS=two_windows)
    assert "ours (paper), hungarian" in printed and f"--preset paper with views {two_windows}; distill" in printed
    classes = Stage(out / "area-5/classes.h5").summary
    assert (classes["architecture"], classes["inputs"], classes["prototypes"]) == ("Res16FPN18", "colour", 24)
    assert miou_rows(printed) == [[59.5, *mious(reports(out / "area-5"))]]
    (report,), (labelled,) = reports(out / "area-5", "majority"), out.glob("area-5/majority/*.ply")
    said, true = matched_rows(labelled, report, "s3dis"), read_classification(data / "Area_5/office_1")
    assert report["miou"] == pytest.approx(miou(np.array(said), true))
    assert (out / "area-5/views.txt").read_text() == f"{out}/views/Area_4_office_1.views.h5\n"


def test_six_folds_are_averaged(tmp_path):
    files = [tmp_path / f"area-{area}/majority.json" for area in range(1, 7)]
    for area, file in enumerate(files, 1):
        file.parent.mkdir()
        classes = {"beam": {"iou": 10 * area}} if area < 3 else {}
        file.write_text(json.dumps({"miou": area, "macc": 0, "oa": 0, "classes": classes, "fitted_on": None}))
    folds = " ".join(f"s3dis-{area}" for area in range(1, 7))
    printed = subprocess.check_output([sys.executable, SHELL / "datasets/tool.py", "table", folds, *files], text=True)
    assert miou_rows(printed) == [[61.0, 3.5]]
    assert ["beam", "19.4", "15.0"] in map(str.split, printed.splitlines())


@pytest.mark.parametrize("name", ["sensaturban", "sum", "scannet", "nuscenes", "s3dis"])
def test_a_wrong_folder_is_refused(name, data, out):
    data.mkdir()
    assert "error: give the data set's folder" in script(name, fails=True)
    validation = [__file__] * (name in ("scannet", "nuscenes"))
    assert str(data) in script(name, data, out, *validation, fails=True).splitlines()[-1]
