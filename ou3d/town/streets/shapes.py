"""Solids for things that are seen from close by."""

import numpy as np
from numpy.typing import ArrayLike

from ou3d.town.solids import SQUARE, circle, loft, ribbon, ring

_CUBE = loft(ring(SQUARE * 0, 0), ring(SQUARE, 0), ring(SQUARE, 1))
_CUBE = _CUBE[np.cross(_CUBE[:, 1] - _CUBE[:, 0], _CUBE[:, 2] - _CUBE[:, 0]).any(1)]


def blocks(
    x: ArrayLike, y: ArrayLike, length: ArrayLike, width: ArrayLike, bottom: ArrayLike, top: ArrayLike
) -> np.ndarray:
    """Closed boxes, by their middles. The arguments are broadcast together."""
    rows = np.stack(np.broadcast_arrays(x, y, bottom, length, width, np.subtract(top, bottom)), -1).reshape(-1, 1, 1, 6)
    return (rows[..., :3] + rows[..., 3:] * _CUBE).reshape(-1, 3, 3)


def column(radii: ArrayLike, heights: ArrayLike, x: ArrayLike = 0, y: ArrayLike = 0, sides: int = 8) -> np.ndarray:
    """Round, with a radius and a middle at each height."""
    radius, *middle = np.broadcast_arrays(radii, x, y, heights)
    rings = radius[:, None, None] * ring(circle(1, sides), 0) + np.stack(middle, 1)[:, None]
    return ribbon(rings[:-1], rings[1:])


def wheels(x: ArrayLike, y: ArrayLike, radius: float, width: float) -> np.ndarray:
    """One on the ground at each `x` and `y`, rolling along x."""
    wheel = column((0, radius, radius, 0), np.array([-1, -1, 1, 1]) * width / 2, sides=10)[..., [0, 2, 1]]
    return (np.stack(np.broadcast_arrays(x, y, radius), -1).reshape(-1, 1, 1, 3) + wheel).reshape(-1, 3, 3)
