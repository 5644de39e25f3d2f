"""The default cameras: a few directions and ground resolutions, laid only over what is there."""

from dataclasses import replace

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.layouts import Camera, Scene
from ou3d.geometry.groups import group_cells, group_members
from ou3d.geometry.survey import finest_resolution
from ou3d.settings import Planning
from ou3d.views.aim import WINDOW, heading, looking
from ou3d.views.orbits import orbits

SHEET = 4  # windows on a side of one view
FEWEST_POINTS = 16  # a window with fewer holds only strays
MOST_WINDOWS = 200_000


def plan_cameras(scene: Scene, planning: Planning, overview_only: bool = False) -> list[Camera]:
    xyz, profile = _core(scene), scene.survey.profile
    if planning.preset == "paper":
        return orbits(xyz, planning)
    finest = planning.resolution or finest_resolution(scene.survey.voxel)
    cameras = []
    if profile.reach and not (scene.painted and profile.sheets):  # paint is made to be seen from above
        from ou3d.views.eye_level import eye_level_cameras

        cameras = eye_level_cameras(scene)
    for azimuth, dip, coarser, weight, overview in profile.sheets:
        if overview or not overview_only:
            laid = sheets(xyz, heading(azimuth, dip), finest * coarser, weight)
            cameras += [replace(camera, overview=overview or None) for camera in laid]
    if scene.drape and scene.drape.resolution < finest and not (planning.resolution or overview_only):
        cameras += sheets(xyz, heading(90, 90), scene.drape.resolution, 1.0)
    return cameras or sheets(xyz, heading(90, 90), scene.survey.voxel, 1.0)  # a few points may offer nowhere to stand


def _core(scene: Scene) -> np.ndarray:
    """The voxels that need views: a tile's margin is only there to be seen behind them."""
    if scene.core is None:
        return scene.xyz
    (west, south, east, north), (x, y, _) = scene.core, scene.xyz.T
    inside = (x > west + 0.01) & (x < east - 0.01) & (y > south + 0.01) & (y < north - 0.01)
    return scene.xyz[inside] if inside.any() else scene.xyz


def sheets(xyz: np.ndarray, forward: np.ndarray, resolution: float, weight: float) -> list[Camera]:
    """Orthographic cameras over the occupied windows of a grid through the origin."""
    rotation, side = looking(forward), WINDOW * resolution
    x, y, depth = rotation.astype(np.float32) @ xyz.T
    cells = np.floor(np.stack([x, y]) / side).astype(np.int64).T
    window = group_cells(cells)
    count = np.bincount(window)
    if len(count) > MOST_WINDOWS:
        raise UserError(f"{len(count):,} windows are over the limit of {MOST_WINDOWS:,}; give a coarser --resolution")
    member = np.empty(len(count), np.int64)
    member[window] = np.arange(len(window))
    kept = count >= min(FEWEST_POINTS, int(count.max()))
    windows, nearest = cells[member[kept]], np.floor(depth[kept[window]].min()) - 1
    cameras = []
    for members in group_members(group_cells(windows // SHEET)):
        low, high = windows[members].min(0), windows[members].max(0) + 1
        position = rotation.T @ np.append((low + high) * side / 2, nearest)
        width, height = ((high - low) * WINDOW).tolist()
        cameras.append(Camera(rotation, position, 1 / resolution, width, height, True, resolution, weight))
    return cameras
