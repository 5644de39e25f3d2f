"""Cameras where a scanner or a person stood, looking only where there is something to see."""

from heapq import heapify, heappop, heappush
from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from ou3d.files.layouts import GRAINS, Camera, Scene
from ou3d.geometry.groups import group_cells, group_members
from ou3d.views.aim import WINDOW, heading, looking
from ou3d.views.sight import look_round, thinned, viewpoint

EYE = 1.5  # metres above the floor
SIZES = (WINDOW, 2 * WINDOW)  # the encoder sees each picture whole, and then in quarters
HALF_FIELD, WIDEST_HALF_FIELD = 0.7, 1.4  # tangents: of a usual picture, and of one that frames a whole scan
MOST_STRETCH = 1.5  # of a picture, so that it fills its windows
DIRECTIONS = tuple(product(range(0, 360, 30), (20, -15)))  # azimuth and dip
# As shares of the profile's reach: the step between standpoints, the side of a patch of surface, and the side of the
# least area that is worth a picture.
STRIDE, PATCH, LEAST_SEEN = 1 / 5, 1 / 60, 1 / 4
AGAIN = 0.3  # what a patch is worth each further time that it is seen


def eye_level_cameras(scene: Scene) -> list[Camera]:
    reach = scene.survey.profile.reach
    if (eye := viewpoint(scene.xyz, scene.survey.voxel)) is None:
        return _covering(scene.xyz, standpoints(scene), reach, reach)
    return _framing(scene.xyz, eye) or _covering(scene.xyz, eye[None], reach, np.inf)


def standpoints(scene: Scene) -> np.ndarray:
    """In each square of scanned floor, the place at eye level that is furthest from any obstacle."""
    height, reach = scene.trait("height")[scene.superpoints[GRAINS]], scene.survey.profile.reach
    low = height <= max(EYE / 2, height.min())
    eyes = thinned((scene.xyz + np.outer(EYE - height, [0, 0, 1]))[low], 2 * PATCH * reach)
    room = cKDTree(thinned(scene.xyz, PATCH * reach), balanced_tree=False).query(eyes)[0]
    squares = group_members(group_cells(np.floor(eyes[:, :2] / (STRIDE * reach)).astype(np.int64)))
    best = np.array([members[room[members].argmax()] for members in squares])
    return eyes[best[room[best] >= min(EYE / 3, room.max())]]


def _framing(xyz: np.ndarray, eye: np.ndarray) -> list[Camera]:
    """The one picture that holds a whole scan, if any can."""
    rays = xyz - eye
    rotation = looking((rays / np.linalg.norm(rays, axis=1, keepdims=True).clip(1e-6)).mean(0) + 1e-9)
    for _ in range(3):  # turning to the middle of the outline changes the outline
        x, y, depth = rotation @ rays.T
        low, high = np.percentile(np.arctan2([x, y], depth), [0.3, 99.7], axis=1)
        if (high - low).max() > 2 * np.arctan(WIDEST_HALF_FIELD):
            return []
        rotation = looking(np.append(np.tan((low + high) / 2), 1) @ rotation)
    half = np.tan((high - low) / 2).clip(0.05)
    across, down = half.clip(half.max() / MOST_STRETCH)
    return _pictures(rotation, eye, across, down, float(np.median(depth)))


def _covering(xyz: np.ndarray, eyes: np.ndarray, reach: float, farthest: float) -> list[Camera]:
    """Again and again, the picture that shows most of what the others have not."""
    patches = thinned(xyz, PATCH * reach)
    tree, rotations = cKDTree(patches, balanced_tree=False), np.stack([looking(heading(*each)) for each in DIRECTIONS])
    shots = []
    for eye in eyes:
        near = np.array(tree.query_ball_point(eye, farthest), np.int32)
        near = near[look_round(patches[near], PATCH * reach, eye)[0]]
        for rotation, (x, y, depth) in zip(rotations, rotations @ (patches[near] - eye).T, strict=True):
            if (inside := np.maximum(abs(x), abs(y)) < HALF_FIELD * depth).any():
                # A picture that is half holes is hard to read, however much it shows.
                filled = min(float(np.sum(depth[inside] ** -2.0)) * (PATCH * reach / (2 * HALF_FIELD)) ** 2, 1)
                shots.append((near[inside], filled**0.5, rotation, eye, float(np.median(depth[inside]))))
    worth, cameras = np.ones(len(patches)), list[Camera]()
    heapify(queue := [(-np.inf, number) for number in range(len(shots))])
    while queue:
        number = heappop(queue)[1]
        shown, legible, rotation, eye, distance = shots[number]
        gain = legible * worth[shown].sum()
        if queue and gain < -queue[0][0]:  # gains only fall, so the others need no counting until they lead
            heappush(queue, (-gain, number))
        elif cameras and gain < (LEAST_SEEN / PATCH) ** 2:
            break
        else:
            worth[shown] *= AGAIN
            cameras += _pictures(rotation, eye, HALF_FIELD, HALF_FIELD, distance)
    return cameras


def _pictures(rotation: np.ndarray, eye: np.ndarray, across: float, down: float, distance: float) -> list[Camera]:
    """`across` and `down` are the tangents of half the field."""
    cameras = []
    for size in SIZES:
        focal, focal_y = float(size / 2 / across), None if down == across else float(size / 2 / down)
        cameras.append(Camera(rotation, eye, focal, size, size, False, distance / focal, 1.0, focal_y))
    return cameras
