"""The shape network: a U-Net for context, then two small heads that judge each place with the terrain between them."""

from pathlib import Path
from typing import Final

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import linear

from ou3d.networks.models import build_network

WEIGHTS = Path(__file__).with_name("shape.safetensors")
ARCHITECTURE: Final = "MinkUNet10M"
INPUTS, HIDDEN = 32, 64


class _Linear(nn.Linear):
    """Computes in the precision of its input."""

    def forward(self, features: Tensor) -> Tensor:
        return linear(features, self.weight.to(features.dtype), self.bias.to(features.dtype))


class Heads(nn.Module):
    def __init__(self, context: int, shapes: int) -> None:
        super().__init__()
        self.join = nn.Sequential(_Linear(context + INPUTS, HIDDEN), nn.ReLU())
        self.first = _Linear(HIDDEN, 1)
        self.height, self.mix, self.second = _Linear(2, HIDDEN), _Linear(HIDDEN, HIDDEN), _Linear(HIDDEN, shapes)

    def hidden(self, context: Tensor, inputs: Tensor) -> Tensor:
        return self.join(torch.cat([context, inputs.to(context.dtype)], 1))

    def on_terrain(self, hidden: Tensor) -> Tensor:
        """Log-odds [N] of being ground or water, before any terrain is known."""
        return self.first(hidden).float()[:, 0]

    def shapes(self, hidden: Tensor, height: Tensor) -> Tensor:
        """Logits [N, shapes], given the metres above the terrain that `on_terrain` led to."""
        heights = torch.stack([torch.tanh(height / 0.3), torch.asinh(height) / 2], 1).to(hidden.dtype)
        return self.second((self.mix(hidden) + self.height(2 * heights)).relu_()).float()


class ShapeNetwork(nn.Module):
    def __init__(self, shapes: int) -> None:
        super().__init__()
        self.trunk = build_network(ARCHITECTURE, INPUTS, 1)
        self.heads = Heads(self.trunk.head.in_features, shapes)

    @classmethod
    def read(cls, path: Path = WEIGHTS) -> "ShapeNetwork":
        """Draws no random numbers."""
        state = load_file(path)
        with torch.device("meta"):
            network = cls(len(state["heads.second.bias"]))
        network.to_empty(device="cpu").load_state_dict(state)
        return network.eval()

    def write(self, path: Path) -> None:
        state = self.state_dict().items()
        path.write_bytes(save({name: (values.half() if values.ndim > 1 else values).cpu() for name, values in state}))
