import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ou3d.core.hub import model_folder
from ou3d.files.clouds import read_labels, write_cloud
from ou3d.files.layouts import PHOTO, View
from ou3d.files.stage import Stage
from ou3d.settings import DEFAULT_MODEL
from ou3d.town import HOUSE, TREE

from ..photos import room

pytestmark = pytest.mark.usefixtures("forking_path")

SHELL = Path(__file__).parents[2] / "shell"


def script(name, *arguments, **settings):
    for model in DEFAULT_MODEL, "facebook/dinov2-small":
        model_folder(model)  # a download would write to stderr
    env = os.environ | settings
    done = subprocess.run([SHELL / name, *arguments], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(line.startswith(("ou3d: ", "  ")) for line in done.stderr.splitlines()), done.stderr
    return done.stdout


def test_the_script_finds_and_names_the_towns_classes(ou3d, town, town_file, tmp_path):
    out = tmp_path / "a b"
    printed = script("discover.sh", out, town_file, LEVELS="24,8", BANK_OPTIONS="--pictures 0")
    assert printed == f"{out / town_file.name}\n"
    labels = read_labels(out / town_file.name)
    words = np.array([name.partition(": ")[2] for name in labels.names])[labels.label - 1]
    assert len(labels.names) == 8
    assert (words[town[2] == HOUSE] == "building").mean() > 0.9 < (words[town[2] == TREE] == "vegetation").mean()

    ou3d("query", town_file, "--prototypes", out / "work/seed-0/classes.h5", "--level", 8, "-o", out / "raw.laz")
    assert (read_labels(out / "raw.laz").label == labels.label).mean() > 0.999


def test_the_table_scores_a_photographed_room(tmp_path):
    xyz, rgb, box = room.cloud()
    write_cloud(tmp_path / "room.laz", xyz, rgb, np.array([1, 2, 2, 3, 4])[box])
    room.write_export(tmp_path / "photos/room")
    names = enumerate(["floor", "wall", "cabinet", "table"], 1)
    (tmp_path / "room.toml").write_text("".join(f'[[class]]\nname = "{name}"\ncode = {code}\n' for code, name in names))
    settings = {"PHOTOS": str(tmp_path / "photos"), "SCHEME": str(tmp_path / "room.toml"), "SCENE": "indoor"}
    settings |= {"SEEDS": "0 1", "PARTS": "no", "BANK_OPTIONS": "--pictures 0"}
    printed = script("discover_table.sh", tmp_path / "table", tmp_path / "room.laz", **settings)

    assert {view.source for view in Stage(tmp_path / "table/work/views/room.views.h5").each("views", View)} == {PHOTO}
    lines = [line.split("\t") for line in (tmp_path / "table/scores.tsv").read_text().splitlines()]
    miou, head, middle, tail, named = np.array([line[2:-1] for line in lines if line[0] == "Default"], float).T
    assert miou == pytest.approx((head + 2 * middle + tail) / 4) and head.min() > 60 and named.min() >= 2
    assert printed.splitlines()[-1].split()[:3] == [
        "Default",
        f"{miou.mean():.1f}",
        f"({min(miou):.1f}-{max(miou):.1f})",
    ]
