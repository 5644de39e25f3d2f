"""A cloud made ready for every later stage: thinned to voxels, measured and cut into superpoints."""

from dataclasses import dataclass

import numpy as np

from ou3d.geometry.survey import Survey


@dataclass(frozen=True)
class Scene:
    survey: Survey
    voxel_of_point: np.ndarray  # int32 [points in the file]; -1 for those left out
    xyz: np.ndarray  # float32 [V, 3], metres from the survey's origin, Z up
    rgb: np.ndarray  # uint8 [V, 3]
    painted: bool  # the cloud had no colour, so `rgb` is made from its geometry
    superpoints: np.ndarray  # int32 [levels, V], finest first, nested
    traits: dict[str, np.ndarray]  # float16 [finest superpoints] each
