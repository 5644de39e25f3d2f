"""How a text file of points is laid out: its delimiter, its decimal mark, its header and where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import XYZ, roles

COMMENT = re.compile(r'[ "]*(//|#(?!N/A|[A-Z/0]+[!?]))')  # but #N/A and #VALUE! are spreadsheet cells
BLANKS = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL")
FILLER = ' \t\r\n,;|"\x1a'  # all that a spreadsheet's empty row holds
LINES_EXAMINED = 200


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # a space stands for any white space
    decimal: str = "."

    def cells(self, line: str) -> list[str]:
        """A line's cells, without the empty ones at its end."""
        line = " ".join(line.split()) if self.delimiter == " " else line
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def is_number(self, cell: str) -> bool:
        try:
            float(cell.translate(str.maketrans(f"{self.decimal}.", f".{self.decimal}")))
        except ValueError:
            return False
        return True

    def numbers_in(self, line: str) -> int:
        return sum(map(self.is_number, self.cells(line)))


DIALECTS = [Dialect(delimiter, decimal) for delimiter in "\t;,| " for decimal in ".,"]


@dataclass
class Layout:
    dialect: Dialect
    header: list[str] | None
    width: int
    first_row: int  # a line number, from 1

    @classmethod
    def read(cls, path: Path) -> Layout:
        lines = dict(islice(numbered_lines(path), LINES_EXAMINED))
        if any("\0" in line for line in lines.values()):
            raise UserError(f"{path} is not UTF-8 text; save it as UTF-8, or give it the extension of its format")
        rows = {number: line for number, line in lines.items() if not is_comment(line)}
        dialect = max(DIALECTS, key=lambda one: sum(n for line in rows.values() if (n := one.numbers_in(line)) >= 3))
        points = {number: dialect.cells(line) for number, line in rows.items() if dialect.numbers_in(line) >= 3}
        if not points:
            raise UserError(
                f"{path} has no rows of three or more plain numbers; "
                "give one point per line, without thousands separators or units"
            )
        width = Counter(map(len, points.values())).most_common(1)[0][0]
        first_point = next(number for number, cells in points.items() if len(cells) == width)

        above = {number: _header_cells(line, dialect) for number, line in lines.items() if number < first_point}
        named = [number for number, cells in above.items() if roles(cells).keys() >= set(XYZ)]
        worded = [number for number in above if number in rows and not dialect.numbers_in(rows[number])]
        header_at = max(named or [number for number in worded[-1:] if len(above[number]) == width], default=0)

        # Titles are passed over, but never a line that may be a damaged point.
        def like_a_point(line: str) -> bool:
            cells, numbers = dialect.cells(line), dialect.numbers_in(line)
            return numbers >= 2 and (header_at > 0 or len(cells) == width or dialect.is_number(cells[0]))

        first_row = next(n for n, line in rows.items() if n == first_point or (n > header_at and like_a_point(line)))
        return cls(dialect, above.get(header_at), max(width, len(above.get(header_at, ()))), first_row)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold anything."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip(FILLER))


def is_comment(line: str) -> bool:
    return bool(COMMENT.match(line))


def _header_cells(line: str, dialect: Dialect) -> list[str]:
    line = line.lstrip("#/ ")  # CloudCompare and NumPy write their headers as comments
    if dialect.delimiter == " ":
        line = re.sub(r"\s+(?=[(\[])", "", line).replace(",", " ")  # "X (m)" is one name
    return dialect.cells(line)
