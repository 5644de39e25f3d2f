"""CLIP, as transformers saves it."""

from typing import Any

import numpy as np
import torch

from ou3d.core.hub import load_pretrained, load_tokenizer, model_file
from ou3d.encoders.class_token import ClassTokenEncoder


class Vision(ClassTokenEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        loaded = _load_tower("CLIPVisionModelWithProjection", model, device)
        self.tower, self.projection, config = loaded.vision_model, loaded.visual_projection, loaded.config
        self.size, self.grid = config.image_size, config.image_size // config.patch_size
        self.width = config.projection_dim

    def embed(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.tower.pre_layrnorm(self.tower.embeddings(pixels))

    def read_out(self, tokens: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        hidden = self.tower.encoder(tokens[None], attention_mask=bias[None, None]).last_hidden_state[0]
        return self.projection(self.tower.post_layernorm(hidden))


class Text:
    def __init__(self, model: str, device: torch.device) -> None:
        self.tower, self.tokenizer = _load_tower("CLIPTextModelWithProjection", model, device), load_tokenizer(model)

    def __call__(self, sentences: list[str]) -> np.ndarray:
        length = self.tower.config.max_position_embeddings
        ids = self.tokenizer(sentences, padding=True, truncation=True, max_length=length, return_tensors="pt").input_ids
        return self.tower(ids.to(self.tower.device)).text_embeds.float().cpu().numpy()


def _load_tower(class_name: str, model: str, device: torch.device) -> Any:
    """A tower's own projection_dim is often a stale default; the whole model's is the one that was trained."""
    width = model_file(model, "config.json").get("projection_dim", 512)
    return load_pretrained(class_name, model, device, projection_dim=width)
