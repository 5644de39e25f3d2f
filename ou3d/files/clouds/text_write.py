"""Write text: a header, one point per line, and the class names in comments at the end.

The comments come last because PDAL, spreadsheets and GIS programs all take the first line for the header.
"""

import csv
import re
from pathlib import Path

import numpy as np

from ou3d.files.clouds.model import TEXT_CHUNK, Source
from ou3d.files.clouds.notes import class_notes, frame_notes
from ou3d.files.clouds.text_layout import Dialect, Layout

DELIMITERS = {".csv": ",", ".tsv": "\t"}


def write(source: Source, target: Path) -> list[str]:
    """Returns the fields that could not be kept: none."""
    _write(source, target, Dialect(DELIMITERS.get(target.suffix.lower(), " ")))
    return []


def rewrite(original: Path, source: Source, target: Path) -> None:
    """Write with the delimiter and decimal mark of `original`."""
    _write(source, target, Layout.read(original).dialect)


def _write(source: Source, target: Path, dialect: Dialect) -> None:
    header = [re.sub(r"\s", "_", name) if dialect.delimiter == " " else name for name in source.fields]
    with target.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, delimiter=dialect.delimiter, lineterminator="\n")
        writer.writerow(header)
        for table in source.tables(TEXT_CHUNK):
            writer.writerows(zip(*(_cells(table[name], dialect) for name in source.fields), strict=True))
        file.writelines(f"# {note}\n" for note in frame_notes(source.frame) + class_notes(source))


def _cells(column: np.ndarray, dialect: Dialect) -> list:
    """Most columns repeat a few values, so each is spelt once."""
    if column.dtype.kind not in "iuf":
        return column.tolist()
    values, which = np.unique(column, return_inverse=True)
    # Both give the fewest digits that read back as the same number; Python is faster, but has only doubles.
    cells = map(repr, values.tolist()) if column.itemsize == 8 else values.astype(str).tolist()
    return np.array([cell.replace(".", dialect.decimal) for cell in cells], object)[which].tolist()
