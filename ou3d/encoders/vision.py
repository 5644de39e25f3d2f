"""What every image encoder does: windows of pixels in, a feature per region out."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn import functional as F

from ou3d.core.hub import Space, pixel_statistics


class VisionEncoder(ABC):
    size: int  # pixels on a side of the model's input
    grid: int  # patches on a side
    width: int  # of a feature

    def __init__(self, model: str, device: torch.device) -> None:
        self.space, self.device = Space.of(model), device
        self.mean, self.std = torch.tensor(self.normalisation(model), device=device)

    def normalisation(self, model: str) -> list[list[float]]:
        """The mean and standard deviation of each channel in training."""
        return pixel_statistics(model)

    @abstractmethod
    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        """A feature for each patch: [B, grid², width]."""

    def pool(self, windows: np.ndarray, cover: csr_array) -> np.ndarray:
        """Features [regions, width] of uint8 `windows` [B, H, W, 3], summed by `cover` [regions, B * grid²]."""
        return cover @ self.patches(self.pixels(windows)).flatten(0, 1).float().cpu().numpy()

    def pixels(self, windows: np.ndarray) -> torch.Tensor:
        pixels = ((torch.from_numpy(windows).to(self.device) / 255 - self.mean) / self.std).permute(0, 3, 1, 2)
        return pixels if pixels.shape[-1] == self.size else F.interpolate(pixels, self.size, mode="bicubic")
