import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch

from ou3d.files.layouts import Features
from ou3d.files.stage import Stage
from ou3d.openurban3d.distill import distill
from ou3d.settings.training import Distilling
from ou3d.training import team
from ou3d.training.student import Student

CPU = torch.device("cpu")


def test_a_student_embeds_a_raw_cloud_and_joins_a_query(ou3d, chain, town_file, tmp_path):
    features = chain / "town.features.h5"
    assert ou3d("distill", features, "--epochs", 1, "--voxel", 2, cwd=tmp_path) == "network.h5\n"
    ou3d("embed", town_file, "--network", "network.h5", cwd=tmp_path)
    embedded = Stage(tmp_path / "town.features.h5", "features").read("features", Features)
    assert embedded.table.shape[1] == 33 and np.isfinite(embedded.table).all()
    ou3d("query", features, "--classes", "ground,tree", "--network", "network.h5", "-o", "both.laz", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["both.laz", "network.h5", "town.features.h5"]


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_two_processes_take_the_mean_of_their_steps(stage, tmp_path, monkeypatch, one_thread):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m ou3d"
    options = "--targets plain --voxel 2 --crop 1000000 --batch 2 --epochs 1 --device cpu"
    done = subprocess.run(
        [sys.executable, *launch.split(), "distill", stage.path, *options.split()],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    assert (done.returncode, done.stdout) == (0, "network.h5\n"), done.stderr

    # The same single step, with the second process going first and leaving its tensors for the other.
    left = []
    exchanges = {
        1: lambda tensors: left.extend(tensor.clone() for tensor in tensors),
        0: lambda tensors: [own.add_(other).div_(2) for own, other in zip(tensors, left, strict=True)],
    }
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, exchange in exchanges.items():
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setattr(team, "average", exchange)
        expected = distill([stage], Distilling(targets="plain", voxel=2, crop=10**6, batch=2, epochs=1), CPU)
    actual = Student.read(tmp_path / "network.h5", CPU)
    torch.testing.assert_close(actual.network.state_dict(), expected.network.state_dict())
