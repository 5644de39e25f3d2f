"""Log-odds that objects are of a usual size, or are as a qualifier says."""

import numpy as np

from ou3d.evidence.sources import Clues
from ou3d.language.qualifiers import COLOURS
from ou3d.objects.candidates import Candidates
from ou3d.settings.traits import Expectations

PER_DOUBLING = 8.0  # log-odds against an object for each time that a measure doubles beyond its range


def fit_of_size(size: Expectations, found: Candidates, clues: Clues) -> np.ndarray:
    """0 at best."""
    misfit = np.zeros(found.count, np.float32)
    for name, (low, high) in size.items():
        if name == "afloat" and not hasattr(found, name):
            found.afloat = _afloat(found, clues)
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
    measure, sign = {"tall": ("top", 1), "low": ("top", -1), "large": ("area", 1), "small": ("area", -1), "long": ("length", 1)}[qualifier]
    values = sign * np.log2(np.maximum(getattr(found, measure), 0.01))
    return PER_DOUBLING * (values - np.quantile(values[others] if others.any() else values, 0.7))


def _afloat(found: Candidates, clues: Clues) -> np.ndarray:
    """The chance of water at the terrain that is nearest to each object's voxels."""
    from scipy.spatial import cKDTree

    scene, names = clues.scene, clues.scene.survey.profile.shapes
    grain = scene.superpoints[0]
    terrain = np.flatnonzero((clues.shapes[: scene.survey.profile.terrain].sum(0) > 0.5)[grain])[::4]
    if "water" not in names or not len(terrain):
        return np.ones(found.count)
    nearest = terrain[cKDTree(scene.xyz[terrain, :2]).query(scene.xyz[found.voxels[::4], :2])[1]]
    wet = clues.shapes[names.index("water"), grain[nearest]]
    return np.bincount(found.object[::4], wet, found.count) / np.bincount(found.object[::4], minlength=found.count).clip(1)
