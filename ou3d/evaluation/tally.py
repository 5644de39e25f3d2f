"""Counting, over any number of files, how often each predicted name falls on each true class."""

from collections import defaultdict

import numpy as np

from ou3d.core.errors import UserError
from ou3d.language.scheme import Scheme

Match = dict[str, int]  # the row of the true class that each predicted name stands for


class Tally:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        if not any(each.codes for each in scheme.classes):
            raise UserError("the scheme has no codes to find in the truth; give each class a code")
        self.counts: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(len(scheme.classes), np.int64))
        # The last entry takes all codes out of range.
        self._row_of_code = np.full(max(code for each in scheme.classes for code in each.codes) + 2, -1)
        for row, each in reversed(list(enumerate(scheme.classes))):
            self._row_of_code[list(each.codes)] = row

    @property
    def names(self) -> list[str]:
        return [name for name in self.counts if name is not None]

    def add(
        self, label: np.ndarray, names: tuple[str, ...], codes: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        """Points whose code is in no class are not scored."""
        rows = self._row_of_code[np.clip(codes.astype(np.int64), -1, len(self._row_of_code) - 1)]
        scored, classes = rows >= 0, len(self.scheme.classes)
        cells = label[scored].astype(np.int64) * classes + rows[scored]
        table = np.bincount(cells, None if weights is None else weights[scored], (len(names) + 1) * classes)
        for name, counts in zip((None, *names), table.reshape(-1, classes), strict=True):
            self.counts[name] = self.counts[name] + counts

    def confusion(self, match: Match) -> np.ndarray:
        """[C, C + 1]: rows are true classes, and the last column is for predictions that match none."""
        columns = [np.zeros(len(self.scheme.classes), np.int64)] * (len(self.scheme.classes) + 1)
        for name, counts in self.counts.items():
            column = match.get(name or "", -1)
            columns[column] = columns[column] + counts
        return np.stack(columns, axis=1)
