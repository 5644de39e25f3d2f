"""Pointing a camera."""

import numpy as np

WINDOW = 224  # pixels on a side of what the encoder sees at once


def looking(forward: np.ndarray) -> np.ndarray:
    """The rotation of an upright camera; looking straight down, north is at the top."""
    forward = forward / np.linalg.norm(forward)
    right = np.cross(forward, [0, 0, 1] if abs(forward[2]) < 0.9999 else [0, 1, 0])
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(forward, right), forward])


def heading(azimuth: float, dip: float) -> np.ndarray:
    """The direction `azimuth` degrees anticlockwise from east and `dip` degrees below the horizon."""
    azimuth, dip = np.radians([azimuth, dip])
    return np.array([np.cos(dip) * np.cos(azimuth), np.cos(dip) * np.sin(azimuth), -np.sin(dip)])
