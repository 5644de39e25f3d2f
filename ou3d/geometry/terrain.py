"""The terrain through the places that are known to be on it, and every place's height above it."""

import numpy as np
from scipy import ndimage

from ou3d.core.jit import jit, parallel_jit
from ou3d.geometry.groups import blocks, connected_groups

BLOCK, MARGIN = 1024, 100  # cells: rasters stay small however far apart the points lie
STEP, WALL = 0.45, 2.0  # cells: the most that a continuous surface rises from one to the next, and the least drop


def height_above_terrain(xyz: np.ndarray, on_terrain: np.ndarray, cell: float) -> np.ndarray:
    """Height [N] in metres, measured square to the slope. Where nothing is on the terrain, it is the lowest place."""
    points, height = xyz.astype(np.float32) / np.float32(cell), np.empty(len(xyz), np.float32)
    for own, around in blocks(np.floor(points[:, :2]).astype(np.int32), BLOCK, MARGIN):
        near = np.concatenate([own, around])
        local, known = points.take(near, 0), on_terrain[near]
        for axis in local.T[:2]:
            axis -= np.floor(axis.min())
        known &= ~_on_roofs(local, known)
        known[local[:, 2].argmin()] |= not known.any()
        _heights(len(own), own, local, _planes(_means(local, known)), height)
    return height * np.float32(cell)


def _on_roofs(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Points of continuous surfaces that drop away all round, or on most sides if much of them is not known.

    The middle of a wide roof looks like a field. Only its edges, which lie beyond the network's sight, tell.
    """
    z = np.full(_raster(points), np.inf, np.float32)
    _find_lowest(points, z, lowest := np.full(z.shape, -1))
    index = np.arange(z.size).reshape(z.shape)
    a, b = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
    nearest = tuple(ndimage.distance_transform_edt(lowest < 0, return_distances=False, return_indices=True))
    z, lowest = z[nearest].ravel(), lowest[nearest].ravel()  # scans leave a shadow at the foot of a wall
    joined = np.abs(z[a] - z[b]) < STEP
    surface = connected_groups(z.size, a[joined], b[joined])
    rim = surface[a] != surface[b]
    a, b = np.append(a[rim], b[rim]), np.append(b[rim], a[rim])
    falls, rises = (np.bincount(surface[a], drop > WALL, surface.max() + 1) for drop in (z[a] - z[b], z[b] - z[a]))
    inner = np.bincount(surface[a], minlength=len(falls))
    outer = np.bincount(surface[np.concatenate([index[0], index[-1], index[:, 0], index[:, -1]])], minlength=len(falls))
    doubted = np.bincount(surface, known[lowest]) < 0.6 * np.bincount(surface)
    roof = (doubted & (falls > 2 * rises) & (falls > 0.4 * inner)) | (falls > 0.7 * (inner + outer))
    return roof[surface[index[points[:, 0].astype(int), points[:, 1].astype(int)]]]


def _raster(points: np.ndarray) -> tuple[int, int]:
    return int(points[:, 0].max()) + 1, int(points[:, 1].max()) + 1


@jit
def _find_lowest(points: np.ndarray, z: np.ndarray, lowest: np.ndarray) -> None:
    """Fill rasters with the height and the number of the lowest point in each cell."""
    for n in range(len(points)):
        i, j = int(points[n, 0]), int(points[n, 1])
        if points[n, 2] < z[i, j]:
            z[i, j], lowest[i, j] = points[n, 2], n


def _means(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Raster [X, Y, 3] of the mean known point in each cell; NaN where there is none."""
    _add_up(points, known, sums := np.zeros((*_raster(points), 4)))
    return sums[..., :3] / np.where(sums[..., 3:], sums[..., 3:], np.nan)


@jit
def _add_up(points: np.ndarray, known: np.ndarray, sums: np.ndarray) -> None:
    for n in range(len(points)):
        for axis in range(4 * known[n]):
            sums[int(points[n, 0]), int(points[n, 1]), axis] += points[n, axis] if axis < 3 else 1


@parallel_jit
def _heights(
    start: int, stop: int, own: np.ndarray, points: np.ndarray, planes: np.ndarray, height: np.ndarray
) -> None:
    for n in range(start, stop):
        i, j = int(points[n, 0]), int(points[n, 1])
        level, slope_x, slope_y = planes[i, j, 0], planes[i, j, 1], planes[i, j, 2]
        above = points[n, 2] - level - slope_x * (points[n, 0] - i - 0.5) - slope_y * (points[n, 1] - j - 0.5)
        height[own[n]] = above / np.sqrt(1 + slope_x**2 + slope_y**2)


def _planes(means: np.ndarray) -> np.ndarray:
    """Raster [X, Y, 3] of the terrain's level and slopes, carried smoothly under whatever hides it."""
    _local_planes(len(means), means, planes := np.zeros(means.shape, np.float32))
    planes[..., 0] = _fill(planes[..., 0])
    return planes


@parallel_jit
def _local_planes(start: int, stop: int, means: np.ndarray, planes: np.ndarray) -> None:
    for cell in range(start * means.shape[1], stop * means.shape[1]):
        (i, j), radius = divmod(cell, means.shape[1]), 2
        total = sx = sy = sz = xx = xy = yy = xz = yz = 0.0
        for a in range(max(i - radius, 0), min(i + radius + 1, means.shape[0])):
            for b in range(max(j - radius, 0), min(j + radius + 1, means.shape[1])):
                x, y, z = means[a, b, 0] - i - 0.5, means[a, b, 1] - j - 0.5, means[a, b, 2]
                if not np.isnan(z):
                    w = 1 / (0.5 + x * x + y * y) ** 2
                    total, sx, sy, sz = total + w, sx + w * x, sy + w * y, sz + w * z
                    xx, xy, yy, xz, yz = xx + w * x * x, xy + w * x * y, yy + w * y * y, xz + w * x * z, yz + w * y * z
        if total < 0.2:
            planes[i, j, 0] = np.nan
            continue
        sx, sy, sz = sx / total, sy / total, sz / total
        damping = 0.02  # levels the plane where the cells lie along a line
        xx, xy, yy = xx / total - sx * sx + damping, xy / total - sx * sy, yy / total - sy * sy + damping
        xz, yz = xz / total - sx * sz, yz / total - sy * sz
        slope_x, slope_y = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
        planes[i, j, 0], planes[i, j, 1], planes[i, j, 2] = sz - slope_x * sx - slope_y * sy, slope_x, slope_y


def _fill(z: np.ndarray) -> np.ndarray:
    """Fill NaN from a pyramid of means."""
    if not np.isnan(z).any():
        return z
    blocks = np.pad(z, ((0, z.shape[0] % 2), (0, z.shape[1] % 2)), constant_values=np.nan)
    blocks = blocks.reshape(len(blocks) // 2, 2, -1, 2)
    count = np.isfinite(blocks).sum((1, 3))
    coarse = _fill(np.nansum(blocks, (1, 3)) / np.where(count, count, np.nan))
    fine = ndimage.zoom(coarse, 2, order=1, mode="nearest", grid_mode=True)
    return np.where(np.isnan(z), fine[: z.shape[0], : z.shape[1]], z)
