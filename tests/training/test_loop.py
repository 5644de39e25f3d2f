import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from ou3d.core.errors import UserError
from ou3d.files.layouts.network import Progress
from ou3d.files.provenance import Link
from ou3d.files.stage import Recipe, Stage
from ou3d.networks.models import build_network
from ou3d.settings.training import Resuming
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.crops import Crops
from ou3d.training.loop import Objective, Schedule, train
from ou3d.training.student import CHANNELS, Student

RECIPE = Recipe("network", None, (Link(Path("a.h5"), "abc"),), {"seed": 0})


class Drifting(Objective):
    """Has a parameter, and a target that depends on every epoch so far. `events` happen at given calls."""

    def __init__(self, events):
        super().__init__()
        self.gain, self.events, self.calls = torch.nn.Parameter(torch.ones(())), events, 0

    def begin_epoch(self, epoch):
        self.memory["target"] = self.memory.get("target", np.zeros(1)) + self.gain.item()

    def forward(self, crops, narrow, random):
        self.calls += 1
        loss = (self.gain * torch.cat(narrow) - self.memory["target"].item() - random.random()).square().mean()
        return loss * (self.events.get(self.calls, lambda: 1)() or 1)


@pytest.fixture
def run(scene, lesson, tmp_path):
    """Trains for two epochs of three steps."""

    def start(events=None, batch=2, **resuming):
        torch.manual_seed(0)
        student, objective = (
            Student(build_network("MinkUNet10S", CHANNELS["all"], 4), lesson.space, 1, "all"),
            Drifting(events or {}),
        )
        optimiser = torch.optim.AdamW([*student.network.parameters(), objective.gain], 0.01)
        checkpoints = Checkpoints(tmp_path / "student.h5", RECIPE, Resuming(**resuming))
        train(student, objective, optimiser, Crops(lambda _: scene, [3000], 500), Schedule(2, batch, 0), checkpoints)
        return student.network.state_dict() | objective.state_dict()

    return start


def saved_step(folder):
    return Stage(folder / "student.checkpoint.h5").read("progress", Progress).step


def send(number):
    return lambda: os.kill(os.getpid(), number)


def test_signals_checkpoint_and_resuming_gives_the_same_result(run, tmp_path):
    unbroken = run({3: send(signal.SIGUSR1)})
    assert saved_step(tmp_path) == 3
    with pytest.raises(UserError, match="continue with --resume"):
        run()
    with pytest.raises(SystemExit, match="143"):
        run({1: send(signal.SIGTERM)}, resume=True)
    assert saved_step(tmp_path) == 4
    with pytest.raises(UserError, match="took 2 crops a step, not 3"):
        run(batch=3, resume=True)
    torch.testing.assert_close(run(resume=True), unbroken, rtol=0, atol=0)
    for change in {"options": {"seed": 1}}, {"parents": ()}, {"parents": (Link(Path("a.h5"), "abd"),)}:
        with pytest.raises(UserError, match="other inputs or options"):
            Checkpoints(tmp_path / "student.h5", replace(RECIPE, **change), Resuming(resume=True))
    upgraded = replace(RECIPE, code="later", options={"seed": 0, "added": None})
    assert Checkpoints(tmp_path / "student.h5", upgraded, Resuming(resume=True)).resumed


@pytest.mark.parametrize(
    ("event", "message"),
    [(lambda: float("nan"), "not finite at step 2"), (lambda: torch.empty(2**60, dtype=torch.uint8), "out of memory")],
)
def test_a_failure_is_named_and_leaves_the_last_checkpoint(run, tmp_path, event, message):
    with pytest.raises(UserError, match=message):
        run({2: event}, checkpoint_every=0)
    assert saved_step(tmp_path) == 1
    network = Student.read(tmp_path / "student.checkpoint.h5", torch.device("cpu")).network
    assert all(value.isfinite().all() for value in network.state_dict().values())


def test_training_needs_no_sigusr1(tmp_path):
    code = """
import signal
from pathlib import Path
del signal.SIGUSR1
from ou3d.commands.training import *
from ou3d.settings import Computing, Writing

def learn(device, checkpoints):
    with checkpoints.listening():
        return lambda writer: None

run_training(Recipe("network", None), Writing(Path("out.h5")), Resuming(), Computing("cpu"), learn)
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "out.h5\n"


def test_an_epoch_covers_every_scene_and_reads_each_once():
    reads = []
    sizes = np.random.default_rng(0).integers(1, 5000, 2000)
    crops = Crops(reads.append, sizes, 1000)
    order = crops.order(np.random.default_rng(0))
    assert np.array_equal(np.bincount(order), np.ceil(sizes / 1000))
    for number in order:
        crops.scene(number)
    assert sorted(reads) == list(range(2000))


def test_a_crop_keeps_its_shape_and_stays_upright(scene):
    crop = Crops(lambda _: scene, [len(scene.xyz)], 700).draw(0, "all", np.random.default_rng(0))
    before, after = (xyz - xyz.mean(0) for xyz in (scene.xyz[crop.voxels], crop.xyz))
    matrix = np.linalg.lstsq(before, after)[0]
    scale = np.linalg.svd(matrix)[1]
    assert len(crop.voxels) == 700 and np.ptp(scale) < 1e-3 and 0.9 <= scale[0] <= 1.1
    assert matrix[2, 2] / scale[0] > 0.99
