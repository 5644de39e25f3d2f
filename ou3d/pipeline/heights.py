"""Each point's own height above the ground."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ou3d.files.clouds import metre_converter, read_chunks
from ou3d.geometry.points import Points
from ou3d.gis.terrain import Terrain
from ou3d.settings import Reading

CELL = 0.5  # metres
ON_GROUND = 0.15  # metres, for the mean of a grain


def own_heights(cloud: Path, reading: Reading, of_grains: np.ndarray) -> np.ndarray:
    """Float32 [N], metres straight up from a terrain through the grains that lie on the ground; NaN if unusable."""
    height = np.full(len(of_grains), np.nan, np.float32)
    with TemporaryDirectory(prefix="ou3d-") as folder:
        terrain = Terrain(Path(folder), CELL)
        for rows, xyz in _usable(cloud, reading):
            terrain.add(xyz[np.abs(of_grains[rows]) < ON_GROUND])
        for rows, xyz in _usable(cloud, reading):
            height[rows] = xyz[:, 2] - terrain.level(xyz[:, :2])
    return height


def _usable(path: Path, reading: Reading) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of the file and their coordinates in metres, a piece at a time."""
    start, convert = 0, None
    for cloud in read_chunks(path, reading):
        if cloud.usable.any():
            convert = convert or metre_converter(cloud, reading)
            points = Points.of(cloud, convert(cloud.xyz))
            yield start + np.flatnonzero(points.usable), points.xyz[points.usable]
        start += len(cloud.xyz)
