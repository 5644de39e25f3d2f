"""SigLIP and SigLIP 2 at their fixed resolutions, run straight from their Hugging Face weights.

The default model is these few lines of torch because importing transformers takes as long as labelling a small tile.
The tests hold them to transformers' own output.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch.nn import functional as F

from ou3d.core.devices import fastest_dtype
from ou3d.core.errors import UserError, first_line
from ou3d.core.hub import model_file, model_folder, model_weights
from ou3d.encoders.layers import Linear, attention
from ou3d.encoders.vision import VisionEncoder

Step = Callable[[torch.Tensor], torch.Tensor]


class Tower:
    """The weights of the image or text half, and the transformer that both are."""

    def __init__(self, model: str, half: str, device: torch.device) -> None:
        config = model_file(model, "config.json").get(f"{half}_config", {})
        self.heads, self.epsilon = config.get("num_attention_heads", 12), config.get("layer_norm_eps", 1e-6)
        self.gelu = "none" if config.get("hidden_act") == "gelu" else "tanh"
        self.device, self.dtype = device, fastest_dtype(device)
        self.stored: dict[str, torch.Tensor] = {}  # mapped, and read only as they are used
        try:
            for path in model_weights(model):
                with safe_open(path, "pt") as file:
                    keys = [key for key in file.keys() if key.startswith(f"{half}_model.")]  # noqa: SIM118
                    self.stored |= {key.partition(".")[2]: file.get_tensor(key) for key in keys}
            self.positions = self.take("embeddings.position_embedding.weight")
            self.layers = [self.layer(f"encoder.layers.{n}") for n in range(config.get("num_hidden_layers", 12))]
        except (SafetensorError, KeyError) as error:
            cause = f"the model {model} has no whole {half} tower in safetensors form ({first_line(error)})"
            raise UserError(f"{cause}; download it again") from error

    def __call__(self, embedded: torch.Tensor) -> torch.Tensor:
        x = embedded + self.positions
        for first_norm, project, merge, second_norm, widen, narrow in self.layers:
            x += merge(attention(project(first_norm(x)), self.heads))
            x += narrow(widen(second_norm(x)))
        return x

    def layer(self, name: str) -> tuple[Step, ...]:
        return (
            self.norm(f"{name}.layer_norm1"),
            self.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv")),
            self.linear(f"{name}.self_attn.out_proj"),
            self.norm(f"{name}.layer_norm2"),
            self.linear(f"{name}.mlp.fc1", gelu=self.gelu),
            self.linear(f"{name}.mlp.fc2"),
        )

    def linear(self, *names: str, gelu: str | None = None) -> Step:
        """Several layers with one input become one, with their outputs side by side."""
        weight, bias = (self.take(*(f"{name}.{part}" for name in names)) for part in ("weight", "bias"))
        return Linear(weight.flatten(1), bias, gelu)

    def norm(self, name: str) -> Step:
        weight, bias = self.take(f"{name}.weight"), self.take(f"{name}.bias")
        return partial(F.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=self.epsilon)

    def take(self, *names: str) -> torch.Tensor:
        """One copy of them, end to end."""
        return torch.cat([self.stored.pop(name).to(self.device, self.dtype) for name in names])


class Vision(VisionEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        self.tower = tower = Tower(model, "vision", device)
        self.width, _, _, self.patch = tower.stored["embeddings.patch_embedding.weight"].shape
        self.grid = math.isqrt(len(tower.positions))
        self.size = self.grid * self.patch
        # The pooling head's value and output projections. A region's cover takes the place of its attention.
        weight, bias = (tower.take(f"head.attention.in_proj_{part}")[2 * self.width :] for part in ("weight", "bias"))
        embed, out = tower.linear("embeddings.patch_embedding"), tower.linear("head.attention.out_proj")
        self.steps = embed, tower, tower.norm("post_layernorm"), Linear(weight, bias), out
        tower.stored.clear()  # which unmaps the file

    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        side = (self.grid, self.patch)
        squares = pixels.to(self.tower.dtype).unflatten(3, side).unflatten(2, side).permute(0, 2, 4, 1, 3, 5)
        x = squares.flatten(3).flatten(1, 2)
        for step in self.steps:
            x = step(x)
        return x


class Text:
    def __init__(self, model: str, device: torch.device) -> None:
        self.tower = Tower(model, "text", device)
        self.norm, self.head = self.tower.norm("final_layer_norm"), self.tower.linear("head")
        self.vocabulary = self.tower.stored["embeddings.token_embedding.weight"]  # most of the tower, and hardly read
        pad = model_file(model, "tokenizer_config.json")["pad_token"]
        if not (path := model_folder(model) / "tokenizer.json").is_file():
            raise UserError(f"the model {model} has no tokenizer.json; save its tokenizer again with transformers")
        self.tokenizer = Tokenizer.from_file(str(path))
        # The last position is the one read out, so the padding of training must be kept.
        length = len(self.tower.positions)
        self.tokenizer.enable_truncation(length)
        self.tokenizer.enable_padding(length=length, pad_id=self.tokenizer.token_to_id(pad), pad_token=pad)

    def __call__(self, sentences: list[str]) -> np.ndarray:
        tower, ids = self.tower, torch.tensor([self.tokenizer.encode(sentence).ids for sentence in sentences])
        last = tower(self.vocabulary[ids].to(tower.device, tower.dtype))[:, -1]
        return self.head(self.norm(last)).float().cpu().numpy()
