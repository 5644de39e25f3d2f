"""Labelled files taken as one site."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Cloud, Labels
from ou3d.files.clouds.sources import open_source
from ou3d.language.scheme import read_scheme
from ou3d.pictures.clouds import labels_named
from ou3d.pictures.palette import class_colours
from ou3d.pictures.sample import labelled_chunks
from ou3d.settings import Reading
from ou3d.settings.delivery import Exporting


class Inputs:
    """Classes of the same name are one class, numbered in the order that they are first met."""

    def __init__(self, paths: Sequence[Path], exporting: Exporting, reading: Reading) -> None:
        self.exporting, self.reading = exporting, reading
        self.sources = {path.resolve(): open_source(path, reading) for path in paths}
        first, self.frame = paths[0].resolve(), self.sources[paths[0].resolve()].frame
        for path, source in self.sources.items():
            if not source.names:
                raise UserError(f"{path} is not labelled; give a cloud written by `ou3d segment` or `query`")
            if source.frame != self.frame:
                raise UserError(f"{path} and {first} differ in CRS or unit; export them apart, or give both a --crs")
        self.largest = max(self.sources, key=lambda path: self.sources[path].count)
        self.names = tuple(dict.fromkeys(name for source in self.sources.values() for name in source.names))
        self.colours = class_colours(self.names, read_scheme(exporting.scheme) if exporting.scheme else None)
        every = list(range(1, len(self.names) + 1))
        self.wanted = every if exporting.only is None else sorted(set(labels_named(exporting.only, self.names)))

    def relabelled(self, labels: Labels) -> Labels:
        """In the site's numbering, with 0 for what is not wanted or scores too low."""
        number = np.array([0, *(self.names.index(name) + 1 for name in labels.names)], np.uint16)
        label = (number * np.isin(number, self.wanted))[labels.label] * (labels.score >= self.exporting.min_score)
        return replace(labels, label=label, names=self.names)

    def chunks(self) -> Iterator[tuple[Cloud, Labels]]:
        for path in self.sources:
            for cloud, labels in labelled_chunks(path, self.reading):
                yield cloud, self.relabelled(labels)
