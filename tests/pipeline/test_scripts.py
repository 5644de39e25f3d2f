import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ou3d.files.clouds import read_labels, write_cloud

SHELL = Path(__file__).parents[2] / "shell"
WORDS = "ground,$(touch hacked) tree's,building"
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@pytest.fixture
def strip(town, tmp_path):
    kept = town[0][:, 1] < 30
    write_cloud(tmp_path / "strip.laz", town[0][kept], town[1][kept])
    return town[2][kept]


def check(folder, codes):
    labels = read_labels(folder / "out/strip.laz")
    assert labels.names == tuple(WORDS.split(","))
    assert (labels.label[codes == 6] == 3).mean() > 0.9
    assert not (folder / "hacked").exists()


def test_the_plain_pipeline(strip, tmp_path):
    subprocess.run(
        [SHELL / "pipeline.sh", "work", "out", WORDS, "strip.laz"], cwd=tmp_path, env=ENVIRONMENT, check=True
    )
    check(tmp_path, strip)


@pytest.mark.skipif(not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs root and slurm-wlm")
def test_the_array_on_a_real_slurm_redoes_only_what_is_asked(strip, tmp_path):
    def submit(array):
        command = [Path(__file__).with_name("one_node_slurm.sh"), tmp_path / f"slurm{array}", SHELL / "slurm_array.sh"]
        environment = {**ENVIRONMENT, "TILE_OPTIONS": "--tile-size 44.8", "ARRAY": array}
        subprocess.run([*command, "work", "out", WORDS, "strip.laz"], cwd=tmp_path, env=environment, check=True)

    submit("0")
    assert "run shards 1 again" in (tmp_path / "work/logs/merge.log").read_text()
    first = (tmp_path / "work/labels/tile-00000.labels.h5").stat()
    submit("1")
    assert (tmp_path / "work/labels/tile-00000.labels.h5").stat().st_mtime_ns == first.st_mtime_ns
    check(tmp_path, strip)
