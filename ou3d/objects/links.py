"""Garages, porches and walkways join buildings into one object. Without them, each can be judged by itself."""

import numpy as np

from ou3d.evidence.sources import Clues
from ou3d.geometry.groups import within

LINKS = (4.0, 3.0), (7.0, 6.0)  # the heights and widths, in metres, of links with one storey and with two


def without_links(clues: Clues, chosen: np.ndarray, lowest: float, narrowest: float) -> np.ndarray:
    """The `chosen` grains, less what is lower or narrower than so many metres: an opening, by a disc."""
    xy, high = clues.middles, clues.scene.trait("top") > lowest
    kept = chosen & high
    core = xy[kept][~within(narrowest / 2, xy[~high], xy[kept])]
    kept[kept] = within(narrowest / 2 + 1, core, xy[kept])
    return kept
