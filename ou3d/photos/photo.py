"""A posed photograph, as every layout's reader gives it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation


@dataclass(frozen=True)
class Lens:
    """In pixels of an image of `size`, whose first pixel covers 0 to 1."""

    size: tuple[float, float]  # width and height
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] | None = None  # as in Camera
    fisheye: tuple[float, ...] | None = None

    @classmethod
    def of(cls, matrix: np.ndarray, size: tuple[float, float]) -> Lens:
        """From a camera matrix in OpenCV's convention, which puts 0 in the middle of the first pixel."""
        (fx, _, cx), (_, fy, cy) = np.asarray(matrix, float)[:2, :3].tolist()
        return cls(size, (fx, fy), (cx + 0.5, cy + 0.5))

    def resized(self, size: tuple[int, int]) -> Lens:
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        focal, centre = ((across * x, down * y) for across, down in (self.focal, self.centre))
        return replace(self, size=size, focal=focal, centre=centre)


@dataclass(frozen=True)
class Photo:
    name: str
    pose: np.ndarray  # [4, 4], from the camera to the cloud's own coordinates, in the cloud's own unit
    lens: Lens
    files: tuple[Path, ...]  # that the pixels come from
    colour: Callable[[], Image.Image]
    depth: Callable[[], tuple[np.ndarray, Lens]] | None = None  # metres along the axis, 0 where unknown


def rigid(quaternion: list[float], translation: list[float]) -> np.ndarray:
    """[4, 4], from a quaternion given as w, x, y, z."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(np.roll(quaternion, -1)).as_matrix(), translation
    return matrix
