"""The origin, voxel size and intensity range of a run."""

import numpy as np

from ou3d.files.layouts import Survey
from ou3d.geometry.groups import group_cells
from ou3d.geometry.points import Points
from ou3d.settings.profiles import PROFILES

STRAY_GAP = 10.0  # metres of nothing that set a handful of points apart from the rest


def measure_survey(points: Points, kind: str, origin: tuple[float, float, float] | None = None) -> Survey:
    xyz, intensity = points.xyz[points.used], points.intensity
    x, y, z = origin or origin_of(lowest_values(xyz))
    voxel = PROFILES[kind].voxel
    if PROFILES[kind].follows_spacing:
        # A ladder of sizes, so that a few points more or less change nothing.
        steps = np.round(4 * np.log2(_spacing(xyz[:, :2] - (x, y)) / voxel))
        voxel = round(voxel * 2 ** (max(steps, 0) / 4), 3)
    dark, bright = (0.0, 1.0) if intensity is None else np.percentile(intensity[points.used], [2, 98], method="nearest")
    return Survey(kind, (x, y, z), float(voxel), (float(dark), float(bright)))


def finest_resolution(voxel: float) -> float:
    """About a pixel per point, from a fixed ladder, so that a car has one of a few sizes whatever the survey."""
    return float(0.2 * 2 ** np.floor(np.log2(voxel / 0.2) + 0.1))


def lowest_values(xyz: np.ndarray) -> np.ndarray:
    """The few thousand lowest values on each axis, sorted."""
    count = min(len(xyz), 5000)
    return np.stack([np.sort(np.partition(axis, count - 1)[:count]) for axis in xyz.T], axis=1)


def origin_of(lowest: np.ndarray, company: int = 20) -> tuple[float, float, float]:
    """On each axis, the lowest value that is not a stray: `company` others follow within STRAY_GAP."""
    settled = np.vstack([lowest[company:] - lowest[:-company] < STRAY_GAP, [False] * 3])
    x, y, z = lowest[settled.argmax(axis=0), range(3)].tolist()
    return x, y, z


def _spacing(xy: np.ndarray) -> float:
    """Typical distance between points in plan, from cells just large enough to hold a few."""
    cell = 2.0
    while True:
        group = group_cells(np.floor((xy + 5e-4) / cell).astype(np.int64))
        # The lower quartile by point passes over both thinly hit water and many-layered trees.
        typical = np.percentile(np.bincount(group).take(group), 25)
        if typical >= 8 or cell >= 64:
            return float(cell / np.sqrt(typical))
        cell *= 2
