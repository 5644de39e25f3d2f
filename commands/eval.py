import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ou3d.core.progress import track
from ou3d.settings import Reading

from .jobs import input_paths
from .options import Json, inputs


def run(
    labelled: Annotated[list[str], inputs("Labelled clouds, or folders of them", "LABELLED")],
    truth: Annotated[Path, typer.Option(help="The cloud with the true classes, or a folder of them matched by name.")],
    reading: Reading,
    scheme: Annotated[str, typer.Option(help="The truth's classes: a TOML file or a built-in scheme.")] = "asprs",
    pairs: Annotated[str | None, typer.Option("--map", help='Predicted=true classes, as in "lawn=ground".')] = None,
    as_json: Json = False,
) -> None:
    """Score labelled clouds against ground truth: mIoU, mAcc, OA and a confusion matrix.

    Predicted classes are matched to true ones by name or by the scheme's synonyms. Unmatched classes and label 0 count
    as wrong. One matrix is summed over all files, and classes absent from the truth are left out of the means.

    \b
    Example:
      ou3d eval labelled.laz --truth tile.laz --scheme asprs --json
    """
    from ou3d.evaluation.tally import Tally, pair_with_truth, parse_map
    from ou3d.files.clouds import OUTPUT_SUFFIXES
    from ou3d.language.scheme import read_scheme

    tally, overrides = Tally(read_scheme(scheme)), parse_map(pairs)
    files = pair_with_truth(input_paths(labelled, OUTPUT_SUFFIXES), truth)
    for predicted, true in track(files, "files", len(files)):
        tally.add_files(predicted, true, reading)
    report = tally.report(tally.by_name(overrides))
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
    if report["unmatched"]:
        lines.append(f"Counted as wrong, since they match no true class (see --map): {', '.join(report['unmatched'])}")
    return "\n".join(lines)
