"""What the shape network is told of each voxel. Nothing here decides anything, or needs to know where the ground is."""

from functools import partial

import numpy as np
from scipy import ndimage

from ou3d.core.jit import jit, parallel_jit
from ou3d.core.threads import together
from ou3d.geometry.groups import blocks
from ou3d.geometry.neighbourhoods import Neighbourhoods
from ou3d.geometry.voxels import Voxels
from ou3d.settings.shapes import network_voxel

MEASURES = 28
ECHO, INTENSITY, NEAR, FAR = 1, 2, slice(3, 11), slice(11, 28)  # columns
CELL = 1.6  # of the network's voxels, on a side of a raster's cell
LEVEL = 0.04  # metres
STEPS = 40  # to 1, in a byte
BLOCK, MARGIN = 1024, 100  # cells: rasters stay small however far apart the points lie


def measure(voxels: Voxels, near: Neighbourhoods) -> np.ndarray:
    """Int8 [V, MEASURES], in STEPS."""
    measures, cell = np.zeros((len(voxels.xyz), MEASURES), np.int8), CELL * network_voxel(voxels.size)
    measures[:, 0] = _byte.py_func(np.log(voxels.size / 0.4))
    for column, values in ((ECHO, voxels.echo), (INTENSITY, voxels.intensity)):
        if values is not None:  # otherwise 0
            measures[:, column] = np.rint(STEPS * (1 + 2 * values))
    _among_neighbours(
        len(measures), near.xyz, near.neighbours, near.normal, near.spread, voxels.size, measures[:, NEAR]
    )
    cells = np.floor(voxels.xyz[:, :2] / np.float32(cell)).astype(np.int32)

    def of_block(own: np.ndarray, around: np.ndarray) -> None:
        both = np.concatenate([own, around])
        local, z = cells.take(both, 0), voxels.xyz[both, 2]
        local -= np.array([local[:, 0].min(), local[:, 1].min()])
        low = np.full((local[:, 0].max() + 1, local[:, 1].max() + 1), np.inf, np.float32)
        _lowest_and_highest(local, z, low, high := -low)
        _over_rasters(len(own), own, local, z, *_rasters(low, high), measures[:, FAR])

    together(*(partial(of_block, *block) for block in blocks(cells, BLOCK, MARGIN)))
    return measures


def _rasters(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Surfaces [X, Y, 13] to take heights from, and shares [X, Y, 4] of the cells nearby: empty, and level."""
    empty = np.isinf(low)

    def eroded(z: np.ndarray, radius: int) -> np.ndarray:
        return ndimage.minimum_filter(np.where(empty, np.inf, z), 2 * radius + 1, mode="nearest")

    def dilated(z: np.ndarray, radius: int) -> np.ndarray:
        return ndimage.maximum_filter(np.where(empty, -np.inf, z), 2 * radius + 1, mode="nearest")

    # Closing fills pits of low noise, but also lanes and gaps in a canopy. So the network gets both.
    closed = eroded(dilated(low, 2), 2)
    openings = ((low, 1), (low, 3), (low, 8), (low, 20), (closed, 20), (closed, 48))
    surfaces = [low, high, closed, eroded(dilated(low, 7), 7), eroded(low, 8), eroded(closed, 24), eroded(closed, 64)]
    surfaces += [dilated(eroded(z, radius), radius) for z, radius in openings]
    voids = [ndimage.uniform_filter(empty.astype(np.float32), side, mode="nearest") for side in (7, 25)]
    levels = np.zeros((2, *low.shape), np.float32)
    for stride, share in zip((1, 5), levels, strict=True):
        _level_share(len(low), low, stride, share)
    return np.stack(surfaces, -1), np.stack([*voids, *levels], -1)


@jit
def _lowest_and_highest(cells: np.ndarray, z: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for n in range(len(z)):
        i, j = cells[n, 0], cells[n, 1]
        low[i, j], high[i, j] = min(low[i, j], z[n]), max(high[i, j], z[n])


@parallel_jit
def _level_share(start: int, stop: int, low: np.ndarray, stride: int, share: np.ndarray) -> None:
    """Of the occupied cells up to four strides away, those that lie as level with each as water would."""
    for i in range(start, stop):
        for j in range(low.shape[1]):
            if low[i, j] == np.inf:
                continue
            level = occupied = 0
            for a in range(max(i - 4 * stride, i % stride), min(i + 4 * stride + 1, low.shape[0]), stride):
                for b in range(max(j - 4 * stride, j % stride), min(j + 4 * stride + 1, low.shape[1]), stride):
                    level, occupied = level + (abs(low[a, b] - low[i, j]) < LEVEL), occupied + (low[a, b] < np.inf)
            share[i, j] = (level - 1) / occupied


@parallel_jit
def _over_rasters(
    start: int,
    stop: int,
    own: np.ndarray,
    cells: np.ndarray,
    z: np.ndarray,
    surfaces: np.ndarray,
    shares: np.ndarray,
    measures: np.ndarray,
) -> None:
    count = surfaces.shape[2]
    for n in range(start, stop):
        i, j = cells[n, 0], cells[n, 1]
        for k in range(count):
            measures[own[n], k] = _byte(_squashed(z[n] - surfaces[i, j, k], 0.1))
        for k in range(shares.shape[2]):
            measures[own[n], count + k] = _byte(2.5 * np.sqrt(max(shares[i, j, k], 0)))


@parallel_jit
def _among_neighbours(
    start: int,
    stop: int,
    xyz: np.ndarray,
    neighbours: np.ndarray,
    normal: np.ndarray,
    spread: np.ndarray,
    size: float,
    measures: np.ndarray,
) -> None:
    for i in range(start, stop):
        apart = upright = proud = drop = 0.0
        for j in neighbours[i]:
            x, y, z = xyz[i, 0] - xyz[j, 0], xyz[i, 1] - xyz[j, 1], xyz[i, 2] - xyz[j, 2]
            apart += x * x + y * y + z * z if j != i else (10 * size) ** 2
            upright, drop = upright + z * z, max(drop, z)
            proud += (normal[i, 0] * x + normal[i, 1] * y + normal[i, 2] * z) / neighbours.shape[1]
        thickness, width, length = spread[i, 0], spread[i, 1], spread[i, 2]
        measures[i, 0] = _byte(2.5 * np.sqrt(thickness / (width + 1e-4)) - 1)
        measures[i, 1] = _byte(2 - 3 * width / (length + 1e-4))
        measures[i, 2] = _byte(0.8 * np.log((thickness + 0.004) / 0.04))
        measures[i, 3] = _byte(2 * np.sqrt(max(1 - normal[i, 2], 0)) - 0.5)
        measures[i, 4] = _byte(0.7 * np.log(apart / (30 * size**2) + 0.01))
        measures[i, 5] = _byte(3 * np.sqrt(upright / (apart + 1e-6)) - 1)
        measures[i, 6] = _byte(2 * _squashed(proud, 0.05))
        measures[i, 7] = _byte(2 * _squashed(drop, 0.1) - 1)


@jit
def _squashed(metres: float, knee: float) -> float:
    """Keeps centimetres apart near 0, and storeys far from it."""
    return np.copysign(np.log(np.float32(1 + abs(metres) / knee)), metres) / 2.5


@jit
def _byte(value: float) -> int:
    return round(min(max(STEPS * value, -127), 127))
