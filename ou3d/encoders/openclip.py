"""CLIP, as open_clip saves it. This needs the open-clip extra."""

from typing import Any

import numpy as np
import torch

from ou3d.core.devices import fastest_dtype
from ou3d.core.errors import UserError, first_line
from ou3d.core.hub import model_file, model_folder
from ou3d.encoders.class_token import ClassTokenEncoder


class Vision(ClassTokenEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        self.tower = _load(model)[0].visual.to(device, fastest_dtype(device))
        if getattr(self.tower, "pool_type", None) != "tok" or self.tower.attn_pool is not None:
            raise UserError(f"{model} has no class token to read regions with; give one of open_clip's plain ViTs")
        self.size, self.grid, self.width = self.tower.image_size[0], self.tower.grid_size[0], self.tower.output_dim

    def normalisation(self, model: str) -> list[list[float]]:
        given, library = model_file(model, "open_clip_config.json").get("preprocess_cfg", {}), _library()
        return [given.get("mean", library.OPENAI_DATASET_MEAN), given.get("std", library.OPENAI_DATASET_STD)]

    def embed(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.tower._embeds(pixels.to(self.tower.proj.dtype))

    def read_out(self, tokens: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return self.tower.ln_post(self.tower.transformer(tokens[None], attn_mask=bias)[0]) @ self.tower.proj


class Text:
    def __init__(self, model: str, device: torch.device) -> None:
        (self.tower, self.tokenizer), self.device = _load(model), device
        del self.tower.visual
        self.tower.to(device)

    def __call__(self, sentences: list[str]) -> np.ndarray:
        return self.tower.encode_text(self.tokenizer(sentences).to(self.device)).cpu().numpy()


def _load(model: str) -> tuple[Any, Any]:
    """The whole model, as open_clip cannot load one tower, and its tokenizer."""
    library, name = _library(), f"local-dir:{model_folder(model)}"
    try:
        return library.create_model(name).eval().requires_grad_(False), library.get_tokenizer(name)
    except Exception as error:
        raise UserError(f"the model {model} could not be loaded ({first_line(error)}); download it again") from error


def _library() -> Any:
    try:
        import open_clip
    except (ImportError, RuntimeError) as error:  # the latter from a torchvision built for another torch
        remedy = 'run pip install ".[open-clip]" in the clone of ou3d'
        raise UserError(f"this model needs open_clip, which does not import ({first_line(error)}); {remedy}") from error
    return open_clip
