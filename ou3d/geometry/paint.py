"""Colour for a cloud that has none, chosen to look like the aerial photographs that an encoder knows."""

import numpy as np

from ou3d.geometry.neighbourhoods import Neighbourhoods
from ou3d.geometry.traits import ON_GROUND

SUN = np.array([-0.4, 0.4, 0.82], np.float32)
ASPHALT, LAWN = np.array([[85, 85, 90], [135, 155, 95]], np.float32)[..., None]  # numpy is quicker along long rows
LEAVES, TILES, METAL = np.array([[75, 125, 55], [200, 130, 105], [225, 225, 235]], np.float32)[..., None]


def paint(
    near: Neighbourhoods,
    height: np.ndarray,
    overshadowed: np.ndarray,
    foliage: np.ndarray,
    intensity: np.ndarray | None,
) -> np.ndarray:
    """Sunlit colours [N, 3] on 0-255. `intensity` is on 0-1; in the near infrared, grass outshines paving."""
    brightness = np.full(len(height), 0.4, np.float32) if intensity is None else intensity
    ground = _mix(ASPHALT * (0.7 + 1.2 * brightness), LAWN, (brightness - 0.55) / 0.25)
    solid = _mix(METAL, TILES, height - 2) * (0.65 + 0.5 * brightness)
    colour = _mix(ground, _mix(solid, LEAVES * (0.8 + 0.6 * brightness), foliage), height / ON_GROUND - 0.5)
    sunlight = 0.45 + 0.65 * np.abs(near.normal @ SUN)
    return np.clip(colour * (sunlight * (1 - 0.35 * np.tanh(overshadowed / 3))), 0, 255).T


def _mix(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    return first + (second - first) * np.clip(share, 0, 1)
