"""The real commands, with the real model."""

import json
import os
import resource
import shutil
import subprocess
import sys
from unittest.mock import patch

import h5py
import laspy
import numpy as np
import pytest
from PIL import Image

from ou3d import segment
from ou3d.core.hub import Space
from ou3d.encoders.phrases import Phrases
from ou3d.features.fuse import balanced_sample
from ou3d.files.clouds import read_cloud, read_labels, write_cloud
from ou3d.files.layouts import Hits, Masks, Scene
from ou3d.files.stage import Stage
from ou3d.settings import Fusing
from ou3d.views import render as rendering

WORDS = ("--classes", "road,grass,tree,building,car,water")


@pytest.fixture(scope="module")
def labelled(ou3d, town_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "town.laz"
    assert ou3d("segment", town_file, "-o", path, *WORDS) == f"{path}\n"
    return path


def test_segment_labels_the_town_and_keeps_its_points(ou3d, labelled, town_file):
    assert json.loads(ou3d("eval", labelled, "--truth", town_file, "--json"))["miou"] > 90
    before, after = laspy.read(town_file), laspy.read(labelled)
    assert all(np.array_equal(before[name], after[name]) for name in before.point_format.dimension_names)


def test_segments_picture_takes_the_schemes_colours(ou3d, chain, tmp_path):
    (tmp_path / "own.toml").write_text('[[class]]\nname = "ground"\ncolour = "#010203"\n[[class]]\nname = "tree"\n')
    ou3d("segment", chain / "town.features.h5", "--scheme", "own.toml", "--preview", "town.png", cwd=tmp_path)
    with Image.open(tmp_path / "town.png") as picture:
        assert (np.asarray(picture) == (1, 2, 3)).all(axis=2).mean() > 0.05


def test_a_shell_pipe_the_stages_and_segment_agree(ou3d, labelled, chain, town_file, tmp_path):
    pipe = 'o() { "$0" -m ou3d "$@"; }; o render "$1" | o masks - | o backproject - | o fuse - | o query - "$2" "$3"'
    subprocess.run(["bash", "-o", "pipefail", "-c", pipe, sys.executable, town_file, *WORDS], cwd=tmp_path, check=True)
    ou3d("query", chain / "town.features.h5", *WORDS, "-o", tmp_path / "staged.ply")
    for other in ("town.labelled.laz", "staged.ply"):
        assert (read_labels(tmp_path / other).label == read_labels(labelled).label).all()
        assert (read_labels(tmp_path / other).score == read_labels(labelled).score).all()


def test_segment_draws_only_the_overview_for_asprs_and_agrees_with_the_stages(ou3d, chain, town_file, tmp_path):
    ou3d("query", chain / "town.features.h5", "--scheme", "asprs", "-o", tmp_path / "staged.laz")
    staged, drawn = read_labels(tmp_path / "staged.laz"), []
    with patch.object(
        rendering, "render", lambda *given, real=rendering.render: drawn.append(given[1]) or real(*given)
    ):
        found = segment(town_file, scheme="asprs")
    assert [camera.resolution for camera in drawn] == [0.4, 0.8]
    assert (found.label == staged.label).all() and (found.score == staged.score).all()


def test_feet_a_shift_another_order_and_a_nan_change_little(ou3d, labelled, town_file, tmp_path):
    cloud = read_cloud(town_file)
    order = np.random.default_rng(0).permutation(len(cloud.xyz))
    xyz = np.vstack([(cloud.xyz[order] + (500_000, 5_700_000, 2500)) / 0.3048, [np.nan] * 3])
    write_cloud(tmp_path / "feet.ply", xyz, cloud.rgb[[*order, 0]])
    ou3d("segment", "feet.ply", "--unit", "foot", *WORDS, cwd=tmp_path)
    label = read_labels(tmp_path / "feet.labelled.ply").label
    assert (label[:-1] == read_labels(labelled).label[order]).mean() > 0.98
    assert label[-1] == 0


def test_the_papers_recipe_runs_from_poses(ou3d, town_file, tmp_path):
    paper = ("--preset", "paper")
    printed = ou3d("poses", town_file, *paper, "--grid", 1, "--angle", 180, "--image-size", 200, cwd=tmp_path)
    printed = ou3d("render", town_file, "--poses", printed.strip(), cwd=tmp_path)
    assert json.loads(ou3d("info", printed.strip(), "--json", cwd=tmp_path))["views"] == 4
    for stage in (["masks"], ["backproject"], ["fuse", *paper], ["query", *paper, *WORDS]):
        printed = ou3d(*stage, "-", stdin=printed, cwd=tmp_path)
    # Eqs. 15 and 18 written out: the mean over the views that sampled a voxel, then the phrase closest to it.
    hits = Stage(tmp_path / "town.hits.h5")
    scene, vectors = hits.read("scene", Scene), Phrases(hits.read("space", Space))(WORDS[1].split(","))
    sums = np.zeros((len(scene.xyz), len(vectors)))
    random = np.random.default_rng(0)
    for masks, seen in zip(hits.each("masks", Masks), hits.each("hits", Hits), strict=True):
        drawn = balanced_sample(seen.region, Fusing(), random)
        sums[seen.voxel[drawn]] += (masks.features @ vectors.T)[seen.region[drawn]]
    sums, label = sums[scene.voxel_of_point], read_labels(tmp_path / printed.strip()).label
    visible = sums.any(axis=1)
    assert label.all() and visible.mean() > 0.1 and len(set(label)) > 1
    assert (label == sums.argmax(axis=1) + 1)[visible].mean() > 0.999


def test_features_outlive_their_parents_and_follow_a_moved_cloud(ou3d, chain, town_file, tmp_path):
    (tmp_path / "deep").mkdir()
    features, moved = shutil.copy(chain / "town.features.h5", tmp_path / "deep"), shutil.copy(town_file, tmp_path)
    assert "--cloud" in ou3d("query", features, *WORDS, cwd=tmp_path, fails=True)
    assert ou3d("query", features, *WORDS, "--cloud", moved, cwd=tmp_path) == "town.labelled.laz\n"
    ou3d("sample", "--size", 40, "-o", moved, "--overwrite")
    assert "not the cloud" in ou3d("query", features, *WORDS, "--cloud", moved, "--overwrite", cwd=tmp_path, fails=True)


def test_a_changed_parent_is_refused(ou3d, chain, tmp_path):
    copy = shutil.copytree(chain, tmp_path / "copy")
    with h5py.File(copy / "town.masks.h5", "r+") as file:
        file.attrs["fingerprint"] = "of other masks"
    assert "has changed" in ou3d("fuse", copy / "town.hits.h5", cwd=tmp_path, fails=True)
    assert os.listdir(tmp_path) == ["copy"]


def test_existing_outputs_are_kept_skipped_or_found_stale(ou3d, labelled, chain, town_file):
    made = labelled.stat().st_mtime_ns
    segment = ("segment", town_file, "-o", labelled)
    assert "--overwrite" in ou3d(*segment, *WORDS, fails=True)
    assert ou3d(*segment, *WORDS, "--skip-existing") == f"{labelled}\n"
    assert "other inputs or options" in ou3d(*segment, "--find", "car", "--skip-existing", fails=True)
    assert "is an input" in ou3d("segment", labelled, "-o", labelled, *WORDS, "--overwrite", fails=True)
    assert labelled.stat().st_mtime_ns == made
    assert ou3d("fuse", "town.hits.h5", "--skip-existing", cwd=chain) == "town.features.h5\n"
    assert "other inputs" in ou3d("fuse", "town.hits.h5", "--skip-existing", "--seed", 1, cwd=chain, fails=True)


def test_set_classification_follows_the_survey_rules(ou3d, town_file, town, tmp_path):
    las = laspy.read(town_file)
    given = np.where(town[2] == 9, 9, 0)
    given[:100], las.withheld[100:200], las.synthetic[::2] = 7, 1, 1
    las.classification = np.where(np.arange(len(given)) % 50 == 49, 22, given)
    las.write(tmp_path / "survey.laz")
    ou3d("segment", "survey.laz", "--scheme", "asprs", "--set-classification", "--keep", "22", cwd=tmp_path)
    after = laspy.read(tmp_path / "survey.labelled.laz")
    untouched = np.isin(las.classification, [7, 22]) | (las.withheld == 1)
    assert (after.classification[untouched] == las.classification[untouched]).all()
    assert not after.ou3d_label[(las.classification == 7) | (las.withheld == 1)].any()
    assert np.array_equal(after.synthetic, las.synthetic)
    for true, code in ((5, 5), (6, 6), (11, 2)):
        assert (after.classification[(town[2] == true) & ~untouched] == code).mean() > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("segment empty.laz --classes a,b", "empty"),
        ("segment cut.laz --classes a,b", "cut.laz"),
        ("segment text.laz --classes a,b", "text.laz"),
        ("segment absent.laz --classes a,b", "does not exist"),
        ("segment town.laz --classes ,", "no classes"),
        ("segment town.laz", "--classes"),
        ("segment town.laz --classes a,b --model ./no/such/model", "model"),
        ("segment town.laz --classes a,b -o /proc/out.laz", "not writable"),
        ("segment town.laz --classes a,b -o out.docx", "cannot be written"),
        ("segment town.laz --classes a,b --set-classification", "no code"),
        ("segment town.laz town.laz --classes a,b -o folder", "would all be written"),
        ("segment town.laz --classes a,b --shard 4/4", "not a shard"),
        ("masks town.laz", "ou3d render"),
        ("masks -", "stdin"),
        ("render town.laz -o views.laz", "end the name in .h5"),
        ("render town.laz --grid 0", "ou3d render --help"),
        ("query cut.h5 --classes a,b", "damaged"),
        ("query hits.h5 --classes a,b", "is a hits file"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(ou3d, town_file, chain, tmp_path, arguments, cause):
    whole, hits = town_file.read_bytes(), (chain / "town.hits.h5").read_bytes()
    files = {"town.laz": whole, "empty.laz": b"", "cut.laz": whole[:-9000], "text.laz": b"hello " * 99}
    files |= {"hits.h5": hits, "cut.h5": hits[:-9000]}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert cause in ou3d(*arguments.split(), cwd=tmp_path, fails=True)
    assert set(os.listdir(tmp_path)) == set(files)


@pytest.mark.parametrize("arguments", [["--help"], ["info", "town.features.h5"], ["query", "town.features.h5", *WORDS]])
def test_light_commands_do_not_import_torch(labelled, chain, tmp_path, arguments):
    output = ["-o", tmp_path / "out.laz"] if "query" in arguments else []
    command = [sys.executable, "-X", "importtime", "-m", "ou3d", *arguments, *output]
    done = subprocess.run(command, cwd=chain, capture_output=True, text=True, check=True)
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & {"torch", "numba"}


@pytest.mark.parametrize("room", [2_000, 100_000])
@pytest.mark.parametrize(
    "command", [["fuse", "town.hits.h5", "out.h5"], ["query", "town.features.h5", "out.laz", *WORDS]]
)
def test_running_out_of_room_gets_one_line_and_leaves_nothing(labelled, chain, tmp_path, command, room):
    verb, source, target, *words = command
    done = subprocess.run(
        [sys.executable, "-m", "ou3d", verb, chain / source, "-o", tmp_path / target, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "could not be written" in done.stderr
    assert not os.listdir(tmp_path)
