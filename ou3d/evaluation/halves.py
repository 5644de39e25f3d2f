"""Two halves of a cloud that are apart in space. Halves drawn point by point would share every object."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ou3d.files.clouds.fields import XYZ, stacked
from ou3d.files.clouds.model import AS_DECLARED, CHUNK
from ou3d.files.clouds.sources import open_source
from ou3d.settings.scoring import Halves

SAMPLE = 100_000
SQUARES = 8  # on a side of the chessboard


def splitter(path: Path, halves: Halves) -> Callable[[np.ndarray], np.ndarray]:
    """A function from coordinates to 0 or 1. Its cuts lie at quantiles, so that stray points do not move them."""
    source = open_source(path, AS_DECLARED)
    step = -(-source.count // SAMPLE)
    sample = np.concatenate([stacked(table, XYZ)[::step].copy() for table in source.tables(CHUNK)])
    sample = sample[np.isfinite(sample).all(axis=1)].astype(np.float64)
    axes, bands = [0, 2 if source.frame.up == "y" else 1], SQUARES
    if halves == "sides":
        low, high = np.quantile(sample, [0.01, 0.99], axis=0)
        axes, bands = [max(axes, key=lambda axis: high[axis] - low[axis])], 2
    cuts = np.quantile(sample, np.arange(1, bands) / bands, axis=0)
    return lambda xyz: np.sum([np.searchsorted(cuts[:, axis], xyz[:, axis]) for axis in axes], axis=0) % 2
