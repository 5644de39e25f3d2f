"""The one training loop, for the shape networks, distillation and LangTail."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ou3d.core.devices import is_out_of_memory
from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.training import team
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.crops import Crop, Crops
from ou3d.training.lessons import Lessons
from ou3d.training.student import Student

log = logging.getLogger(__name__)

DECAY_POWER = 0.9


class Objective(nn.Module):
    """A loss. Its state dict and its `memory` are checkpointed; its parameters learn if the optimiser has them."""

    def __init__(self) -> None:
        super().__init__()
        self.memory: dict[str, np.ndarray] = {}

    def begin_epoch(self, epoch: int) -> None:
        """Called on every process, with the same network on each, and not again for an epoch that is resumed."""

    def forward(self, crops: list[Crop], narrow: list[Tensor], random: np.random.Generator) -> Tensor:
        """The loss of a batch, from the narrow vectors [points, width] of each crop, before the network's head."""
        raise NotImplementedError

    def of_batch(self, student: Student, crops: Any, scenes: np.ndarray, random: np.random.Generator) -> Tensor:
        drawn = [crops.draw(int(scene), student.inputs, random) for scene in scenes]
        narrow, rows = student([crop.xyz for crop in drawn], [crop.inputs for crop in drawn])
        own_rows = rows.split([len(crop.voxels) for crop in drawn])
        return self(drawn, [narrow.index_select(0, each) for each in own_rows], random)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int  # crops in a step, shared out among the processes
    seed: int


def train(
    student: Student,
    objective: Objective,
    optimiser: Optimizer,
    crops: Crops | Lessons,
    schedule: Schedule,
    checkpoints: Checkpoints | None = None,
) -> list[float]:
    """Train in place, with rates that decay from the optimiser's to 0. Gives the mean loss of each epoch run."""
    if schedule.batch < team.size():
        raise UserError(f"{team.size()} processes cannot share {schedule.batch} crops; give a larger --batch")
    run = _Run(student, objective, optimiser, crops, schedule, checkpoints)
    with checkpoints.listening() if checkpoints else nullcontext(), _clear_about_memory():
        losses = [run.epoch(epoch) for epoch in range(run.done // run.steps_per_epoch, schedule.epochs)]
    student.network.eval()
    return losses


class _Run:
    def __init__(
        self,
        student: Student,
        objective: Objective,
        optimiser: Optimizer,
        crops: Crops | Lessons,
        schedule: Schedule,
        checkpoints: Checkpoints | None,
    ) -> None:
        self.student, self.objective, self.optimiser = student, objective, optimiser
        self.crops, self.schedule, self.checkpoints = crops, schedule, checkpoints
        self.rates = [group["lr"] for group in optimiser.param_groups]
        self.parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
        self.steps_per_epoch = -(-len(crops) // schedule.batch)
        self.total = schedule.epochs * self.steps_per_epoch
        self.done = checkpoints.restore(schedule.batch, student, objective, optimiser) if checkpoints else 0
        self.first, self.start_time = self.done, time.monotonic()

    def epoch(self, epoch: int) -> float:
        if self.done % self.steps_per_epoch == 0:
            self.objective.begin_epoch(epoch)
        self.student.network.train()
        order = self.crops.order(np.random.default_rng([self.schedule.seed, 0, epoch]))
        batches = np.resize(order, (self.steps_per_epoch, self.schedule.batch))[self.done % self.steps_per_epoch :]
        name = f"epoch {epoch + 1}/{self.schedule.epochs}"
        loss = float(np.mean([self.step(scenes) for scenes in track(batches, name, len(batches))]))
        left = (time.monotonic() - self.start_time) * (self.total - self.done) / (self.done - self.first)
        log.info(f"{name}: loss {loss:.4f}, {left:.0f} s left")
        return loss

    def step(self, scenes: np.ndarray) -> float:
        random = np.random.default_rng([self.schedule.seed, 1, self.done, team.rank()])
        loss = self.objective.of_batch(self.student, self.crops, scenes[team.rank() :: team.size()], random)
        self.optimiser.zero_grad()
        loss.backward()
        if team.size() > 1:  # every process must offer the same tensors, whatever its own loss touched
            for parameter in self.parameters:
                parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        # A signal may reach only one process, so they decide together.
        wishes = (self.checkpoints.due, self.checkpoints.stopping) if self.checkpoints else (False, False)
        news = loss.new_tensor([loss.item(), *wishes])
        statistics = [buffer for buffer in self.student.network.buffers() if buffer.is_floating_point()]
        team.average([news, *gradients, *statistics])
        mean_loss, due, stopping = news.tolist()
        if not np.isfinite(mean_loss + nn.utils.get_total_norm(gradients).item()):
            raise UserError(f"the loss is not finite at step {self.done + 1}; check the features, or lower --rate")

        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * (1 - self.done / self.total) ** DECAY_POWER
        self.optimiser.step()
        self.done += 1
        if self.checkpoints and due:
            self.checkpoints.save(self.done, self.schedule.batch, self.student, self.objective, self.optimiser)
        if stopping:
            log.info("stopped; run the same command with --resume to continue")
            raise SystemExit(128 + signal.SIGTERM)
        return mean_loss


@contextmanager
def _clear_about_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError("training ran out of memory; give a smaller --crop or --batch") from error
