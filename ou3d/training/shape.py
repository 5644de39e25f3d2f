"""A shape network's loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ou3d.core.devices import fastest_dtype
from ou3d.geometry.measures import CELL
from ou3d.geometry.recognise import on_terrain
from ou3d.geometry.terrain import height_above_terrain
from ou3d.networks.grid import voxel_means, voxelize
from ou3d.networks.shape import Heads
from ou3d.settings.profiles import PROFILES
from ou3d.training.lessons import UNSURE, Batch
from ou3d.training.loop import Objective
from ou3d.training.student import Student

EMPHASIS = {  # on what is small
    "vehicle": 1.5, "lorry": 1.5, "pavement": 1.3, "fence": 2, "pole": 3, "pylon": 3, "sign": 3, "wire": 2,
    "low noise": 2, "trunk": 2, "person": 2, "bicycle": 2, "picture": 2, "door": 2, "window": 2, "pillow": 2,
    "screen": 2, "lamp": 2, "toilet": 2, "sink": 2,
}  # fmt: skip
SMOOTHING = 0.01  # no simulation earns certainty about the real world
OVERLAP, VOTES = 0.4, 0.3  # their shares of the loss
FEW = 30  # voxels of a shape in a batch, below which its IoU is mostly chance
CORRECTED = 2  # crops of a batch that the second head learns from, since their terrain is found on the CPU


class ShapeLoss(Objective):
    def __init__(self, heads: Heads, scene_kind: str) -> None:
        super().__init__()
        self.heads, self.scene_kind = heads, scene_kind
        emphasis = [EMPHASIS.get(name, 1) for name in PROFILES[scene_kind].shapes]
        self.emphasis = heads.first.bias.new_tensor(emphasis)

    def of_batch(self, student: Student, lessons: Any, numbers: np.ndarray, random: np.random.Generator) -> Tensor:
        batch = lessons.draw(numbers, random)
        grid, rows = voxelize(batch.places, 1, batch.crop)
        context = student.network(voxel_means(batch.inputs, rows).to(fastest_dtype(student.device)), grid)
        hidden, logits, votes = self.heads(context.float().index_select(0, rows).to(context.dtype), batch.inputs)
        corrected = self.corrected(batch, hidden.detach(), logits.detach())
        surprise = self.surprise(logits, batch.shapes) + self.surprise(corrected, batch.shapes[: len(corrected)])
        return surprise + VOTES * self.miss(votes, batch)

    def surprise(self, logits: Tensor, shapes: Tensor) -> Tensor:
        each = cross_entropy(logits, shapes, self.emphasis, None, UNSURE, reduction="none", label_smoothing=SMOOTHING)
        return each.mean() + OVERLAP * self.disagreement(logits, shapes)

    def disagreement(self, logits: Tensor, shapes: Tensor) -> Tensor:
        """1 less a soft IoU, in which a rare shape counts as much as the ground."""
        truth = shapes[:, None] == torch.arange(logits.shape[1], device=shapes.device)
        chance = logits.softmax(1) * (shapes != UNSURE)[:, None]
        both, count = (chance * truth).sum(0), truth.sum(0)
        return ((1 - both / (chance.sum(0) + count - both + 1)) * count / (count + FEW)).mean()

    def corrected(self, batch: Batch, hidden: Tensor, logits: Tensor) -> Tensor:
        """The second head sees the terrain that the first head's own answers give, mistakes and all."""
        counts = torch.bincount(batch.crop)[:CORRECTED].tolist()
        hidden, logits, places = (each[: sum(counts)] for each in (hidden, logits, batch.places))
        heights = [
            voxel * height_above_terrain(xyz.numpy(), on_terrain(guess, self.scene_kind), CELL)
            for xyz, guess, voxel in zip(places.cpu().split(counts), logits.split(counts), batch.voxels, strict=False)
        ]
        return logits + self.heads.correction(hidden, logits.new_tensor(np.concatenate(heights)))

    def miss(self, votes: Tensor, batch: Batch) -> Tensor:
        """As a share of each object's radius, so that a hedge or a hall costs no more than a car."""
        way, radius = batch.objects[:, :2], batch.objects[:, 2]
        miss = (votes[:, :2] - way).abs().sum(1) / (1 + radius) + 0.5 * (votes[:, 2] - radius.log1p()).abs()
        emphasis = self.emphasis[batch.shapes.clamp(max=len(self.emphasis) - 1)]
        return (miss * emphasis * (radius > 0) * (6 / (1 + radius)).clamp(max=2)).mean()
