"""How often each predicted class falls on each true one, and so which it stands for."""

import re
from collections import Counter, defaultdict

import numpy as np

from ou3d.core.errors import UserError
from ou3d.language.scheme import Scheme, plain_name
from ou3d.settings.delivery import Protocol

Match = dict[str, int]  # the row of the true class that each predicted name stands for
NUMBERED = re.compile(r"(?:cluster|prototype|class)? ?\d+(?:: (?P<guess>.*))?")  # as in "cluster 7: road"


class Tally:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        if not any(each.codes for each in scheme.classes):
            raise UserError("the scheme has no codes to find in the truth; give each class a code")
        self.counts: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(len(scheme.classes), np.int64))
        self.unscored: Counter[int] = Counter()  # points, by their true code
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
        left_out, points = np.unique(codes[~scored], return_counts=True)
        self.unscored.update(dict(zip(left_out.tolist(), points.tolist(), strict=True)))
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


def default_protocol(names: list[str]) -> Protocol:
    """Discovered classes are numbered. A word after the number is only a guess, so it counts only if asked for."""
    return "hungarian" if names and all(NUMBERED.fullmatch(plain_name(name)) for name in names) else "name"


def by_name(tally: Tally, overrides: dict[str, str]) -> Match:
    """A class's own name beats another's synonym."""
    classes = list(enumerate(tally.scheme.classes))
    known = {plain_name(word): row for row, each in classes for word in (*each.prompts, *each.synonyms)}
    own = {plain_name(each.name): row for row, each in classes}
    for name, target in overrides.items():
        if plain_name(name) not in map(plain_name, tally.names) or plain_name(target) not in own:
            raise UserError(
                f"--map {name}={target} must pair a predicted class with one of {', '.join(tally.scheme.names)}"
            )
    known |= own | {plain_name(name): own[plain_name(target)] for name, target in overrides.items()}
    words = {name: plain_name(name) if plain_name(name) in known else _guess(name) for name in tally.names}
    return {name: known[word] for name, word in words.items() if word in known}


def hungarian(tally: Tally) -> Match:
    """The one-to-one match that gets the most points right. Predicted classes that are left over count as wrong."""
    from scipy.optimize import linear_sum_assignment

    names, overlaps = _overlaps(tally)
    present = np.flatnonzero(overlaps.any(axis=0))
    predicted, true = linear_sum_assignment(overlaps[:, present], maximize=True)
    return {names[i]: int(row) for i, row in zip(predicted, present[true], strict=True)}


def majority(tally: Tally) -> Match:
    """Many-to-one. With enough predicted classes any labelling scores well on the points that it is fitted to."""
    names, overlaps = _overlaps(tally)
    return {name: int(counts.argmax()) for name, counts in zip(names, overlaps, strict=True) if counts.any()}


def parse_map(text: str | None) -> dict[str, str]:
    pairs = [pair.split("=") for pair in (text or "").split(",") if pair.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise UserError(f'--map {text!r} is not a list of pairs; write it as "tree=vegetation,lawn=ground"')
    return {name.strip(): target.strip() for name, target in pairs}


def _guess(name: str) -> str:
    numbered = NUMBERED.fullmatch(plain_name(name))
    return (numbered and numbered["guess"]) or ""


def _overlaps(tally: Tally) -> tuple[list[str], np.ndarray]:
    overlaps = np.array([tally.counts[name] for name in tally.names])
    if not overlaps.any():
        raise UserError("no labelled point to fit the match on has one of the scheme's codes; check --scheme")
    return tally.names, overlaps
