"""SigLIP and SigLIP 2, at their fixed resolutions."""

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional as F

from ou3d.core.hub import load_pretrained, model_file, model_folder
from ou3d.encoders.vision import VisionEncoder


class Vision(VisionEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        self.tower = load_pretrained("SiglipVisionModel", model, device)
        self.tower.use_head = False
        config = self.tower.config
        self.size, self.grid, self.width = config.image_size, config.image_size // config.patch_size, config.hidden_size

    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        """The pooling head's value and output projections, with a region's cover in place of its attention."""
        tokens = self.tower(pixels.to(self.tower.dtype)).last_hidden_state
        attention, value = self.tower.head.attention, slice(2 * self.width, None)
        return attention.out_proj(F.linear(tokens, attention.in_proj_weight[value], attention.in_proj_bias[value]))


class Text:
    def __init__(self, model: str, device: torch.device) -> None:
        self.tower = load_pretrained("SiglipTextModel", model, device)
        self.tokenizer = Tokenizer.from_file(str(model_folder(model) / "tokenizer.json"))
        # The last position is the one read out, so the padding of training must be kept.
        length, pad = self.tower.config.max_position_embeddings, model_file(model, "tokenizer_config.json")["pad_token"]
        self.tokenizer.enable_truncation(length)
        self.tokenizer.enable_padding(length=length, pad_id=self.tokenizer.token_to_id(pad), pad_token=pad)

    def __call__(self, sentences: list[str]) -> np.ndarray:
        ids = torch.tensor([encoded.ids for encoded in self.tokenizer.encode_batch(sentences)])
        return self.tower(ids.to(self.tower.device)).pooler_output.float().cpu().numpy()
