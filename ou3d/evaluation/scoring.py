"""From labelled clouds and their truth to a report that names how it was scored."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.evaluation.matching import Match, Tally, by_name, default_protocol, hungarian, majority, parse_map
from ou3d.evaluation.pairs import Pair, pair_chunks, splitter
from ou3d.files.clouds.sources import open_source
from ou3d.language.scheme import Scheme
from ou3d.settings import Reading
from ou3d.settings.delivery import Halves, Matching, Protocol

FITTED = {"hungarian": hungarian, "majority": majority}


def score(
    pairs: Sequence[Pair], scheme: Scheme, matching: Matching, reading: Reading, fit: Sequence[Pair] = ()
) -> dict[str, Any]:
    """The match is fitted on `fit` if there is any, else on the other half or on the scored points themselves."""
    overrides, protocol = parse_map(matching.pairs), _protocol(pairs, matching, fit)
    scored = count(pairs, scheme, reading, matching.halves)
    if protocol == "name":
        return report([(scored[0], by_name(scored[0], overrides))], protocol)
    fitted = count(fit, scheme, reading) if fit else scored[::-1]
    where = "other clouds" if fit else f"the other half ({matching.halves})" if matching.halves else "the scored points"
    return report(list(zip(scored, map(FITTED[protocol], fitted), strict=True)), protocol, where)


def count(pairs: Sequence[Pair], scheme: Scheme, reading: Reading, halves: Halves | None = None) -> list[Tally]:
    """One tally, or one for each half."""
    tallies = [Tally(scheme) for _ in range(2 if halves else 1)]
    for pair in track(pairs, "files", len(pairs)):
        half_of = splitter(pair.labelled, halves) if halves else None
        for xyz, labels, codes in pair_chunks(pair, reading):
            half = half_of(xyz) if half_of else np.zeros(len(xyz), int)
            for number, tally in enumerate(tallies):
                tally.add(labels.label[half == number], labels.names, codes[half == number])
    return tallies


def report(folds: list[tuple[Tally, Match]], protocol: Protocol, fitted_on: str | None = None) -> dict[str, Any]:
    """One confusion matrix, summed over tallies that each have their own match."""
    (first, _), classes = folds[0], folds[0][0].scheme.names
    confusion = np.sum([tally.confusion(match) for tally, match in folds], axis=0)
    if not confusion.any():
        raise UserError("no point of the truth has one of the scheme's codes; give the --scheme that it follows")
    unscored = sum((tally.unscored for tally, _ in folds), Counter[int]())
    return metrics(confusion, classes) | {
        "scored": float(100 * confusion.sum() / (confusion.sum() + unscored.total())),
        "unscored": {str(code): points for code, points in unscored.most_common()},
        "coverage": float(100 * (1 - sum(tally.counts[None].sum() for tally, _ in folds) / confusion.sum())),
        "protocol": protocol,
        "fitted_on": fitted_on,
        "predicted_classes": len(first.names),
        "matches": [{name: classes[row] for name, row in match.items()} for _, match in folds],
        "unmatched": [name for name in first.names if any(name not in match for _, match in folds)],
    }


def _protocol(pairs: Sequence[Pair], matching: Matching, fit: Sequence[Pair]) -> Protocol:
    names = list(open_source(pairs[0].labelled).names)
    protocol = matching.match or ("name" if matching.pairs else default_protocol(names))
    if protocol == "name" and (fit or matching.halves):
        raise UserError("a match by name is not fitted; add --match hungarian or majority, or drop --fit and --halves")
    if protocol != "name" and matching.pairs:
        raise UserError(f"--match {protocol} finds its own pairs; leave out --map")
    if fit and matching.halves:
        raise UserError("--fit and --halves are two ways to hold points out; give one")
    if both := {pair.labelled.resolve() for pair in pairs} & {pair.labelled.resolve() for pair in fit}:
        raise UserError(f"{min(both)} is both scored and given to --fit; keep the two sets apart, or use --halves")
    return protocol


def metrics(confusion: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """OpenUrban3D's eqs. 19-21, in percent, from a tally's `confusion`."""
    right, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    present = np.flatnonzero(true)
    iou, accuracy = 100 * right[present] / (true + said - right)[present], 100 * right[present] / true[present]
    return {
        "miou": float(iou.mean()),
        "macc": float(accuracy.mean()),
        "oa": float(100 * right.sum() / true.sum()),
        "classes": {
            names[row]: {"iou": float(iou[i]), "accuracy": float(accuracy[i]), "points": true[row].item()}
            for i, row in enumerate(present.tolist())
        },
        "confusion": {"rows": list(names), "columns": [*names, "none"], "counts": confusion.tolist()},
    }
