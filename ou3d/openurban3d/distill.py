"""Teaching a 3D network to give the 2D features (III-E)."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.encoders import family
from ou3d.encoders.phrases import Phrases
from ou3d.files.layouts import Features, Scene, Survey
from ou3d.files.stage import Stage
from ou3d.geometry.recognise import shipped_network
from ou3d.networks.models import build_network
from ou3d.networks.shape import ARCHITECTURE, INPUTS
from ou3d.openurban3d.refine import Refiner
from ou3d.scenes import common_space
from ou3d.settings.shapes import network_voxel
from ou3d.settings.training import Distilling
from ou3d.training import team
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.crops import Crop, Crops
from ou3d.training.loop import Objective, Schedule, train
from ou3d.training.student import CHANNELS, Student

PAPER = Distilling("paper", "MinkUNet18A", "occupancy", "plain", voxel=0.2, crop=100_000, batch=2, epochs=60, rate=1e-4)
BEST = Distilling("best", "MinkUNet10S", "all", "refined", batch=4, epochs=20, rate=3e-3)


def distill(
    stages: Sequence[Stage], distilling: Distilling, device: torch.device, checkpoints: Checkpoints | None = None
) -> Student:
    """A student of the features files `stages`, which are read only as they are needed."""
    space = common_space(stages)
    settings = _settled(distilling, space, [stage.read("scene/survey", Survey) for stage in stages])
    sizes = [stage.summary["voxels"] for stage in stages]
    crops = Crops(lambda n: stages[n].read("scene", Scene), sizes, settings.crop)

    @cache
    def refiner(scene_kind: str) -> Refiner:
        phrases = Phrases(space, device.type)
        ready = Refiner(phrases, scene_kind)
        phrases.release()
        return ready

    @lru_cache(crops.kept)
    def teacher(number: int) -> Features:
        features = stages[number].read("features", Features)
        if settings.targets == "refined" and features.head is None:
            scene = crops.scene(number)
            features = refiner(scene.survey.kind)(scene, features)
        return features if settings.balanced else replace(features, sample=features.seen)

    student = _new_student(teacher(0), space, crops.scene(0).survey.kind, settings, device)
    optimiser = torch.optim.Adam(student.network.parameters(), settings.rate, fused=True)
    schedule = Schedule(settings.epochs, settings.batch, settings.seed)
    train(student, CosineLoss(student, teacher), optimiser, crops, schedule, checkpoints)
    return student


class CosineLoss(Objective):
    """Eq. 16 over the sample. Only the distinct targets of a crop are ever at full width."""

    def __init__(self, student: Student, teacher: Callable[[int], Features]) -> None:
        super().__init__()
        self.student, self.teacher = student, teacher

    def forward(self, crops: list[Crop], narrow: list[Tensor], random: np.random.Generator) -> Tensor:
        distances = torch.cat([self.distances(crop, vectors) for crop, vectors in zip(crops, narrow, strict=True)])
        return distances.sum() / max(len(distances), 1)

    def distances(self, crop: Crop, narrow: Tensor) -> Tensor:
        features, tensor = self.teacher(crop.scene), self.student.tensor
        sampled = np.flatnonzero(features.sample[crop.voxels])
        units, unit_of_point = np.unique(features.unit_of_voxel[crop.voxels[sampled]], return_inverse=True)
        table, head = self.student.factors(narrow.index_select(0, tensor(sampled)))
        targets = tensor(normalised(features.vectors(units))) @ head.T
        return 1 - (table * targets.index_select(0, tensor(unit_of_point))).sum(1)


def _settled(distilling: Distilling, space: Space, surveys: Sequence[Survey]) -> Any:
    """The settings with nothing left open."""
    size, profile = float(np.median([survey.voxel for survey in surveys])), surveys[0].profile
    suited = replace(BEST, voxel=round(profile.student_coarsening * size, 3), crop=profile.student_crop)
    if distilling.architecture in (None, ARCHITECTURE) and distilling.inputs in (None, "measures"):
        voxel = round(network_voxel(size * profile.zoom) / profile.zoom, 4)
        suited = replace(suited, architecture=ARCHITECTURE, inputs="measures", voxel=voxel)
    given = {name: value for name, value in asdict(distilling).items() if value is not None}
    settled: Any = replace(PAPER if distilling.preset == "paper" else suited, **given)
    settled = replace(settled, batch=distilling.batch or team.even_batch(settled.batch))
    if settled.targets == "refined" and not distilling.targets and not hasattr(family(space.locate()), "Text"):
        return replace(settled, targets="plain")
    return settled


def _new_student(features: Features, space: Space, scene_kind: str, settings: Any, device: torch.device) -> Student:
    count = features.weights.shape[0]
    mean = normalised(features.vectors(np.arange(0, count, 1 + count // 2000))).mean(0)
    torch.manual_seed(settings.seed)
    network = build_network(settings.architecture, CHANNELS[settings.inputs], len(mean))
    if (settings.architecture, settings.inputs) == (ARCHITECTURE, "measures"):
        # It starts as the shape network, which is blind to the channels that come before the measures.
        state, stem = shipped_network(scene_kind).trunk.state_dict(), "encoder.stem.convolution.kernel"
        state[stem] = nn.functional.pad(state[stem], (0, 0, network.in_channels - INPUTS, 0))
        network.load_state_dict(state | {"head.weight": network.head.weight})
    if settings.preset != "paper":
        # An encoder's features differ little from their mean. Starting there leaves only the differences to learn.
        network.head = nn.Linear(network.head.in_features, len(mean))
        nn.init.normal_(network.head.weight, std=0.1 / np.sqrt(network.head.weight.numel()))
        network.head.bias.data = torch.from_numpy(mean)
    return Student(network.to(device), space, settings.voxel, settings.inputs)
