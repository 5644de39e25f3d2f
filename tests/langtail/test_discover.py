import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from ou3d.core.hub import model_folder
from ou3d.files.clouds import read_labels
from ou3d.settings import DEFAULT_MODEL
from ou3d.town import HOUSE, TREE

SCRIPT = Path(__file__).parents[2] / "shell/discover.sh"


def test_the_script_finds_and_names_the_towns_classes(town, town_file, tmp_path):
    for model in DEFAULT_MODEL, "facebook/dinov2-small":
        model_folder(model)  # a download would write to stderr
    settings = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LEVELS": "24,8",
        "ENTITIES": "grass,road,tree,house",
        "BANK_OPTIONS": "--pictures 0",
    }
    done = subprocess.run([SCRIPT, tmp_path / "a b", town_file], env=os.environ | settings, capture_output=True)
    assert done.stdout.decode() == f"{tmp_path / 'a b' / town_file.name}\n", done.stderr
    assert all(line.startswith((b"ou3d: ", b"  ")) for line in done.stderr.splitlines())
    labels = read_labels(tmp_path / "a b" / town_file.name)
    words = np.array([name.partition(": ")[2] for name in labels.names])[labels.label - 1]
    assert len(labels.names) == 8
    assert all((words[town[2] == code] == word).mean() > 0.9 for code, word in ((HOUSE, "house"), (TREE, "tree")))
