"""The few solids that everything is made of, each as triangles [T, 3, 3]."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_TURNS = np.arange(26) * np.pi * (3 - np.sqrt(5))
_LATITUDES = np.arcsin(np.linspace(-0.97, 0.97, 26))
BALL = np.stack([np.cos(_LATITUDES) * np.cos(_TURNS), np.cos(_LATITUDES) * np.sin(_TURNS), np.sin(_LATITUDES)], 1)
BALL_FACES = ConvexHull(BALL).simplices


def ribbon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The surface between two lines of as many points [..., N, 3]."""
    a, b, c, d = first[..., :-1, :], first[..., 1:, :], second[..., 1:, :], second[..., :-1, :]
    return np.stack([a, b, c, a, c, d], -2).reshape(-1, 3, 3)


def ring(plan: np.ndarray, z: ArrayLike) -> np.ndarray:
    """The corners `plan` [N, 2] at a height, with the first repeated at the end."""
    corners = np.empty((len(plan) + 1, 3))
    corners[:-1, :2], corners[:-1, 2] = plan, z
    corners[-1] = corners[0]
    return corners


def loft(*rings: np.ndarray) -> np.ndarray:
    """The skin over some rings, closed above the last."""
    stacked = np.stack([*rings, np.broadcast_to(rings[-1][0], rings[-1].shape)])
    return ribbon(stacked[:-1], stacked[1:])


def box(length: float, width: float, bottom: float, top: float, at: ArrayLike = (0, 0)) -> np.ndarray:
    plan = SQUARE * (length, width) + at
    return loft(ring(plan, bottom), ring(plan, top))


def circle(radius: float, sides: int = 14) -> np.ndarray:
    turns = np.arange(sides) * 2 * np.pi / sides
    return radius * np.stack([np.cos(turns), np.sin(turns)], 1)


def beams(starts: ArrayLike, ends: ArrayLike, radius: float) -> np.ndarray:
    """Rods with a square section from each of `starts` to each of `ends`."""
    a, b = np.broadcast_arrays(np.atleast_2d(starts), np.atleast_2d(ends))
    along = b - a
    side = along[:, [1, 0, 2]] * (1, -1, 0) + (1e-4, 0, 0)
    across = np.stack([side, np.cross(along, side)], 1)
    across *= radius / np.linalg.norm(across, axis=2, keepdims=True).clip(1e-12)
    around = np.concatenate([across, -across, across[:, :1]], 1)
    return ribbon(a[:, None] + around, b[:, None] + around)


def lumps(centres: np.ndarray, radii: np.ndarray, random: np.random.Generator, roughness: float = 0.15) -> np.ndarray:
    """Uneven ellipsoids; both arrays are [N, 3]."""
    corners = BALL * random.normal(1, roughness, (len(centres), len(BALL), 1))
    return (corners * radii[:, None] + centres[:, None])[:, BALL_FACES].reshape(-1, 3, 3)


def sheet(corners: np.ndarray) -> np.ndarray:
    """The surface over a grid of points [X, Y, 3]: two triangles for each cell, in the cells' order."""
    return ribbon(corners[:-1], corners[1:])


def turned(points: np.ndarray, heading: float) -> np.ndarray:
    cos, sin = np.cos(heading), np.sin(heading)
    return (points.reshape(-1, 3) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])).reshape(points.shape)
