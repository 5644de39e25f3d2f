"""The shape network's loss."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from ou3d.core.devices import fastest_dtype
from ou3d.geometry.measures import CELL
from ou3d.geometry.terrain import height_above_terrain
from ou3d.networks.shape import Heads
from ou3d.settings.traits import SHAPES, TERRAIN
from ou3d.training.lessons import UNSURE, LabelledCrop
from ou3d.training.loop import Objective

EMPHASIS = {"vehicle": 1.5, "fence": 2, "pole": 4, "pylon": 3, "wire": 2, "low noise": 2}  # on what is small
SMOOTHING = 0.01  # no simulation earns certainty about the real world


class ShapeLoss(Objective):
    """The second head sees the terrain that the first head's own answers give, mistakes and all."""

    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, crops: list[LabelledCrop], narrow: list[Tensor], random: np.random.Generator) -> Tensor:  # type: ignore[override]
        device = narrow[0].device

        def joined(arrays: list[np.ndarray]) -> Tensor:
            return torch.from_numpy(np.concatenate(arrays)).to(device)

        hidden = self.heads.hidden(torch.cat(narrow).to(fastest_dtype(device)), joined([crop.inputs for crop in crops]))
        on_terrain, shapes = self.heads.on_terrain(hidden), joined([crop.shapes for crop in crops]).long()
        guesses = (on_terrain > 0).cpu().split([len(crop.xyz) for crop in crops])
        height = joined(
            [
                crop.voxel * height_above_terrain(crop.xyz, guess.numpy(), CELL)
                for crop, guess in zip(crops, guesses, strict=True)
            ]
        )
        emphasis = height.new_tensor([EMPHASIS.get(name, 1) for name in SHAPES])
        first = binary_cross_entropy_with_logits(on_terrain, (shapes < TERRAIN).float(), shapes != UNSURE)
        logits = self.heads.shapes(hidden, height)
        return first + cross_entropy(logits, shapes, emphasis, ignore_index=UNSURE, label_smoothing=SMOOTHING)
