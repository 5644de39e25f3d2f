"""A picture of a scene."""

from dataclasses import dataclass

import numpy as np

from ou3d.views.camera import Camera

WINDOW = 224  # pixels on a side of what the encoder sees at once


@dataclass(frozen=True)
class View:
    camera: Camera
    rgb: np.ndarray  # uint8 [H, W, 3]
    depth: np.ndarray  # float32 [H, W], metres along the camera's axis; infinite where nothing is
    index: np.ndarray  # int32 [H, W], the scene's voxel; -1 where nothing is
