"""Region features from a model that reads an image out through its class token, by ODISE's mask-limited attention.

Each region gets a copy of the class token, which attends only to the original and to the patches that the region
touches. Nothing attends to the copies, so all the regions of a window share one pass.
"""

from abc import abstractmethod

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn import functional as F

from ou3d.encoders.vision import VisionEncoder

MOST_COPIES = 1024  # in one pass, as attention's memory grows with their square


class ClassTokenEncoder(VisionEncoder):
    @abstractmethod
    def embed(self, pixels: torch.Tensor) -> torch.Tensor:
        """What enters the transformer: [B, 1 + grid², hidden], the class token first."""

    @abstractmethod
    def read_out(self, tokens: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        """Features [T, width] of `tokens` [T, hidden], with `bias` [T, T] added to every attention's logits."""

    def patches(self, pixels: torch.Tensor) -> torch.Tensor:
        alone = torch.eye(self.grid**2, dtype=torch.bool, device=self.device)
        return torch.stack([self._regions(tokens, alone) for tokens in self.embed(pixels)])

    def pool(self, windows: np.ndarray, cover: csr_array) -> np.ndarray:
        """A region that spans windows has a feature in each, which counts by its area there."""
        sums, count = np.zeros((cover.shape[0], self.width), np.float32), self.grid**2
        for number, tokens in enumerate(self.embed(self.pixels(windows))):
            here = cover[:, number * count : (number + 1) * count]
            area = here.sum(axis=1)
            present = np.flatnonzero(area)
            touches = torch.from_numpy(here[present].toarray() > 0).to(self.device)
            sums[present] += area[present, None] * self._regions(tokens, touches).cpu().numpy()
        return sums

    def _regions(self, tokens: torch.Tensor, touches: torch.Tensor) -> torch.Tensor:
        """Normalised features of the regions that touch the patches marked in `touches` [regions, grid²]."""
        own, features = len(tokens), []
        for some in touches.split(MOST_COPIES):
            bias = tokens.new_zeros(own + len(some), own + len(some))
            bias[:, own:] = -torch.inf
            bias[own:, 1:own].masked_fill_(~some, -torch.inf)
            features.append(self.read_out(torch.cat([tokens, tokens[:1].expand(len(some), -1)]), bias)[own:])
        return F.normalize(torch.cat(features).float())
