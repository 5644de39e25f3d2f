"""Labelled or classified files taken as one site."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Cloud, Labels
from ou3d.gis.kinds import asprs_class
from ou3d.language.scheme import read_scheme
from ou3d.pictures.clouds import labels_named
from ou3d.pictures.palette import class_colours
from ou3d.pictures.sample import classes_of, labelled_chunks
from ou3d.settings import Reading
from ou3d.settings.delivery import Exporting

ObjectFinder = Callable[[Path, Reading, np.ndarray, Sequence[str], str], np.ndarray]  # as pipeline.objects.objects_of


class Inputs:
    """Classes of the same name are one class, numbered in the order that they are first met."""

    def __init__(self, paths: Sequence[Path], exporting: Exporting, reading: Reading) -> None:
        self.exporting, self.reading = exporting, reading
        self.files = [classes_of(path, reading, exporting.scheme) for path in dict.fromkeys(map(Path.resolve, paths))]
        first, self.frame = self.files[0].path, self.files[0].source.frame
        for file in self.files:
            if not file.names:
                raise UserError(f"{file.path} is not labelled or classified; run `ou3d segment` on it first")
            if file.source.frame != self.frame:
                raise UserError(f"{file.path} and {first} differ in CRS or unit; export them apart, or give a --crs")
        self.largest = max(self.files, key=lambda file: file.source.count).path
        self.names = tuple(dict.fromkeys(name for file in self.files for name in file.names))
        self.colours = class_colours(self.names, read_scheme(exporting.scheme) if exporting.scheme else None)
        every = list(range(1, len(self.names) + 1))
        self.wanted = every if exporting.only is None else sorted(set(labels_named(exporting.only, self.names)))

    def are(self, *kinds: str) -> np.ndarray:
        """Bool [1 + classes]: the labels that stand for any of these ASPRS classes."""
        return np.array([False, *(each is not None and each.name in kinds for each in map(asprs_class, self.names))])

    def renumbered(self, labels: Labels) -> Labels:
        """In the site's numbering, with 0 for what scores too low."""
        number = np.array([0, *(self.names.index(name) + 1 for name in labels.names)], np.uint16)
        label = number[labels.label] * (labels.score >= self.exporting.min_score)
        return replace(labels, label=label, names=self.names)

    def only(self, label: np.ndarray) -> np.ndarray:
        return label * np.isin(label, self.wanted)

    def chunks(self, objects_of: ObjectFinder | None = None) -> Iterator[tuple[int, Cloud, Labels]]:
        """Each with its file's number. `objects_of` is asked for the objects of a file that has none."""
        for number, file in enumerate(self.files):
            found, start = None, 0
            for cloud, labels in labelled_chunks(file, self.reading):
                if objects_of and labels.object is None:
                    if found is None:
                        label = np.concatenate([each.undoubted for _, each in file.chunks()])
                        found = objects_of(file.path, self.reading, label, file.names, self.exporting.scene)
                    labels.object = found[start : start + len(cloud.xyz)]
                start += len(cloud.xyz)
                yield number, cloud, self.renumbered(labels)
