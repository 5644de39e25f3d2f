"""The classes that a file's points have now: ou3d's labels, with any later edits, or someone else's classification."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import roles
from ou3d.files.clouds.model import CHUNK, CODE, ClassCodes, Labels, as_code
from ou3d.files.clouds.reading import classification_chunks, label_chunks, say_once
from ou3d.files.clouds.sources import open_source
from ou3d.settings import Reading

UNCLASSIFIED = {-1, 0, 1}  # blank, and LAS's two ways of saying so
MOST_CODES = 256  # a field with more holds something else, such as objects


class Classes:
    """`known` gives names to the codes of a cloud that ou3d did not label; without it, such a cloud has no classes.

    Any other code that is met becomes a class called like "code 26".
    """

    def __init__(
        self, path: Path, reading: Reading = Reading(), known: Mapping[str, tuple[int, ...]] | None = None
    ) -> None:
        self.path, self.reading = path, reading
        self.source = source = open_source(path, reading if known else Reading())
        self.names, self.codes, self.edits = source.names, source.class_codes, 0
        self.foreign = not source.names and known is not None
        self._role = roles(source.fields)
        if not (len(self.codes) == len(self.names) and {CODE, "classification"} <= self._role.keys()):
            self.codes = ()
        if self.foreign:
            self._name_codes(known or {})
        elif self.codes:
            self._find_edits()

    def chunks(self, size: int = CHUNK) -> Iterator[tuple[np.ndarray, Labels]]:
        """Coordinates and labels, with the classification as their `codes` if that says what they are."""
        if self.foreign:
            for xyz, codes in classification_chunks(self.path, self.reading, size):
                label = label_of_codes(codes, self.codes)
                yield xyz, Labels(label, (label > 0).astype(np.float32), self.names, codes)
        elif self.codes:
            for (xyz, labels), (codes, edited) in zip(label_chunks(self.path, size), self._edited(size), strict=True):
                labels = following(labels, codes, edited, self.codes)
                yield xyz, replace(labels, names=self.names, codes=codes, object=None if self.edits else labels.object)
        else:
            yield from label_chunks(self.path, size)

    def _name_codes(self, known: Mapping[str, tuple[int, ...]]) -> None:
        present: set[int] = set()
        with suppress(UserError):  # it has no classes, or not as numbers
            for _, codes in classification_chunks(self.path, self.reading):
                present.update(np.unique(codes)[: MOST_CODES + 1].tolist())
        if present - UNCLASSIFIED and len(present) <= MOST_CODES:
            used = {name: codes for name, codes in known.items() if present.intersection(codes)}
            self.names, self.codes = tuple(used), tuple(used.values())
            self._add_classes(present)
            say_once(f"{self.path} has no labels from ou3d, so its classification is used (see --scheme)", logging.INFO)

    def _find_edits(self) -> None:
        given: set[int] = set()
        for codes, edited in self._edited(CHUNK):
            self.edits += int(edited.sum())
            given.update(np.unique(codes[edited])[:MOST_CODES].tolist())
        self._add_classes(given)
        if self.edits:
            points = f"{self.edits:,} point{'s' * (self.edits > 1)}"
            say_once(f"{self.path}: using the edits to the classification of {points}", logging.INFO)

    def _add_classes(self, met: set[int]) -> None:
        new = sorted(code for code in met.difference(*self.codes) if code > 0)
        self.names += tuple(f"code {code}" for code in new)
        self.codes += tuple((code,) for code in new)

    def _edited(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The classification, and where it is no longer what ou3d wrote."""
        for table in self.source.tables(size):
            now, before = (table[self._role[name]] for name in ("classification", CODE))
            yield np.nan_to_num(now).astype(np.int32), as_code(now) != before


def label_of_codes(codes: np.ndarray, class_codes: ClassCodes) -> np.ndarray:
    """The first class that each code stands for, or 0."""
    label = np.zeros(len(codes), np.uint16)
    for number, own in reversed(list(enumerate(class_codes, 1))):
        label[np.isin(codes, own)] = number
    return label


def following(labels: Labels, codes: np.ndarray, where: np.ndarray, class_codes: ClassCodes) -> Labels:
    """Labels that agree with `codes` at the points `where`, which a person has vouched for.

    A point keeps its class if that has its code, since several classes may share one.
    """
    label, score, rows = np.array(labels.label), np.array(labels.score), np.flatnonzero(where)
    given, old = codes[rows], label[rows]
    new = label_of_codes(given, class_codes)
    for number, own in enumerate(class_codes, 1):
        new[(old == number) & np.isin(given, own)] = number
    label[rows], score[rows] = new, new > 0
    return replace(labels, label=label, score=score)
