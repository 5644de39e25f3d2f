"""A shape network: a U-Net for context, then two small heads that judge each place with the terrain between them."""

from pathlib import Path
from typing import Final

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import linear

from ou3d.networks.models import build_network

ARCHITECTURE: Final = "MinkUNet10M"
INPUTS, HIDDEN = 32, 64
STRIDE = 4.0  # voxels in one unit of a vote


class _Linear(nn.Linear):
    """Computes in the precision of its input."""

    def forward(self, features: Tensor) -> Tensor:
        return linear(features, self.weight.to(features.dtype), self.bias.to(features.dtype))


class _Narrow(nn.Linear):
    """The same in float32, with each output's values side by side, which is much faster when there are few outputs."""

    def forward(self, features: Tensor) -> Tensor:
        return (self.weight.to(features.dtype) @ features.T + self.bias[:, None]).T


class Heads(nn.Module):
    def __init__(self, context: int, shapes: int) -> None:
        super().__init__()
        self.join = nn.Sequential(_Linear(context + INPUTS, HIDDEN), nn.ReLU(inplace=True))
        self.first, self.vote = _Narrow(HIDDEN, shapes), _Narrow(context + INPUTS, 3)
        self.height, self.mix, self.second = _Linear(2, HIDDEN), _Linear(HIDDEN, HIDDEN), _Narrow(HIDDEN, shapes)

    def forward(self, context: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Hidden vectors, logits [N, shapes] before any terrain is known, and votes.

        A vote is the way in plan to the middle of the place's object, and log(1 + that object's radius), in voxels.
        """
        both = torch.cat([context, inputs.to(context.dtype)], 1)
        hidden, votes = self.join(both), self.vote(both)
        return hidden, self.first(hidden), torch.cat([STRIDE * votes[:, :2], votes[:, 2:]], 1)

    def correction(self, hidden: Tensor, height: Tensor) -> Tensor:
        """To the logits, given the metres above the terrain that they led to."""
        heights = torch.stack([torch.tanh(height / 0.3), torch.asinh(height) / 2], 1).to(hidden.dtype)
        return self.second(self.mix(hidden).add_(self.height(2 * heights)).relu_())


class ShapeNetwork(nn.Module):
    def __init__(self, shapes: int) -> None:
        super().__init__()
        self.trunk = build_network(ARCHITECTURE, INPUTS, 1)
        self.heads = Heads(self.trunk.head.in_features, shapes)

    @classmethod
    def read(cls, path: Path) -> ShapeNetwork:
        """Leaves the random numbers as they were."""
        state = load_file(path)
        for name in [name for name, values in state.items() if values.dtype == torch.int8]:
            state[name] = state[name] * state.pop(f"{name}.step")
        with torch.random.fork_rng([]):  # quicker than the meta device, which imports half a compiler
            network = cls(len(state["heads.second.bias"]))
        network.load_state_dict(state)
        return network.eval()

    def write(self, path: Path) -> None:
        """Kernels take a byte for each weight. Each tap has its own steps, which halves the rounding."""
        state = {name: values.cpu() for name, values in self.state_dict().items()}
        for name in [name for name, values in state.items() if values.ndim == 3]:
            step = state[f"{name}.step"] = state[name].abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            state[name] = (state[name] / step).round().to(torch.int8)
        path.write_bytes(save(state))
