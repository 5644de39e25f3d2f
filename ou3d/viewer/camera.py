"""Where the camera starts."""

from itertools import product

import numpy as np

FIELD_OF_VIEW = 0.8  # radians, from top to bottom
MARGIN = 1.08
RIGHT, UP, BACK = np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]])  # looking down, and north


class Frame:
    """The box around a cloud, without its far strays."""

    def __init__(self, xyz: np.ndarray) -> None:
        low, high = np.percentile(xyz[:: len(xyz) // 50_000 + 1], [1, 99], axis=0)
        self.centre, self.size = (low + high) / 2, max(float(np.linalg.norm(high - low)), 1.0)
        self._corners = np.array(list(product(*zip(low, high, strict=True)))) - self.centre

    def position(self, aspect: float) -> np.ndarray:
        """The nearest place from which the box fits a window that is `aspect` times as wide as it is high."""
        reach = np.maximum(np.abs(self._corners @ RIGHT) / aspect, np.abs(self._corners @ UP))
        distance = (self._corners @ BACK + MARGIN * reach / np.tan(FIELD_OF_VIEW / 2)).max()
        return self.centre + max(distance, 1.0) * BACK
