"""What can be seen from a place, looking all round; and the one place from which a single scan was taken."""

import numpy as np

from ou3d.core.jit import jit
from ou3d.geometry.groups import group_cells, group_mean

STEP = np.pi / 180  # radians across a pixel of the panorama
ROWS, COLUMNS = 180, 360
WIDEST = 10.0  # pixels from the middle of a point to its edge
SEARCHED = 3000  # points, about, that the search for a viewpoint looks at
RAGGED = 0.12  # what a ragged outline costs, beside the share of points that are hidden
MOST_HIDDEN = 0.25  # thinned points overhang their edges, so some seem hidden even from the right place


def thinned(xyz: np.ndarray, size: float) -> np.ndarray:
    return group_mean(group_cells(np.floor(xyz / size).astype(np.int64)), xyz)


@jit
def look_round(xyz: np.ndarray, size: float, eye: np.ndarray) -> tuple[np.ndarray, float]:
    """Which of some points, each `size` across, nothing hides; and the length of their outline over √(their area)."""
    front = np.full((ROWS, COLUMNS), np.inf, np.float32)
    distance, pixel = np.empty(len(xyz), np.float32), np.empty((len(xyz), 2), np.int64)
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0] - eye[0], xyz[i, 1] - eye[1], xyz[i, 2] - eye[2]
        level = np.sqrt(x * x + y * y) + 1e-6
        distance[i] = np.sqrt(level * level + z * z)
        row, column = np.arctan(z / level) / STEP + ROWS / 2, np.arctan2(y, x) / STEP + COLUMNS
        pixel[i, 0], pixel[i, 1] = int(row), int(column) % COLUMNS
        down, across = min(0.5 * size / STEP / distance[i], WIDEST), min(0.5 * size / STEP / level, 4 * WIDEST)
        for r in range(max(int(row - down), 0), min(int(row + down) + 1, ROWS)):
            for c in range(int(column - across), int(column + across) + 1):
                front[r, c % COLUMNS] = min(front[r, c % COLUMNS], distance[i])
    seen = np.empty(len(xyz), np.bool_)
    for i in range(len(xyz)):  # a floor, seen at a grazing angle, must not hide itself
        seen[i] = distance[i] < 1.1 * front[pixel[i, 0], pixel[i, 1]] + 2 * size
    area = outline = 0
    for r in range(1, ROWS):
        for c in range(1, COLUMNS):
            covered = front[r, c] < np.inf
            area += covered
            outline += (covered != (front[r - 1, c] < np.inf)) + (covered != (front[r, c - 1] < np.inf))
    return seen, outline / np.sqrt(area + 1)


def viewpoint(xyz: np.ndarray, voxel: float) -> np.ndarray | None:
    """Where a single scan was taken: from there no point hides another, and each hides its own shadow.

    None for a cloud that was taken from several places.
    """
    size = voxel * max(np.sqrt(len(xyz) / SEARCHED), 1)
    xyz = thinned(xyz, size)

    def cost(eye: np.ndarray) -> float:
        seen, outline = look_round(xyz, size, eye)
        return 1 - seen.mean() + RAGGED * outline

    low, high = np.percentile(xyz, [1, 99], axis=0)
    low, high = low + (-2, -2, 0.5), np.append(high[:2] + 2, low[2] + 2)
    random, spread = np.random.default_rng(0), (high - low) / 8
    eyes = random.uniform(low, high, (120, 3))
    costs = np.array([cost(eye) for eye in eyes])
    for kept in (6, 5, 4, 3, 2, 1, 1, 1):
        tried = (eyes[np.argsort(costs)[np.arange(24) % kept]] + random.normal(0, spread, (24, 3))).clip(low, high)
        eyes, costs, spread = np.vstack([eyes, tried]), np.append(costs, [cost(eye) for eye in tried]), 0.7 * spread
    eye = eyes[costs.argmin()]
    return eye if look_round(xyz, size, eye)[0].mean() > 1 - MOST_HIDDEN else None
