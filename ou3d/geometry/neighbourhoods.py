"""Each point's neighbours, and the shape that they make."""

from dataclasses import dataclass

import numpy as np

from ou3d.core.jit import jit, parallel_jit
from ou3d.geometry.nearest import nearest_neighbours


@dataclass(frozen=True)
class Neighbourhoods:
    xyz: np.ndarray  # float32 [N, 3]
    area: float  # m² that one point stands for
    neighbours: np.ndarray  # int32 [N, NEIGHBOURS]
    normal: np.ndarray  # float32 [N, 3]
    spread: np.ndarray  # float32 [N, 3]: thickness, width and length, as standard deviations


def find_neighbourhoods(xyz: np.ndarray, spacing: float) -> Neighbourhoods:
    neighbours = nearest_neighbours(xyz, 8 * spacing)
    return Neighbourhoods(xyz, spacing**2, neighbours, *fit_planes(xyz, neighbours))


def fit_planes(xyz: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Upward unit normal [N, 3] of each neighbourhood, and its spread [N, 3] along its axes, least first."""
    normal, spread = np.empty((2, len(xyz), 3), np.float32)
    _fit_planes(len(xyz), xyz, neighbours, normal, spread)
    return normal, spread


@parallel_jit
def _fit_planes(
    start: int, stop: int, xyz: np.ndarray, neighbours: np.ndarray, normal: np.ndarray, spread: np.ndarray
) -> None:
    count = neighbours.shape[1] + 1
    for i in range(start, stop):
        sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
        for j in neighbours[i]:
            x, y, z = float(xyz[j, 0] - xyz[i, 0]), float(xyz[j, 1] - xyz[i, 1]), float(xyz[j, 2] - xyz[i, 2])
            sx, sy, sz = sx + x, sy + y, sz + z
            xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
        xx, xy, xz = xx - sx * sx / count, xy - sx * sy / count, xz - sx * sz / count
        yy, yz, zz = yy - sy * sy / count, yz - sy * sz / count, zz - sz * sz / count
        normal[i, 0], normal[i, 1], normal[i, 2], least, middle = _thinnest_axis(xx, xy, xz, yy, yz, zz)
        for axis, variance in enumerate((least, middle, xx + yy + zz - least - middle)):
            spread[i, axis] = np.sqrt(max(variance, 0.0) / count)


@jit
def _thinnest_axis(xx: float, xy: float, xz: float, yy: float, yz: float, zz: float) -> tuple[float, ...]:
    """Closed-form eigenvector of a symmetric 3 x 3 matrix for its least eigenvalue, then the two least."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if spread < 1e-12:
        return 0.0, 0.0, 1.0, mean, mean
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
    least = mean + 2 * spread * np.cos(angle + 2 * np.pi / 3)
    middle = 3 * mean - least - (mean + 2 * spread * np.cos(angle))
    a, b, c = xx - least, yy - least, zz - least
    # Every column of the adjugate is a multiple of the eigenvector; the longest is the most exact.
    x, y, z = xy * yz - b * xz, xy * xz - a * yz, a * b - xy * xy
    if a * c - xz * xz > z and a >= b:
        x, y, z = xz * yz - xy * c, a * c - xz * xz, xy * xz - a * yz
    elif b * c - yz * yz > z:
        x, y, z = b * c - yz * yz, xz * yz - xy * c, xy * yz - b * xz
    length = np.sqrt(x * x + y * y + z * z) * (1.0 if z >= 0 else -1.0)
    if abs(length) < 1e-14:
        return 0.0, 0.0, 1.0, least, middle
    return x / length, y / length, z / length, least, middle


def diffuse(values: np.ndarray, neighbours: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """Average `values` [N] over neighbours in the same `layer`."""
    _diffuse(len(values), values, neighbours, layer, mixed := np.empty_like(values))
    return mixed


@parallel_jit
def _diffuse(
    start: int, stop: int, values: np.ndarray, neighbours: np.ndarray, layer: np.ndarray, mixed: np.ndarray
) -> None:
    for i in range(start, stop):
        total, count = values[i], 1
        for j in neighbours[i]:
            if layer[j] == layer[i]:
                total, count = total + values[j], count + 1
        mixed[i] = total / count
