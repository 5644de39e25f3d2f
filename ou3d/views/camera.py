"""Cameras: x to the right, y down, z forward; the pixel (0, 0) covers u and v from 0 to 1."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Array = TypeVar("Array")  # a NumPy array or a torch tensor


@dataclass(frozen=True)
class Camera:
    rotation: np.ndarray  # [3, 3], scene to camera
    position: np.ndarray  # [3], in the scene's frame
    focal: float  # pixels; for an orthographic camera, pixels per metre
    width: int
    height: int
    orthographic: bool
    resolution: float  # metres per pixel at what the camera is aimed at

    def to_pixels(self, x: Array, y: Array, depth: Array) -> tuple[Array, Array]:
        """Eq. 11, for points already in the camera's frame."""
        zoom = self.zoom(depth)
        return x * zoom + self.width / 2, y * zoom + self.height / 2

    def zoom(self, depth: Array) -> Array:
        """Pixels per metre at `depth`."""
        return self.focal if self.orthographic else self.focal / depth


def looking(forward: np.ndarray) -> np.ndarray:
    """The rotation of an upright camera; looking straight down, north is at the top."""
    forward = forward / np.linalg.norm(forward)
    right = np.cross(forward, [0, 0, 1] if abs(forward[2]) < 0.9999 else [0, 1, 0])
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(forward, right), forward])


def heading(azimuth: float, dip: float) -> np.ndarray:
    """Unit vector `azimuth` degrees anticlockwise from east and `dip` degrees below the horizon."""
    azimuth, dip = np.radians([azimuth, dip])
    return np.array([np.cos(dip) * np.cos(azimuth), np.cos(dip) * np.sin(azimuth), -np.sin(dip)])
