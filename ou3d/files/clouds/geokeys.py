"""The frame that a LAS file's GeoTIFF keys describe. Key numbers and names are those of OGC GeoTIFF 1.1."""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ou3d.files.clouds.units import Frame, find_crs, in_units, length_name

if TYPE_CHECKING:
    from pyproj import CRS

MODEL, GEOGRAPHIC, DATUM, ANGLE_UNIT, ELLIPSOID = 1024, 2048, 2050, 2054, 2056
SEMI_MAJOR, SEMI_MINOR, INVERSE_FLATTENING, MERIDIAN = 2057, 2058, 2059, 2061
PROJECTED, PROJECTION, METHOD, UNIT, UNIT_SIZE, VERTICAL, VERTICAL_UNIT = 3072, 3074, 3075, 3076, 3077, 4096, 4099
PROJECTED_MODEL, GEOGRAPHIC_MODEL, GEOCENTRIC_MODEL = 1, 2, 3
DEGREES = (9102, 9122)
IN_DIRECTORY, IN_DOUBLES = 0, 34736

METHODS = {  # each one's name in PROJ, and its parameters besides the origin
    1: ("tmerc", "k_0"),
    7: ("merc", "k_0 lat_ts"),
    8: ("lcc", "lat_1 lat_2"),
    9: ("lcc", "k_0"),
    10: ("laea", ""),
    11: ("aea", "lat_1 lat_2"),
    16: ("sterea", "k_0"),
    18: ("cass", ""),
    22: ("poly", ""),
}
LAMBERT_WITH_ONE_PARALLEL = 9
PARAMETERS = {  # writers use the keys of the natural origin, the false origin and the centre interchangeably
    "lon_0": (3080, 3084, 3088),
    "lat_0": (3081, 3085, 3089),
    "x_0": (3082, 3086, 3090),
    "y_0": (3083, 3087, 3091),
    "k_0": (3092, 3093),
    "lat_1": (3078,),
    "lat_2": (3079,),
    "lat_ts": (3078,),
}

Keys = dict[int, float]


def parse_keys(directory: bytes, doubles: bytes) -> Keys:
    numbers, keys = np.frombuffer(doubles, "<f8", len(doubles) // 8).tolist(), {}
    for key, location, _, value in struct.iter_unpack("<4H", directory[8 : len(directory) & ~7]):
        if location == IN_DIRECTORY:
            keys[key] = value
        elif location == IN_DOUBLES and value < len(numbers):
            keys[key] = numbers[value]
    return keys


def is_projected(keys: Keys) -> bool:
    return bool(keys.get(PROJECTED)) or keys.get(MODEL) == PROJECTED_MODEL


def names_a_projection(keys: Keys) -> bool:
    return any(keys.get(key) for key in (PROJECTED, PROJECTION, METHOD))


def horizontal_frame(keys: Keys, spelt_out: CRS | None) -> Frame:
    """A stated unit wins over the one that a code implies. `spelt_out` is libLAS's own record of the same CRS."""
    unit = _unit(keys, UNIT)
    if is_projected(keys):
        if crs := _coded(keys, PROJECTED) or spelt_out or _user_defined(keys, unit[1] if unit else 1):
            return Frame.of(in_units(crs, across=unit))
    elif keys.get(MODEL) == GEOCENTRIC_MODEL:
        return Frame.of(find_crs("EPSG:4978"))
    elif crs := _coded(keys, GEOGRAPHIC):
        return Frame.of(crs)
    elif keys.get(MODEL) == GEOGRAPHIC_MODEL:
        return Frame.of(find_crs("EPSG:4326"))  # any datum gives the same shapes
    return Frame(unit=unit and length_name(unit[1]))


def with_heights(frame: Frame, keys: Keys) -> Frame:
    unit = _unit(keys, VERTICAL_UNIT)
    stated = frame.vertical_unit or (length_name(unit[1]) if unit else None)
    return replace(frame, vertical_unit=stated or Frame.of(_coded(keys, VERTICAL)).vertical_unit)


def _code(keys: Keys, key: int) -> int | None:
    return int(keys[key]) if 1024 <= keys.get(key, 0) < 32767 else None


def _coded(keys: Keys, key: int) -> CRS | None:
    return find_crs(f"EPSG:{code}") if (code := _code(keys, key)) else None


def _unit(keys: Keys, key: int) -> tuple[str, float] | None:
    """A name, and a length in metres."""
    if code := _code(keys, key):
        from pyproj.database import get_units_map

        units = get_units_map("EPSG", "linear").values()
        return next(((unit.name, unit.conv_factor) for unit in units if unit.code == str(code)), None)
    return ("user-defined unit", keys[UNIT_SIZE]) if key == UNIT and keys.get(UNIT_SIZE, 0) > 0 else None


def _user_defined(keys: Keys, metres_per_unit: float) -> CRS | None:
    """A CRS in metres from its parts, or None if any is missing or unknown."""
    from pyproj import CRS
    from pyproj.crs import CoordinateOperation, ProjectedCRS
    from pyproj.exceptions import CRSError

    conversion: CoordinateOperation | None
    try:
        if not (base := _geographic(keys)):
            return None
        if code := _code(keys, PROJECTION):
            conversion = CoordinateOperation.from_epsg(code)
        elif keys.get(METHOD) in METHODS and _in_degrees_from_greenwich(keys, base):
            conversion = CRS(_proj_string(keys, metres_per_unit)).coordinate_operation
        else:
            return None
        return CRS(ProjectedCRS(conversion, f"{base.name} / user-defined projection", geodetic_crs=base).to_wkt())
    except CRSError:
        return None


def _geographic(keys: Keys) -> CRS | None:
    from pyproj.crs import Datum, Ellipsoid, GeographicCRS

    if crs := _coded(keys, GEOGRAPHIC):
        return crs
    if code := _code(keys, DATUM):
        return GeographicCRS((datum := Datum.from_epsg(code)).name, datum)
    if code := _code(keys, ELLIPSOID):
        ellipsoid = Ellipsoid.from_epsg(code)
        return find_crs(f"+proj=longlat +a={ellipsoid.semi_major_metre} +b={ellipsoid.semi_minor_metre}")
    if major := keys.get(SEMI_MAJOR):
        flattening = keys.get(INVERSE_FLATTENING)
        shape = f"+rf={flattening}" if flattening else f"+b={keys.get(SEMI_MINOR, major)}"
        return find_crs(f"+proj=longlat +a={major} {shape}")
    return None


def _in_degrees_from_greenwich(keys: Keys, base: CRS) -> bool:
    """Writers disagree on what a projection's angles mean otherwise."""
    in_degrees = math.isclose(base.axis_info[0].unit_conversion_factor, math.radians(1))
    shifted = keys.get(MERIDIAN) or (base.prime_meridian and base.prime_meridian.longitude)
    return in_degrees and keys.get(ANGLE_UNIT, DEGREES[0]) in DEGREES and not shifted


def _proj_string(keys: Keys, metres_per_unit: float) -> str:
    name, own = METHODS[int(keys[METHOD])]
    values = {}
    for parameter in ("lon_0", "lat_0", "x_0", "y_0", *own.split()):
        if found := [keys[key] for key in PARAMETERS[parameter] if key in keys]:
            values[parameter] = found[0] * (metres_per_unit if parameter in ("x_0", "y_0") else 1)
    if keys[METHOD] == LAMBERT_WITH_ONE_PARALLEL:
        values["lat_1"] = values.get("lat_0", 0)
    return " ".join([f"+proj={name}", *(f"+{parameter}={value}" for parameter, value in values.items())])
