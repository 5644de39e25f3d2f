"""A labelled cloud beside its truth, a piece at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import CLOUD_SUFFIXES, Labels
from ou3d.files.clouds.classes import Classes
from ou3d.files.clouds.fields import XYZ, stacked
from ou3d.files.clouds.model import CHUNK
from ou3d.files.clouds.reading import classification_chunks
from ou3d.files.clouds.sources import open_source
from ou3d.files.provenance import cloud_stem
from ou3d.settings import Reading
from ou3d.settings.delivery import Halves

TOLERANCE = 2e-3  # a conversion keeps coordinates to 1 mm
SAMPLE = 100_000
SQUARES = 8  # on a side of the chessboard


class Pair(NamedTuple):
    labelled: Path
    truth: Path


def pair_with_truth(labelled: list[Path], truth: Path) -> list[Pair]:
    """In a folder, the truth for tile.laz or tile.labelled.laz is the cloud called tile."""
    if not truth.is_dir():
        return [Pair(path, truth) for path in labelled]
    clouds = defaultdict(list)
    for path in truth.iterdir():
        if path.suffix.lower() in CLOUD_SUFFIXES:
            clouds[cloud_stem(path)].append(path)
    pairs = []
    for path in labelled:
        found = clouds[path.stem.removesuffix(".labelled")] or clouds[path.stem]
        found = [each for each in found if each.suffix == path.suffix] or found
        if len(found) != 1:
            raise UserError(f"{truth} has {len(found)} clouds named like {path.name}; give a folder with just one")
        pairs.append(Pair(path, found[0]))
    return pairs


def pair_chunks(pair: Pair, reading: Reading, size: int = CHUNK) -> Iterator[tuple[np.ndarray, Labels, np.ndarray]]:
    """Coordinates, labels and true codes."""
    pieces = zip_longest(Classes(pair.labelled).chunks(size), classification_chunks(pair.truth, reading, size))
    for ours, theirs in pieces:
        if not (ours and theirs and _same_points(ours[0], theirs[0])):
            raise UserError(
                f"{pair.labelled} and {pair.truth} do not hold the same points in the same order; give its own truth"
            )
        yield ours[0], ours[1], theirs[1]


def _same_points(ours: np.ndarray, theirs: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        return ours.shape == theirs.shape and not (np.abs(ours - theirs) > TOLERANCE).any()


def splitter(path: Path, halves: Halves) -> Callable[[np.ndarray], np.ndarray]:
    """A function from coordinates to 0 or 1. The halves are apart in space, or they would share every object, and
    the cuts lie at quantiles, so that stray points do not move them."""
    source = open_source(path)
    step = -(-source.count // SAMPLE)
    sample = np.concatenate([stacked(table, XYZ)[::step].copy() for table in source.tables(CHUNK)])
    sample = sample[np.isfinite(sample).all(axis=1)].astype(np.float64)
    axes, bands = [0, 2 if source.frame.up == "y" else 1], SQUARES
    if halves == "sides":
        low, high = np.quantile(sample, [0.01, 0.99], axis=0)
        axes, bands = [max(axes, key=lambda axis: high[axis] - low[axis])], 2
    cuts = np.quantile(sample, np.arange(1, bands) / bands, axis=0)
    return lambda xyz: np.sum([np.searchsorted(cuts[:, axis], xyz[:, axis]) for axis in axes], axis=0) % 2
