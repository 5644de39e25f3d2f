"""The steps of shell/shape.sh. Each leaves alone what it has already made."""

from pathlib import Path

from ou3d.commands import console
from ou3d.commands.app import tune_process

tune_process()  # before numpy and torch start their threads

import numpy as np
import torch
import typer

from ou3d.core.hub import Space
from ou3d.files.atomic import atomic
from ou3d.files.clouds import read_cloud, to_metres
from ou3d.files.stage import Recipe
from ou3d.geometry.points import Points
from ou3d.networks.shape import ShapeNetwork
from ou3d.settings import Reading
from ou3d.settings.training import Resuming
from ou3d.settings.traits import SHAPES
from ou3d.town.rarities import lake_survey, rare_survey, strip_survey
from ou3d.town.surveys import random_survey
from ou3d.training import team
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.lessons import SHAPE_OF_KIND, Lessons, lesson, points_of
from ou3d.training.loop import Schedule, train
from ou3d.training.muon import Muon
from ou3d.training.shape import ShapeLoss
from ou3d.training.student import Student
from ou3d.training.teacher import real_lessons

CROP, BATCH, EPOCHS = 15_000, 12, 20
SURVEYS = {
    "simulated": (random_survey,),
    "rare": (rare_survey, 2),
    "lakes": (lake_survey, 3),
    "strips": (strip_survey, 4),
}
app = typer.Typer()


@app.command()
def simulate(folder: Path, seed: int, first: int, count: int) -> None:
    """Lessons from the simulated surveys that the folder is named after."""
    survey, *stream = SURVEYS[folder.name]
    for number in range(first, first + count):
        if not (path := folder / f"{number}.npy").exists():
            scan, kind = survey([seed, number, *stream])
            _save(path, lesson(points_of(scan), kind, SHAPE_OF_KIND[scan.kind]))


@app.command()
def teach(folder: Path, seed: int, weights: Path, clouds: list[Path]) -> None:
    """Lessons from real clouds, labelled by a network. Their classification is not looked at, even for noise."""
    network, reading = ShapeNetwork.read(weights), Reading(keep_noise=True)
    for path in clouds:
        if not (folder / f"{path.stem}-0.npy").exists():
            cloud, random = read_cloud(path, reading), np.random.default_rng([seed, *path.stem.encode()])
            lessons = list(real_lessons(Points.of(cloud, to_metres(cloud, reading)), network, random))
            for number, rows in reversed(list(enumerate(lessons))):
                _save(folder / f"{path.stem}-{number}.npy", rows)


@app.command()
def learn(output: Path, seed: int, steps: int, rate: float, folders: list[Path], start: Path | None = None) -> None:
    """Train on an equal share of crops from each folder of lessons. torchrun spreads the work."""
    if output.exists():
        return
    lessons = [sorted(folder.glob("*.npy")) for folder in folders]
    paths = [each[number % len(each)] for each in lessons for number in range(max(map(len, lessons)))]
    torch.manual_seed(seed)
    with team.joined("auto") as device:
        network = (ShapeNetwork.read(start) if start else ShapeNetwork(len(SHAPES))).to(device)
        recipe = Recipe("network", None, (), {"seed": seed, "steps": steps, "rate": rate, "lessons": len(paths)})
        train(
            Student(network.trunk, Space("shapes", ""), 1.0, "ready-made"),
            ShapeLoss(network.heads),
            Muon(list(network.parameters()), rate),
            Lessons(paths, CROP, BATCH * (steps // EPOCHS)),
            Schedule(EPOCHS, BATCH, seed),
            Checkpoints(output, recipe, Resuming(resume=True)),
        )
        if team.rank() == 0:
            with atomic(output) as partial:
                network.write(partial)


def _save(path: Path, rows: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as partial:
        np.save(partial, rows)


if __name__ == "__main__":
    console.attach()
    app()
