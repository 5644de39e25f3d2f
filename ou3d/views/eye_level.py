"""Cameras where a person could stand, looking all round: for rooms and streets."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ou3d.files.layouts import Camera, Scene
from ou3d.geometry.groups import group_cells, group_members
from ou3d.views.aim import heading, looking


class Walk(NamedTuple):
    stride: float  # metres between standpoints
    eye: float  # metres above the floor
    dip: float  # degrees below the horizon
    width: int  # pixels across 90°
    height: int


WALKS = {"indoor": Walk(2.5, 1.5, 15, 448, 448), "street": Walk(20.0, 2.0, 5, 448, 224)}


def eye_level_cameras(scene: Scene) -> list[Camera]:
    walk = WALKS[scene.survey.kind]
    focal = walk.width / 2
    return [
        Camera(
            looking(heading(azimuth, walk.dip)), eye, focal, walk.width, walk.height, False, walk.stride / focal, 1.0
        )
        for number, eye in enumerate(standpoints(scene, walk))
        for azimuth in np.arange(0, 360, 90) + 45 * (number % 2)
    ]


def standpoints(scene: Scene, walk: Walk) -> np.ndarray:
    """In each well-scanned square of side `stride`, the spot over its points that is furthest from any obstacle."""
    height = scene.traits["height"].astype(np.float32)[scene.superpoints[0]]
    eyes = scene.xyz + np.outer(walk.eye - height, [0, 0, 1])
    squares = group_members(group_cells(np.floor(scene.xyz[:, :2] / walk.stride).astype(np.int64)))
    enough = min(0.25 * (walk.stride / scene.survey.voxel) ** 2, max(map(len, squares)))
    points = cKDTree(scene.xyz, balanced_tree=False)
    chosen = []
    for members in squares:
        if len(members) >= enough:
            candidates = eyes[members[:: -(-len(members) // 200)]]
            off_centre = np.linalg.norm(candidates[:, :2] - candidates[:, :2].mean(0), axis=1)
            chosen.append(candidates[np.argmax(points.query(candidates)[0] - 0.1 * off_centre)])
    return np.array(chosen)
