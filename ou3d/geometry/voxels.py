"""Points thinned to one for each voxel."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ou3d.core.threads import together
from ou3d.files.layouts import Scene, Survey
from ou3d.geometry.groups import group_cells, group_mean
from ou3d.geometry.points import Points

TALLEST = 0.2  # metres: however sparse a cloud is, the ground shares no voxel with what stands on it


@dataclass(frozen=True)
class Voxels:
    """The means of their points."""

    size: float  # metres in plan
    xyz: np.ndarray  # float32 [V, 3], from the origin
    rgb: np.ndarray | None = None  # float32 [V, 3]
    intensity: np.ndarray | None = None  # float32 [V], 0-1
    echo: np.ndarray | None = None  # float32 [V], 0-1

    @classmethod
    def of(cls, scene: Scene) -> Voxels:
        intensity, echo = (None if each is None else each / np.float32(255) for each in (scene.intensity, scene.echo))
        return cls(scene.survey.voxel, scene.xyz, None if scene.painted else scene.rgb, intensity, echo)

    def zoomed(self, zoom: float) -> Voxels:
        return replace(self, size=self.size * zoom, xyz=self.xyz * zoom)


def whole_millimetres(metres: np.ndarray) -> np.ndarray:
    """Exact halves all go up, whatever error a change of unit has left in them."""
    return np.floor(metres * 1000 + 0.5001)


def voxel_sides(size: float) -> np.ndarray:
    """In whole millimetres."""
    return np.round(1000 * np.array([size, size, min(size, TALLEST)])).astype(np.int64)


def voxelise(points: Points, survey: Survey) -> tuple[Voxels, np.ndarray]:
    """The voxels, and each point's; -1 for one that is not usable."""
    used = points.used
    # Whole millimetres sum exactly, so neither the order of the points nor a shift of them shows in the result.
    millimetres = whole_millimetres(points.xyz[used] - survey.origin).astype(np.int64)
    voxel = group_cells(millimetres // voxel_sides(survey.voxel))
    voxel_of_point = np.full(len(points.xyz), -1, np.int32)
    voxel_of_point[used] = voxel

    def mean(part: np.ndarray | None) -> np.ndarray | None:
        return None if part is None else group_mean(voxel, part[used])

    xyz, rgb, intensity, echo = together(
        partial(group_mean, voxel, millimetres),
        *(partial(mean, part) for part in (points.rgb, points.intensity, points.echo)),
    )
    xyz = np.round(xyz * np.float32(1.024)) / np.float32(1024)  # binary steps compress well
    dark, bright = survey.intensity_range
    # A field that holds only 0 and 1 is somebody's flag, and no measurement.
    measured = bright > dark and (dark, bright) != (0, 1)
    intensity = np.clip((intensity - dark) / (bright - dark), 0, 1) if intensity is not None and measured else None
    return Voxels(survey.voxel, xyz, rgb, intensity, echo), voxel_of_point
