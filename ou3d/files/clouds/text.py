"""Read text with one point per line: XYZ, PTS, CSV and CloudCompare's ASCII."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ou3d.core.errors import UserError
from ou3d.core.lengths import find_unit
from ou3d.files.clouds.columns import EXAMPLE, distinct, given_columns, guessed_columns
from ou3d.files.clouds.fields import BRACKETED, RGB, XYZ, roles
from ou3d.files.clouds.model import ADDED, Reading, Source
from ou3d.files.clouds.notes import parse_codes, parse_notes, parse_recipe
from ou3d.files.clouds.text_layout import BLANKS, FILLER, Layout, is_comment, numbered_lines

NUMERIC_ROLES = (*XYZ, *RGB, "intensity", "return_number", "number_of_returns", *ADDED)
ROWS_GUESSED_FROM = 10_000


def read(path: Path, reading: Reading) -> Source:
    layout = Layout.read(path)
    rows, comments, promised = _sort_lines(path, layout)
    columns = _parse(path, layout, rows)
    table = dict(zip(_names(path, layout, reading, columns), columns, strict=True))

    role = roles(table)
    numeric = {list(table).index(role[name]): role[name] for name in NUMERIC_ROLES if name in role}
    worded = [name for name in numeric.values() if table[name].dtype == object]
    if worded or pd.isna(columns[-1]).any():
        _check_rows(path, layout, rows, numeric)
    if worded:
        raise UserError(f"the column {worded[0]!r} of {path} does not hold numbers; name the columns, {EXAMPLE}")
    if promised > len(rows):
        raise UserError(f"{path} promises {promised:,} points but holds {len(rows):,}; copy it again, or fix its count")

    frame, names = parse_notes(comments)
    stated = [BRACKETED.search(role[axis]) for axis in "xz"]
    unit, vertical_unit = (find_unit(match[1]) if match else None for match in stated)
    frame = replace(frame, unit=frame.unit or unit, vertical_unit=frame.vertical_unit or vertical_unit)
    source = Source.of("text", table, frame, names)
    return replace(source, recipe=parse_recipe(comments), class_codes=parse_codes(comments))


def _sort_lines(path: Path, layout: Layout) -> tuple[dict[int, str], list[str], int]:
    """The rows by line number, the comments, and how many points the count lines of a PTS file promise."""
    rows, comments, promised, counted = {}, [], 0, path.suffix.lower() == ".pts"
    for number, line in numbered_lines(path):
        if is_comment(line):
            comments.append(line)
        elif counted and line.strip(FILLER).isdecimal():  # one stands before each scan
            promised += int(line.strip(FILLER))
        elif number >= layout.first_row:
            rows[number] = line
    return rows, comments, promised


def _parse(path: Path, layout: Layout, rows: dict[int, str]) -> list[np.ndarray]:
    dialect = layout.dialect
    surplus = "\r\n " + dialect.delimiter
    text = "\n".join(row.rstrip(surplus) for row in rows.values()).encode(errors="surrogateescape")
    if len(dialect.cells(next(iter(rows.values())))) > layout.width:  # pandas would take the surplus for an index
        _check_rows(path, layout, rows, {})
    try:
        frame = pd.read_csv(
            io.BytesIO(text),
            sep=r"\s+" if dialect.delimiter == " " else dialect.delimiter,
            decimal=dialect.decimal,
            names=range(layout.width),
            skipinitialspace=True,
            na_values=BLANKS,
            keep_default_na=False,
            encoding_errors="surrogateescape",
            low_memory=False,
        )
    except pd.errors.ParserError:
        _check_rows(path, layout, rows, {})
        raise
    return [_narrowed(frame[column]) for column in frame]


def _narrowed(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iu":
        return pd.to_numeric(column, downcast="integer" if column.min() < 0 else "unsigned").to_numpy()
    return column.to_numpy() if column.dtype.kind == "f" else column.fillna("").to_numpy(object)


def _names(path: Path, layout: Layout, reading: Reading, columns: list[np.ndarray]) -> list[str]:
    if reading.columns:
        return given_columns(path, reading.columns, layout.width)
    if layout.header:
        if not roles(layout.header).keys() >= set(XYZ):
            header = ", ".join(layout.header)[:80]
            raise UserError(f"the header of {path} ({header}) does not say which is x, y and z; name them, {EXAMPLE}")
        if len(layout.header) < layout.width:  # as when commas are both the delimiter and the decimal mark
            raise UserError(
                f"the header of {path} names {len(layout.header)} of its {layout.width} columns; name them, {EXAMPLE}"
            )
        return distinct(layout.header, layout.width)
    step = -(-len(columns[0]) // ROWS_GUESSED_FROM)
    sample = [pd.to_numeric(column[::step], errors="coerce") for column in columns]
    return guessed_columns(path, np.stack(sample, axis=1).astype(float))


def _check_rows(path: Path, layout: Layout, rows: dict[int, str], numeric: dict[int, str]) -> None:
    """Go through the rows slowly, to name the first line that is at fault."""
    dialect, remedy = layout.dialect, "correct or remove that line, or name the columns with --columns"
    for number, line in rows.items():
        cells = dialect.cells(line)
        with_blanks = len(cells) if dialect.delimiter == " " else line.count(dialect.delimiter) + 1
        if len(cells) > layout.width or with_blanks <= max(numeric, default=0):
            raise UserError(f"line {number} of {path} has {len(cells)} of {layout.width} columns; {remedy}")
        for index, name in numeric.items():
            if index < len(cells) and cells[index] not in BLANKS and not dialect.is_number(cells[index]):
                fault = f"has {cells[index][:30]!r} for {name}, not a number like 1234{dialect.decimal}5"
                raise UserError(f"line {number} of {path} {fault}; {remedy}")
