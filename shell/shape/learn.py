"""Train one shape network: on simulated surveys and then, if any are given, on real clouds whose labels go unread."""

import os
from importlib import import_module
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

if __name__ != "__main__":  # a worker
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    os.nice(5)

from functools import partial

import numpy as np
import torch
import typer

from ou3d.commands import console
from ou3d.core.cpus import cpu_count
from ou3d.core.devices import pick_device
from ou3d.core.hub import Space
from ou3d.files.clouds import read_cloud, to_metres
from ou3d.geometry.points import Points
from ou3d.networks.shape import ShapeNetwork
from ou3d.settings import Reading
from ou3d.settings.profiles import PROFILES
from ou3d.training.lessons import Lessons, lesson, points_of, shapes_of
from ou3d.training.loop import Schedule, train
from ou3d.training.muon import Muon
from ou3d.training.shape import ShapeLoss
from ou3d.training.student import Student
from ou3d.training.teacher import real_lessons

SURVEYS = {"aerial": "rarities:aerial_survey", "street": "streets:street_survey", "indoor": "rooms:room_survey"}
EPOCHS = 20  # lines of progress
ARRIVAL = 0.85  # share of the steps by which the last survey has been simulated
REAL_STEPS, REAL_RATE = 0.2, 0.15  # as shares of the simulation's
LEAFY_BIAS = 0.7  # log-odds against vegetation, which real ground and roofs resemble more than simulated ones do


def simulated(kind: str, seed: int, number: int) -> np.ndarray:
    module, function = SURVEYS[kind].split(":")
    scan, _ = getattr(import_module(f"ou3d.town.{module}"), function)([seed, number])
    return lesson(points_of(scan), kind, shapes_of(scan, kind), scan.object)


def taught(weights: Path, seed: int, path: Path) -> list[np.ndarray]:
    reading, random = Reading(keep_noise=True), np.random.default_rng([seed, *path.stem.encode()])
    cloud = read_cloud(path, reading)
    return list(real_lessons(Points.of(cloud, to_metres(cloud, reading)), ShapeNetwork.read(weights), random))


def blend(network: ShapeNetwork, earlier: ShapeNetwork, share: float) -> None:
    """Keep a share of the weights of the round before, since each round's errors on real clouds are largely its own."""
    for own, other in zip(network.state_dict().values(), earlier.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(other, share)


def main(
    kind: str,
    output: Path,
    clouds: list[Path] = typer.Argument(None),
    surveys: int = 200,
    steps: int = 600,
    batch: int = 8,
    crop: int = 15_000,
    rate: float = 0.01,
    seed: int = 0,
    start: Path | None = None,
    teacher: Path | None = None,
    real_share: float = 0.25,
    keep: float = 0,
    last: bool = False,
    workers: int = max(cpu_count() - 1, 1),
) -> None:
    """KIND is aerial, street or indoor. The defaults are a trial of a few minutes on one core.

    With --teacher, those weights label the real clouds, which are mixed in from the start. Without it, the network
    labels them itself once it has learnt from simulation.
    """
    with get_context("spawn").Pool(workers) as pool:
        arriving = pool.imap(partial(simulated, kind, seed), range(surveys))
        torch.manual_seed(seed)
        device = pick_device()
        network = ShapeNetwork(len(PROFILES[kind].shapes)).to(device)
        if start:  # which may be of another kind
            own, given = network.state_dict(), ShapeNetwork.read(start).state_dict()
            network.load_state_dict(own | {name: each for name, each in given.items() if each.shape == own[name].shape})
        lessons = Lessons(arriving, surveys / (ARRIVAL * steps), crop, batch * (steps // EPOCHS), device)

        def learn(rate: float, schedule: Schedule) -> None:
            student, optimiser = Student(network.trunk, Space("shapes", ""), 1, ""), Muon([*network.parameters()], rate)
            train(student, ShapeLoss(network.heads, kind), optimiser, lessons, schedule)
            network.write(output)

        def mix_in_real(weights: Path) -> None:
            lessons.mix_in(chain.from_iterable(pool.imap(partial(taught, weights, seed), clouds)), real_share)

        if clouds and teacher:
            mix_in_real(teacher)
        learn(rate, Schedule(EPOCHS, batch, seed))
        if clouds and not teacher:
            mix_in_real(output)
            learn(REAL_RATE * rate, Schedule(round(REAL_STEPS * EPOCHS), batch, seed + 1))
        if start and keep:
            blend(network.cpu(), ShapeNetwork.read(start), keep)
        if last:
            network.heads.first.bias.data[PROFILES[kind].shapes.index("vegetation")] -= LEAFY_BIAS
        network.write(output)


if __name__ == "__main__":
    console.attach()
    typer.run(main)
