"""What the readers and writers hand to each other, and to the rest of ou3d."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.units import Frame
from ou3d.settings import Reading

if TYPE_CHECKING:
    from pyproj import CRS

LABEL, SCORE, OBJECT, HEIGHT, CODE = "ou3d_label", "ou3d_score", "ou3d_object", "ou3d_height", "ou3d_code"
ADDED = {  # the fields that labelling may add, and always takes out: their types and descriptions
    LABEL: ("u2", "Class, 0 = none"),
    SCORE: ("f4", "Confidence, 0-1"),
    OBJECT: ("u4", "Object, 0 = none"),
    HEIGHT: ("f4", "Metres above the ground"),
    CODE: ("u1", "Classification before any edits"),
}
LAS_FORMATS = ("LAS", "LAZ", "COPC")
DOUBTED = 0.125  # a point that scores no higher has the best of bad labels, and is part of no object
CHUNK = 1_000_000  # points in memory at a time while streaming
TEXT_CHUNK = 50_000  # rows take far more memory as strings than as numbers

Table = dict[str, np.ndarray]  # one [N] column per field, under the file's own names
ClassCodes = tuple[tuple[int, ...], ...]  # for each class, the classification codes that stand for it, its own first


@dataclass
class Cloud:
    """Every point of a file, in its order, units and axes."""

    xyz: np.ndarray  # float64 [N, 3], NaN kept
    rgb: np.ndarray | None  # uint8 [N, 3]
    intensity: np.ndarray | None  # float32 [N]
    return_number: np.ndarray | None  # uint8 [N]
    number_of_returns: np.ndarray | None  # uint8 [N]
    usable: np.ndarray  # bool [N]: with real coordinates, and neither withheld nor noise
    crs: CRS | None = None
    unit: str | None = None
    vertical_unit: str | None = None
    up: str = "z"
    left_out: dict[str, np.ndarray] = field(default_factory=dict)  # rows, by the reasons in unusable.py


@dataclass
class Labels:
    """A class for every point of a file. The arrays may be memory maps."""

    label: np.ndarray  # uint16 [N]: 0 = none, i = names[i - 1]
    score: np.ndarray  # float32 [N]
    names: tuple[str, ...]
    codes: np.ndarray | None = None  # uint8 [N]: new values for `classification`
    recode: np.ndarray | None = None  # bool [N]: where the codes apply; None means everywhere
    recipe: str = ""  # a digest of the inputs and options
    marks: tuple[int, ...] = ()  # codes that stay in LAS point formats 0-5, where they stand in for flags
    object: np.ndarray | None = None  # uint32 [N]: 0 = none
    height: np.ndarray | None = None  # float32 [N]: metres above the ground
    class_codes: ClassCodes = ()  # with these, later edits to `classification` can be told and understood

    def __getitem__(self, rows: slice | np.ndarray) -> Labels:
        arrays: dict = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    @property
    def undoubted(self) -> np.ndarray:
        return self.label * (self.score > DOUBTED)

    def fields(self, classification: np.ndarray | None = None) -> Table:
        """What is added to the points, given their `classification` as it is written."""
        columns = {LABEL: self.label, SCORE: self.score, OBJECT: self.object, HEIGHT: self.height}
        if self.class_codes:
            columns[CODE] = as_code(np.zeros(len(self.label)) if classification is None else classification)
        return {name: np.asarray(values, ADDED[name][0]) for name, values in columns.items() if values is not None}

    def recoded(self, classification: np.ndarray, highest: int = 255, legacy: bool = False) -> np.ndarray:
        """`classification` with the new codes applied. `legacy` says that it is from LAS point formats 0-5."""
        if self.codes is None:
            return classification
        where = np.ones(len(self.codes), bool) if self.recode is None else self.recode
        if legacy:
            where = where & ~np.isin(classification, self.marks)
        check_code(int(self.codes[where].max(initial=0)), highest)
        return np.where(where, self.codes, classification).astype(classification.dtype)


def as_code(classification: np.ndarray) -> np.ndarray:
    """The low byte of a field of any type, which is enough to tell that it has changed."""
    return np.nan_to_num(classification).astype(np.int64).astype(np.uint8)


def check_code(code: int, highest: int) -> None:
    if not 0 <= code <= highest:
        raise UserError(
            f"class code {code} does not fit this file's classification field (0-{highest}); "
            "change the scheme's code, or use a format with room for it (LAS 1.4 point formats 6-10 hold 0-255)"
        )


@dataclass
class Source:
    """An opened file of any format."""

    format: str
    count: int
    fields: tuple[str, ...]
    tables: Callable[[int], Iterator[Table]]  # the points, about so many at a time
    frame: Frame = Frame()
    names: tuple[str, ...] = ()  # the classes of a labelled file
    corners: np.ndarray | None = None  # [2, 3] bounds of the mesh, if the points are samples of one
    recipe: str = ""
    caveats: tuple[str, ...] = ()  # what is amiss in a file that can still be read
    class_codes: ClassCodes = ()  # of a file whose classification ou3d set

    @classmethod
    def of(cls, format: str, table: Table, frame: Frame | None = None, names: tuple[str, ...] = ()) -> Source:
        """A source that is already in memory."""
        count = len(next(iter(table.values())))

        def tables(size: int) -> Iterator[Table]:
            for start in range(0, count, size):
                yield {name: column[start : start + size] for name, column in table.items()}

        return cls(format, count, tuple(table), tables, frame or Frame(), names)


Reader = Callable[[Path, Reading], Source]
