import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ou3d.settings import Reading
from ou3d.settings.delivery import Matching

from .jobs import input_paths, inputs
from .options import Json

PROTOCOLS = {
    "name": "Protocol: classes matched by name",
    "hungarian": "Protocol: hungarian (one-to-one) on {predicted_classes} predicted classes, fitted on {fitted_on}",
    "majority": "Protocol: majority (many-to-one, which flatters) on {predicted_classes} predicted classes, fitted on "
    "{fitted_on}",
}


def run(
    labelled: Annotated[list[str], inputs("Labelled clouds, or folders of them", "LABELLED")],
    truth: Annotated[Path, typer.Option(help="The cloud with the true classes, or a folder of them matched by name.")],
    reading: Reading,
    matching: Matching,
    scheme: Annotated[str, typer.Option(help="The truth's classes: a TOML file or a built-in scheme.")] = "asprs",
    fit: Annotated[
        list[str] | None,
        typer.Option(help="Fit the match on this other labelled cloud, or folder of them; may be repeated."),
    ] = None,
    fit_truth: Annotated[Path | None, typer.Option(help="The truth for --fit, if it is not in --truth.")] = None,
    as_json: Json = False,
) -> None:
    """Score labelled clouds against ground truth: mIoU, mAcc, OA and a confusion matrix.

    Predicted classes are matched to true ones by name or by the scheme's synonyms; discovered ones, by --match.
    Unmatched classes and label 0 count as wrong. One matrix is summed over all files, and classes absent from the truth
    are left out of the means. Points whose true code is in no class are counted, but not scored. Edits to
    the classification since --set-classification are used.

    \b
    Examples:
      ou3d eval labelled.laz --truth tile.laz --scheme asprs --json
      ou3d eval clusters/val --truth tiles --match majority --fit clusters/train
    """
    from ou3d.evaluation.pairs import pair_with_truth
    from ou3d.evaluation.scoring import score
    from ou3d.files.clouds import OUTPUT_SUFFIXES
    from ou3d.language.scheme import read_scheme

    pairs = pair_with_truth(input_paths(labelled, OUTPUT_SUFFIXES), truth)
    fitting = pair_with_truth(input_paths(fit, OUTPUT_SUFFIXES), fit_truth or truth) if fit else []
    report = score(pairs, read_scheme(scheme), matching, reading, fitting)
    print(json.dumps(report) if as_json else _table(report))


def _table(report: dict[str, Any]) -> str:
    confusion = report["confusion"]
    rows = [["true class", "IoU", "accuracy", *(f"as {name}" for name in confusion["columns"])]]
    for name, counts in zip(confusion["rows"], confusion["counts"], strict=True):
        if scores := report["classes"].get(name):
            rows.append([name, f"{scores['iou']:.1f}", f"{scores['accuracy']:.1f}", *(f"{n:,}" for n in counts)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        row[0].ljust(widths[0]) + "".join(c.rjust(w + 2) for c, w in zip(row[1:], widths[1:], strict=True))
        for row in rows
    ]
    lines += ["", "mIoU {miou:.1f}   mAcc {macc:.1f}   OA {oa:.1f}   labelled {coverage:.1f} %".format(**report)]
    if unscored := report["unscored"]:
        lines[-1] += " of the scored points"
        codes = [f"{code} ({points:,})" for code, points in unscored.items()]
        lines.append(
            f"Not scored: {sum(unscored.values()):,} points ({100 - report['scored']:.1f} %), "
            f"whose true codes are in no class of the scheme: {_listed(codes)}"
        )
    lines.append(PROTOCOLS[report["protocol"]].format(**report))
    if unmatched := report["unmatched"]:
        hint = " (see --map)" if report["protocol"] == "name" else ""
        lines.append(f"Counted as wrong, since they match no true class{hint}: {_listed(unmatched)}")
    return "\n".join(lines)


def _listed(items: list[str]) -> str:
    return ", ".join(items[:12]) + (f" and {len(items) - 12} more" if items[12:] else "")
