"""Units of length, and the frame that a file's coordinates are stated in."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ou3d.core.errors import UserError
from ou3d.core.lengths import unit_name

if TYPE_CHECKING:
    from pyproj import CRS

METRES_PER = {"metre": 1.0, "foot": 0.3048, "US survey foot": 1200 / 3937, "centimetre": 0.01, "millimetre": 0.001}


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
                vertical_unit = length_name(axis.unit_conversion_factor) or axis.unit_name
            elif crs.is_geographic:
                unit = "degree" if math.isclose(axis.unit_conversion_factor, math.radians(1)) else axis.unit_name
            else:
                unit = length_name(axis.unit_conversion_factor) or axis.unit_name
        return cls(crs, unit, vertical_unit)

    def overridden(self, crs: str | None, unit: str | None, up: str | None) -> Frame:
        """This frame after the user has had their say, with a CRS that agrees with its units."""
        frame = Frame.of(parse_crs(crs)) if crs else self
        if unit:
            frame = replace(frame, unit=unit_name(unit), vertical_unit=unit_name(unit))
        if frame.crs:
            names = (frame.unit, frame.vertical_unit)
            units = [(name, METRES_PER[name]) if name and name in METRES_PER else None for name in names]
            frame = replace(frame, crs=in_units(frame.crs, *units))
        return replace(frame, up=up or self.up)

    def metres_per(self, unit: str | None) -> float:
        """The length of one of this frame's units. Rare ones, such as Clarke's foot, are defined by the CRS."""
        axes = self.crs.axis_info if self.crs else []
        lengths = {axis.unit_name: axis.unit_conversion_factor for axis in axes} | METRES_PER
        return lengths[unit or "metre"]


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


def length_name(metres: float) -> str | None:
    return next((name for name, length in METRES_PER.items() if math.isclose(metres, length, rel_tol=5e-7)), None)


def in_units(crs: CRS, across: tuple[str, float] | None = None, up: tuple[str, float] | None = None) -> CRS:
    """The same CRS with its lengths counted in other units, each a name and a length in metres."""

    def wanted(direction: str) -> tuple[str, float] | None:
        return up if direction in ("up", "down") else None if crs.is_geographic else across

    changes = {
        axis.direction: unit
        for axis in crs.axis_info
        if (unit := wanted(axis.direction)) and not math.isclose(unit[1], axis.unit_conversion_factor, rel_tol=5e-7)
    }

    def restate(part: dict[str, Any]) -> None:
        before = repr(part)
        for inner in part.get("components", [part["source_crs"]] if "source_crs" in part else []):
            restate(inner)
        for axis in part.get("coordinate_system", {}).get("axis", []):
            if unit := changes.get(axis["direction"]):
                axis["unit"] = {"type": "LinearUnit", "name": unit[0], "conversion_factor": unit[1]}
        if repr(part) != before:  # other programs would believe the old code or name rather than the definition
            for holder in part, part.get("coordinate_system", {}):
                holder.pop("id", None)
                holder.pop("ids", None)
            part["name"] = f"{part.get('name', '')} in {' and '.join(dict(changes.values()))}"

    if not changes:
        return crs
    restate(definition := crs.to_json_dict())
    return parse_crs(crs.from_json_dict(definition).to_wkt())
