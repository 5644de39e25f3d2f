"""What the commands that train share."""

import logging
import os
import signal
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import torch

from ou3d.core import progress
from ou3d.files.stage import Recipe, StageWriter
from ou3d.settings import Computing, Writing
from ou3d.settings.training import Resuming
from ou3d.training import team
from ou3d.training.checkpoints import SAVE_SIGNALS, Checkpoints

from .jobs import run_one, stage_job

Fill = Callable[[StageWriter], None]


def run_training(
    recipe: Recipe,
    writing: Writing,
    resuming: Resuming,
    computing: Computing,
    learn: Callable[[torch.device, Checkpoints], Fill],
) -> None:
    """Run `learn` on every process. The first one reports, and writes the output with the function that it gives."""
    for number in SAVE_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # outside the loop, there is nothing to save

    def write(path: Path) -> None:
        checkpoints = Checkpoints(path, recipe, resuming, writing.overwrite)
        with team.joined(computing.device) as device:
            fill = learn(device, checkpoints)
        if team.rank() == 0:
            stage_job(recipe, fill).write(path)
            checkpoints.path.unlink(missing_ok=True)

    job = replace(stage_job(recipe, lambda _: None), write=write)
    if team.rank() == 0:
        run_one(job, writing)
    else:
        logging.getLogger("ou3d").setLevel(logging.ERROR)
        progress.display = None
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            run_one(job, writing)
