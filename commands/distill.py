import logging
import os
import signal
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ou3d.settings import Computing, Writing
from ou3d.settings.training import Distilling, Resuming

from .jobs import input_paths, run_one, stage_job
from .options import inputs

if TYPE_CHECKING:
    import torch

    from ou3d.files.stage import Recipe, StageWriter
    from ou3d.training.checkpoints import Checkpoints

    Fill = Callable[[StageWriter], None]


def run(
    features: Annotated[list[str], inputs("Features files, all from one encoder", "FEATURES")],
    writing: Writing,
    distilling: Distilling,
    resuming: Resuming,
    computing: Computing,
) -> None:
    """Teach a 3D network to give the features of some clouds, with no labels.

    The student then labels other clouds with no rendering (`embed`), or joins the 2D features (`query --network`).
    SIGUSR1 saves a checkpoint; SIGTERM saves one and stops. For several GPUs or nodes, start it with torchrun.

    \b
    Examples:
      ou3d distill *.features.h5 -o student.h5
      torchrun --nproc-per-node 2 -m ou3d distill *.features.h5 -o student.h5 --resume
    """
    from ou3d.files.stage import Recipe, Stage, options_of

    stages = [Stage(path, "features") for path in input_paths(features)]
    from ou3d.openurban3d.distill import distill

    recipe = Recipe("network", None, tuple(stage.link for stage in stages), options_of(distilling))
    run_training(recipe, writing, resuming, computing, lambda *how: distill(stages, distilling, *how).write)


def run_training(
    recipe: "Recipe",
    writing: Writing,
    resuming: Resuming,
    computing: Computing,
    learn: "Callable[[torch.device, Checkpoints], Fill]",
) -> None:
    """Run `learn` on every process. The first one reports, and writes the output with the function that it gives."""
    from ou3d.core import progress
    from ou3d.training import team
    from ou3d.training.checkpoints import Checkpoints

    signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # outside the loop, there is nothing to save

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
