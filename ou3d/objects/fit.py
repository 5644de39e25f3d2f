"""Log-odds that objects are of a usual size, or are as a qualifier says."""

import numpy as np

from ou3d.language.qualifiers import COLOURS, NEUTRAL
from ou3d.objects.candidates import Candidates
from ou3d.settings.traits import Expectations

PER_DOUBLING = 8.0  # log-odds against an object for each time that a measure doubles beyond its range
SHOWING = 0.33  # the share of an object that gives it its colour
EXTREMES = {"tall": ("top", 1), "low": ("top", -1), "large": ("area", 1), "small": ("area", -1), "long": ("length", 1)}


def fit_of_size(size: Expectations, found: Candidates) -> np.ndarray:
    """0 at best."""
    misfit = np.zeros(found.count, np.float32)
    for name, (low, high) in size.items():
        values = np.maximum(getattr(found, name), 0.01)
        misfit += np.log2(np.maximum(np.maximum(low / values, values / high), 1))
    return -PER_DOUBLING * misfit


def fit_of_qualifier(qualifier: str, found: Candidates, others: np.ndarray) -> np.ndarray:
    """Tall and small are judged among the `others`, a flag for each object."""
    if qualifier in COLOURS:
        return _fit_of_colour(qualifier, found)
    if qualifier in ("flat", "pitched"):
        return 10 * (found.level_share - 0.5) * (1 if qualifier == "flat" else -1)
    if qualifier == "round":
        return 50 * (found.roundness - 0.88)
    measure, sign = EXTREMES[qualifier]
    values = sign * np.log2(np.maximum(getattr(found, measure), 0.01))
    return PER_DOUBLING * (values - np.quantile(values[others] if others.any() else values, 0.7))


def _fit_of_colour(colour: str, found: Candidates) -> np.ndarray:
    """Shade and glare turn much of anything grey or white, but add no hue. So a hue that shows overrules them."""
    share = found.share_of(colour) * (not found.scene.painted) - SHOWING
    for hue in COLOURS.keys() - {*NEUTRAL, "dark"} if colour in NEUTRAL else ():
        share = np.minimum(share, SHOWING - found.share_of(hue))
    return 15 * share
