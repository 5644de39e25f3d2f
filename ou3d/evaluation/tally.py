"""Counting, over any number of files, how often each predicted name falls on each true class."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.evaluation.metrics import metrics
from ou3d.files.clouds import CLOUD_SUFFIXES, read_classification, read_cloud, read_labels
from ou3d.language.scheme import Scheme, plain_name
from ou3d.settings import Reading


class Tally:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        if not any(each.codes for each in scheme.classes):
            raise UserError("the scheme has no codes to find in the truth; give each class a code")
        self.counts: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(len(scheme.classes), np.int64))

    def add(self, label: np.ndarray, names: tuple[str, ...], codes: np.ndarray) -> None:
        """Points whose code is in no class are not scored."""
        for row, each in enumerate(self.scheme.classes):
            counts = np.bincount(label[np.isin(codes, each.codes)], minlength=len(names) + 1)
            for name, count in zip((None, *names), counts, strict=True):
                self.counts[name][row] += count

    def add_files(self, labelled: Path, truth: Path, reading: Reading) -> None:
        labels, codes = read_labels(labelled), read_classification(truth, reading)
        if not labelled.samefile(truth):
            _require_same_points(labelled, truth, reading)
        self.add(labels.label, labels.names, codes)

    def by_name(self, overrides: dict[str, str]) -> dict[str, int]:
        """The true class of each predicted name that has one. A class's own name beats another's synonym."""
        classes = list(enumerate(self.scheme.classes))
        known = {plain_name(word): row for row, each in classes for word in (*each.prompts, *each.synonyms)}
        known |= {plain_name(each.name): row for row, each in classes}
        predicted = {plain_name(name) for name in self.counts if name}
        for name, target in overrides.items():
            if plain_name(name) not in predicted or plain_name(target) not in map(plain_name, self.scheme.names):
                raise UserError(
                    f"--map {name}={target} must pair a predicted class with one of {', '.join(self.scheme.names)}"
                )
        known |= {plain_name(name): known[plain_name(target)] for name, target in overrides.items()}
        return {name: known[plain_name(name)] for name in self.counts if name and plain_name(name) in known}

    def report(self, match: dict[str, int]) -> dict[str, Any]:
        confusion = np.zeros((len(self.scheme.classes), len(self.scheme.classes) + 1), np.int64)
        for name, counts in self.counts.items():
            confusion[:, match.get(name or "", -1)] += counts
        if not confusion.any():
            raise UserError("no point of the truth has one of the scheme's codes; give the --scheme that it follows")
        return metrics(confusion, self.scheme.names) | {
            "coverage": float(100 * (1 - self.counts[None].sum() / confusion.sum())),
            "unmatched": [name for name in self.counts if name and name not in match],
        }


def parse_map(text: str | None) -> dict[str, str]:
    pairs = [pair.split("=") for pair in (text or "").split(",") if pair.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise UserError(f'--map {text!r} is not a list of pairs; write it as "tree=vegetation,lawn=ground"')
    return {name.strip(): target.strip() for name, target in pairs}


def pair_with_truth(labelled: list[Path], truth: Path) -> list[tuple[Path, Path]]:
    """In a folder, the truth for tile.laz or tile.labelled.laz is the cloud called tile."""
    if not truth.is_dir():
        return [(path, truth) for path in labelled]
    clouds = defaultdict(list)
    for path in truth.iterdir():
        if path.suffix.lower() in CLOUD_SUFFIXES:
            clouds[path.stem.removesuffix(".copc").removesuffix(".pcd")].append(path)
    pairs = []
    for path in labelled:
        found = clouds[path.stem.removesuffix(".labelled")]
        found = [each for each in found if each.suffix == path.suffix] or found
        if len(found) != 1:
            raise UserError(f"{truth} has {len(found)} clouds named like {path.name}; give a folder with just one")
        pairs.append((path, found[0]))
    return pairs


def _require_same_points(labelled: Path, truth: Path, reading: Reading) -> None:
    ours, theirs = read_cloud(labelled).xyz, read_cloud(truth, reading).xyz
    if ours.shape != theirs.shape or (np.abs(ours - theirs) > 2e-3).any():  # a conversion keeps 1 mm
        raise UserError(f"{labelled} and {truth} do not hold the same points in the same order; give its own truth")
