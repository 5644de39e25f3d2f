"""Saving a run so that it can continue, on a timer and on signals."""

import json
import logging
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch.optim import Optimizer

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import same_content
from ou3d.files.layouts.network import Progress, Weights
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.settings.training import Resuming
from ou3d.training import team
from ou3d.training.student import Student, to_arrays, to_tensors

log = logging.getLogger(__name__)

SAVE_SIGNALS = [signal.SIGUSR1] if hasattr(signal, "SIGUSR1") else []  # Windows has none


class Checkpoints:
    """student.checkpoint.h5 for the run that writes student.h5. Of an objective it keeps the state and `memory`."""

    def __init__(self, output: Path, recipe: Recipe, resuming: Resuming, overwrite: bool = False) -> None:
        self.path, self.recipe = output.with_suffix(".checkpoint.h5"), replace(recipe, kind="checkpoint")
        self.interval, self.resumed = resuming.checkpoint_every, resuming.resume and self.path.exists()
        self.next_time = time.monotonic() + self.interval
        self.stopping = False
        if self.resumed and not _continues(Stage(self.path, "checkpoint").recipe, recipe):
            raise UserError(f"{self.path} was made from other inputs or options; give the same ones, or delete it")
        if self.path.exists() and not (resuming.resume or overwrite):
            raise UserError(f"{self.path} holds an unfinished run; continue with --resume, or restart with --overwrite")

    @property
    def due(self) -> bool:
        return self.stopping or time.monotonic() >= self.next_time

    @contextmanager
    def listening(self) -> Iterator[None]:
        """SIGUSR1 makes a checkpoint due. SIGTERM also asks to stop."""

        def note(number: int, _: object) -> None:
            self.next_time = 0
            self.stopping |= number == signal.SIGTERM

        before = {number: signal.signal(number, note) for number in (signal.SIGTERM, *SAVE_SIGNALS)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def save(self, step: int, batch: int, student: Student, objective: Any, optimiser: Optimizer) -> None:
        if team.rank() == 0:
            moments = optimiser.state_dict()["state"]
            flat = {f"{number}.{name}": value for number, state in moments.items() for name, value in state.items()}
            with create_stage(self.path, self.recipe) as writer:
                student.write(writer)
                progress = Progress(step, to_arrays(flat), to_arrays(objective.state_dict()), objective.memory)
                writer.write("progress", progress)
                writer.summary |= {"step": step, "batch": batch}
            log.info(f"saved step {step} in {self.path}")
        self.next_time = time.monotonic() + self.interval

    def restore(self, batch: int, student: Student, objective: Any, optimiser: Optimizer) -> int:
        """Load the checkpoint, if the run resumes from one, and give the number of steps done."""
        if not self.resumed:
            return 0
        stage = Stage(self.path)
        if (before := stage.summary.get("batch", batch)) != batch:  # the steps done would count for another share
            raise UserError(f"{self.path} took {before} crops a step, not {batch}; resume with as many processes")
        progress = stage.read("progress", Progress)
        student.network.load_state_dict(to_tensors(stage.read("network", Weights).state))
        objective.load_state_dict(to_tensors(progress.objective))
        objective.memory = progress.memory
        moments: dict[int, dict] = defaultdict(dict)
        for key, value in to_tensors(progress.optimiser).items():
            number, name = key.split(".")
            moments[int(number)][name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        log.info(f"continuing from step {progress.step}")
        return progress.step


def _continues(saved: Recipe, now: Recipe) -> bool:
    """The same inputs and options. A run may outlast an upgrade, so the code and any options since added may differ."""
    options = json.loads(json.dumps(now.options, default=str))
    return (
        len(saved.parents) == len(now.parents)
        and all(same_content(a.fingerprint, b.fingerprint) for a, b in zip(saved.parents, now.parents, strict=True))
        and all(options.get(name) == value for name, value in saved.options.items())
    )
