"""Name the columns of a table that does not name them itself."""

import re
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import RGB, XYZ, roles

NORMAL = ("nx", "ny", "nz")
PTS = [*XYZ, "intensity", *RGB]
EXAMPLE = "such as --columns x,y,z,intensity,red,green,blue (_ for any other)"


def given_columns(path: Path, columns: str, width: int) -> list[str]:
    """The names in `--columns`. Columns that it passes over are kept, under their numbers."""
    names = re.split(r"\s*[,;]\s*|\s+", columns.strip())
    if len(names) > width:
        raise UserError(f"--columns names {len(names)} columns, but {path} has {width}; name each column once")
    if not roles(names).keys() >= set(XYZ):
        raise UserError(f"--columns lacks x, y or z; name the columns in order, {EXAMPLE}")
    return distinct(["" if name in ("_", "-") else name for name in names], width)


def guessed_columns(path: Path, values: np.ndarray) -> list[str]:
    """Names for a sample of rows [N, width], where only one reading of them is likely."""
    width = values.shape[1]
    if path.suffix.lower() == ".pts" and width == len(PTS):
        return PTS
    if width > 3 and _counts_rows(values[:, 0]):
        raise UserError(f"the first column of {path} may be x or a point number; name the columns, {EXAMPLE}")
    names = [*XYZ] + [""] * (width - 3)
    for triple, resembles in (NORMAL, _like_normals), (RGB, _like_colour):
        free = [start for start in range(3, width - 2) if not any(names[start : start + 3])]
        starts = [start for start in free if resembles(values[:, start : start + 3])]
        if triple is RGB and len(starts) > 1:
            raise UserError(
                f"colour could start in column {' or '.join(str(start + 1) for start in starts)} of {path}; "
                f"name the columns, {EXAMPLE}"
            )
        if starts:
            names[starts[0] : starts[0] + 3] = triple
    if width > 3 and not names[3] and np.isfinite(values[:, 3]).any():
        names[3] = "intensity"
    return distinct(names, width)


def distinct(names: list[str], width: int) -> list[str]:
    """One name for each column: a blank or repeated one gains the column's number."""
    result: list[str] = []
    for number, name in enumerate(names + [""] * (width - len(names)), 1):
        result.append(name if name and name not in result else f"{name or 'column'}_{number}")
    return result


def _counts_rows(column: np.ndarray) -> bool:
    return len(column) > 2 and bool((column == np.rint(column)).all() and (np.diff(column) > 0).all())


def _like_normals(values: np.ndarray) -> bool:
    lengths = np.linalg.norm(values, axis=1)
    unit = np.abs(lengths - 1) < 0.02
    return bool(unit.any() and (unit | ~(lengths > 0)).all())


def _like_colour(values: np.ndarray) -> bool:
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values) or values.min() < 0:
        return False
    peaks = values.max(axis=0)
    if peaks.min() <= 255 < peaks.max():
        return False  # 8-bit channels beside a 16-bit intensity
    return bool(peaks.max() <= 1 or (peaks.max() <= 65535 and (values == np.rint(values)).all()))
