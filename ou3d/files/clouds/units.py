"""Units of length, and the frame that a file's coordinates are stated in."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ou3d.core.errors import UserError

if TYPE_CHECKING:
    from pyproj import CRS

METRES_PER = {"metre": 1.0, "foot": 0.3048, "US survey foot": 1200 / 3937, "centimetre": 0.01, "millimetre": 0.001}
SPELLINGS = {
    "metre": r"m|met(re|er)s?",
    "foot": r"(international|intl)?(ft|foot|feet)",
    "US survey foot": r"(us|survey|ussurvey)(ft|foot|feet)|(ft|foot|feet)us",
    "centimetre": r"cm|centimet(re|er)s?",
    "millimetre": r"mm|millimet(re|er)s?",
}


@dataclass(frozen=True)
class Frame:
    """How to understand coordinates. None stands for undeclared."""

    crs: CRS | None = None
    unit: str | None = None
    vertical_unit: str | None = None
    up: str = "z"

    @classmethod
    def of(cls, crs: CRS | None) -> Frame:
        """The frame that a CRS implies."""
        if crs is None:
            return cls()
        unit = vertical_unit = None
        for axis in crs.axis_info:
            if axis.direction in ("up", "down"):
                vertical_unit = _length_name(axis.unit_conversion_factor, axis.unit_name)
            elif crs.is_geographic:
                unit = "degree" if math.isclose(axis.unit_conversion_factor, math.radians(1)) else axis.unit_name
            else:
                unit = _length_name(axis.unit_conversion_factor, axis.unit_name)
        return cls(crs, unit, vertical_unit)

    def overridden(self, crs: str | None, unit: str | None, up: str | None) -> Frame:
        """This frame after the user has had their say."""
        frame = Frame.of(parse_crs(crs)) if crs else self
        if unit:
            frame = replace(frame, unit=unit_name(unit), vertical_unit=unit_name(unit))
        return replace(frame, up=up or self.up)

    def metres_per(self, unit: str | None) -> float:
        """The length of one of this frame's units. Rare ones, such as Clarke's foot, are defined by the CRS."""
        axes = self.crs.axis_info if self.crs else []
        lengths = {axis.unit_name: axis.unit_conversion_factor for axis in axes} | METRES_PER
        return lengths[unit or "metre"]


def find_unit(spelling: str) -> str | None:
    letters = re.sub("[^a-z]", "", spelling.lower())
    return next((name for name, pattern in SPELLINGS.items() if re.fullmatch(pattern, letters)), None)


def unit_name(spelling: str) -> str:
    if name := find_unit(spelling):
        return name
    raise UserError(f"unknown unit {spelling!r}; give --unit metre, foot, us-foot, centimetre or millimetre")


def find_crs(text: str) -> CRS | None:
    """The CRS that a code, WKT or PROJ string stands for, or None if it stands for none."""
    if not text.strip("\0'\" \r\n"):
        return None
    import pyproj

    try:
        return pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        return None


def parse_crs(text: str) -> CRS:
    if crs := find_crs(text):
        return crs
    raise UserError(f"unknown CRS {text[:60]!r}; give --crs a code such as EPSG:2154, or WKT")


def _length_name(metres: float, fallback: str) -> str:
    return next((name for name, length in METRES_PER.items() if math.isclose(metres, length, rel_tol=5e-7)), fallback)
