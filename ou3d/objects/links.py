"""Garages, porches and walkways join buildings into one object. Without them, each can be judged by itself."""

import numpy as np
from scipy.spatial import cKDTree

from ou3d.files.layouts import GRAINS, Scene
from ou3d.geometry.groups import group_mean

LINKS = (4.0, 3.0), (7.0, 6.0)  # the heights and widths, in metres, of links with one storey and with two


def without_links(scene: Scene, chosen: np.ndarray, lowest: float, narrowest: float) -> np.ndarray:
    """The `chosen` grains, less what is lower or narrower than so many metres: an opening, by a disc."""
    xy, high = group_mean(scene.superpoints[GRAINS], scene.xyz[:, :2]), scene.trait("top") > lowest

    def within(reach: float, of: np.ndarray, asked: np.ndarray) -> np.ndarray:
        near = np.zeros_like(asked)
        near[asked] = np.isfinite(cKDTree(xy[of]).query(xy[asked], distance_upper_bound=reach)[0])
        return near

    chosen = chosen & high
    core = chosen & ~within(narrowest / 2, ~high, chosen)
    return within(narrowest / 2 + 1, core, chosen)
