"""The default cameras: a few directions and ground resolutions, laid only over what is there."""

import numpy as np

from ou3d.geometry.groups import group_cells, group_members
from ou3d.geometry.scene import Scene
from ou3d.views.camera import Camera, heading, looking
from ou3d.views.view import WINDOW

SHEET = 4  # windows on a side of one view
FEWEST_POINTS = 16  # a window with fewer holds only strays


def sheets(xyz: np.ndarray, forward: np.ndarray, resolution: float) -> list[Camera]:
    """Orthographic cameras over the occupied windows of a grid through the origin."""
    rotation, side = looking(forward), WINDOW * resolution
    local = xyz @ rotation.T.astype(np.float32)
    cells = np.floor(local[:, :2] / side).astype(np.int64)
    window = group_cells(cells)
    windows = np.zeros((window.max() + 1, 2), np.int64)
    windows[window] = cells
    count = np.bincount(window)
    kept = count >= min(FEWEST_POINTS, count.max())
    windows, nearest = windows[kept], np.floor(local[kept[window], 2].min()) - 1
    cameras = []
    for members in group_members(group_cells(windows // SHEET)):
        low, high = windows[members].min(0), windows[members].max(0) + 1
        position = rotation.T @ np.append((low + high) * side / 2, nearest)
        width, height = ((high - low) * WINDOW).tolist()
        cameras.append(Camera(rotation, position, 1 / resolution, width, height, True, resolution))
    return cameras
