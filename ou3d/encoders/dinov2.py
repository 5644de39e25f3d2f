"""DINOv2, with or without registers. It reads no text: its features are for clustering."""

import torch

from ou3d.core.hub import load_pretrained
from ou3d.encoders.vision import VisionEncoder

SIZE = 224  # the crop that it is evaluated on; its configuration gives the 518 of its last days of training


class Vision(VisionEncoder):
    def __init__(self, model: str, device: torch.device) -> None:
        super().__init__(model, device)
        self.tower = load_pretrained("AutoModel", model, device)
        config = self.tower.config
        self.size, self.grid, self.width = SIZE, SIZE // config.patch_size, config.hidden_size

    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        """The last layer's tokens, without the class token and the registers that precede them."""
        return self.tower(pixels.to(self.tower.dtype)).last_hidden_state[:, -(self.grid**2) :]
