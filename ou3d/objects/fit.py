"""Log-odds that objects are of a usual size, or are as a qualifier says."""

import numpy as np

from ou3d.language.qualifiers import COLOURS
from ou3d.objects.candidates import Candidates
from ou3d.settings.traits import Expectations

PER_DOUBLING = 8.0  # log-odds against an object for each time that a measure doubles beyond its range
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
        return 15 * (found.share_of(qualifier) * (not found.scene.painted) - 0.33)
    if qualifier in ("flat", "pitched"):
        return 10 * (found.level_share - 0.5) * (1 if qualifier == "flat" else -1)
    if qualifier == "round":
        return 30 * (found.roundness - 0.85)
    measure, sign = EXTREMES[qualifier]
    values = sign * np.log2(np.maximum(getattr(found, measure), 0.01))
    return PER_DOUBLING * (values - np.quantile(values[others] if others.any() else values, 0.7))
