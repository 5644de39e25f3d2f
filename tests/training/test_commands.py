import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from ou3d.files.layouts import Features
from ou3d.files.stage import Stage
from ou3d.langtail.train import batch as langtail_batch
from ou3d.openurban3d.distill import distill
from ou3d.settings.langtail import Learning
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


def test_the_default_batch_gives_each_of_eight_processes_a_crop(stage, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "8")
    monkeypatch.setattr(team, "average", lambda _: None)
    settings = Distilling(targets="plain", voxel=2, crop=10**6, epochs=1)
    by_default, by_eight = (distill([stage], each, CPU) for each in (settings, replace(settings, batch=8)))
    torch.testing.assert_close(by_default.network.state_dict(), by_eight.network.state_dict())
    assert langtail_batch(Learning()) == 8 and langtail_batch(Learning(batch=9)) == 9


def test_the_slurm_script_shares_its_cpus_among_its_processes(tmp_path):
    for name, body in {"scontrol": "echo node1", "srun": 'echo "$OMP_NUM_THREADS" "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    job = {"JOB_NODELIST": "node[1-2]", "JOB_NUM_NODES": "2", "JOB_ID": "7", "GPUS_ON_NODE": "4", "CPUS_PER_TASK": "16"}
    env = {f"SLURM_{name}": value for name, value in job.items()} | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    script = Path(__file__).parents[2] / "shell/slurm_distill.sh"
    printed = subprocess.check_output(["bash", script, "student.h5", "a.h5"], env=env, text=True)
    assert printed.startswith("4 --cpus-per-task 16 torchrun --nnodes 2 --nproc-per-node 4 ")
