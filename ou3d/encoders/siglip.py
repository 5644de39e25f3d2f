"""SigLIP and SigLIP 2 at their fixed resolutions, run straight from their Hugging Face weights.

The default model is these few lines of torch because importing transformers takes as long as labelling a small tile.
The tests hold them to transformers' own output.
"""

import math

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch.nn import functional as F

from ou3d.core.devices import fastest_dtype
from ou3d.core.errors import UserError, first_line
from ou3d.core.hub import model_file, model_folder, model_weights
from ou3d.encoders.vision import VisionEncoder

VOCABULARY = "embeddings.token_embedding.weight"


class Tower:
    """The weights of the image or text half, and the transformer that both are."""

    def __init__(self, model: str, half: str, device: torch.device) -> None:
        config = model_file(model, "config.json").get(f"{half}_config", {})
        self.heads, self.epsilon = config.get("num_attention_heads", 12), config.get("layer_norm_eps", 1e-6)
        self.depth, self.device, self.dtype = config.get("num_hidden_layers", 12), device, fastest_dtype(device)
        self.approximation = "none" if config.get("hidden_act") == "gelu" else "tanh"
        self.weights: dict[str, torch.Tensor] = {}
        try:
            for path in model_weights(model):
                with safe_open(path, "pt") as file:
                    for key in [key for key in file.keys() if key.startswith(f"{half}_model.")]:  # noqa: SIM118
                        name, tensor = key.partition(".")[2], file.get_tensor(key)
                        # Most of the text tower is its vocabulary, which stays mapped and all but unread.
                        self.weights[name] = tensor if name == VOCABULARY else tensor.to(device, self.dtype)
            self.positions = self.weights["embeddings.position_embedding.weight"]
        except (SafetensorError, KeyError) as error:
            cause = f"the model {model} has no whole {half} tower in safetensors form ({first_line(error)})"
            raise UserError(f"{cause}; download it again") from error

    def __call__(self, embedded: torch.Tensor) -> torch.Tensor:
        x = embedded + self.positions
        for layer in (f"encoder.layers.{number}" for number in range(self.depth)):
            normed = self.norm(x, f"{layer}.layer_norm1")
            q, k, v = (
                self.linear(normed, f"{layer}.self_attn.{part}_proj").unflatten(-1, (self.heads, -1)) for part in "qkv"
            )
            attended = F.scaled_dot_product_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
            x += self.linear(attended.transpose(1, 2).flatten(2), f"{layer}.self_attn.out_proj")
            hidden = self.linear(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
            x += self.linear(F.gelu(hidden, approximate=self.approximation), f"{layer}.mlp.fc2")
        return x

    def linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return F.linear(x, self.weights[f"{name}.weight"].flatten(1), self.weights[f"{name}.bias"])

    def norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return F.layer_norm(x, x.shape[-1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], self.epsilon)


class Vision(VisionEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        self.tower = Tower(model, "vision", device)
        self.width, _, _, self.patch = self.tower.weights["embeddings.patch_embedding.weight"].shape
        self.grid = math.isqrt(len(self.tower.positions))
        self.size = self.grid * self.patch

    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        """The pooling head's value and output projections, with a region's cover in place of its attention."""
        tower, side = self.tower, (self.grid, self.patch)
        squares = pixels.to(tower.dtype).unflatten(3, side).unflatten(2, side).permute(0, 2, 4, 1, 3, 5)
        tokens = tower.norm(
            tower(tower.linear(squares.flatten(3).flatten(1, 2), "embeddings.patch_embedding")), "post_layernorm"
        )
        weight, bias = (
            tower.weights[f"head.attention.in_proj_{part}"][2 * self.width :] for part in ("weight", "bias")
        )
        return tower.linear(F.linear(tokens, weight, bias), "head.attention.out_proj")


class Text:
    def __init__(self, model: str, device: torch.device) -> None:
        self.tower = Tower(model, "text", device)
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
        last = tower(tower.weights[VOCABULARY][ids].to(tower.device, tower.dtype))[:, -1]
        return tower.linear(tower.norm(last, "final_layer_norm"), "head").float().cpu().numpy()
