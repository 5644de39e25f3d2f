"""The objects of a whole file."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ou3d.files.clouds import read_cloud, to_metres
from ou3d.geometry.groups import connected_groups, group_cells
from ou3d.geometry.points import Points
from ou3d.settings import Reading

CUBE = 0.6  # metres


def objects_of(path: Path, reading: Reading, label: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """Uint32 [points], 0 for none: points of one label are one object if the cubes that they are in touch."""
    cloud, found = read_cloud(path, reading), np.zeros(len(label), np.uint32)
    points = Points.of(cloud, to_metres(cloud, reading))
    if (kept := points.usable & (label > 0)).any():
        cubes = np.column_stack([np.floor(points.xyz[kept] / CUBE), 2.0 * label[kept]]).astype(np.int64)
        cube = group_cells(cubes)
        pairs = KDTree(cubes[np.unique(cube, return_index=True)[1]]).query_pairs(1, np.inf, output_type="ndarray")
        found[kept] = connected_groups(cube.max() + 1, *pairs.T)[cube] + 1
    return found
