"""Cameras inside rooms, where a person could stand, looking all round."""

import numpy as np
from scipy.spatial import cKDTree

from ou3d.files.layouts import GRAINS, Camera, Scene
from ou3d.geometry.groups import group_cells, group_members
from ou3d.views.aim import heading, looking

STRIDE, EYE = 2.5, 1.5  # metres between standpoints, and above the floor
DIP = 15  # degrees
SIZE = 448  # pixels across 90°


def eye_level_cameras(scene: Scene) -> list[Camera]:
    focal = SIZE / 2
    return [
        Camera(looking(heading(azimuth, DIP)), eye, focal, SIZE, SIZE, False, STRIDE / focal, 1.0)
        for number, eye in enumerate(standpoints(scene))
        for azimuth in range(45 * (number % 2), 360, 90)
    ]


def standpoints(scene: Scene) -> np.ndarray:
    """In each well-scanned square of side STRIDE, the spot over its points that is furthest from any obstacle."""
    height = scene.trait("height")[scene.superpoints[GRAINS]]
    eyes = scene.xyz + np.outer(EYE - height, [0, 0, 1])
    squares = group_members(group_cells(np.floor(scene.xyz[:, :2] / STRIDE).astype(np.int64)))
    enough = min(0.25 * (STRIDE / scene.survey.voxel) ** 2, max(map(len, squares)) / 4)
    points = cKDTree(scene.xyz, balanced_tree=False)
    chosen = []
    for members in squares:
        if len(members) >= enough:
            candidates = eyes[members[:: -(-len(members) // 200)]]
            off_centre = np.linalg.norm(candidates[:, :2] - candidates[:, :2].mean(0), axis=1)
            chosen.append(candidates[np.argmax(points.query(candidates)[0] - 0.1 * off_centre)])
    return np.array(chosen)
