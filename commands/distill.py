from typing import Annotated

from ou3d.settings import Computing, Writing
from ou3d.settings.training import Distilling, Resuming

from .jobs import input_paths, inputs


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

    from .training import run_training

    recipe = Recipe("network", None, tuple(stage.link for stage in stages), options_of(distilling))
    run_training(recipe, writing, resuming, computing, lambda *how: distill(stages, distilling, *how).write)
