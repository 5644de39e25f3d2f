"""Write points from any other format as LAS 1.4."""

import logging
from pathlib import Path

import laspy
import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import RGB, XYZ, plain, roles, stacked
from ou3d.files.clouds.las_layout import CLASS_NAMES, FRAME, split_notes
from ou3d.files.clouds.model import CHUNK, Source, Table
from ou3d.files.clouds.notes import class_notes, frame_notes
from ou3d.files.clouds.spans import Span, measure_spans, white_in
from ou3d.files.clouds.units import Frame

log = logging.getLogger(__name__)

FINEST_STEP, COARSEST_STEP = 1e-4, 1e-3  # metres
METRES_PER_DEGREE = 1e5  # near enough to choose a power of ten
NAME_LENGTH = 32


def write(source: Source, target: Path) -> list[str]:
    """Returns the fields that could not be kept."""
    spans = measure_spans(source)
    role, white = roles(spans), white_in(spans)
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in role else 6)
    header.generating_software = "ou3d"
    header.global_encoding.wkt = True
    header.scales, header.offsets = _grid([spans[role[axis]] for axis in XYZ], source.frame)
    rest = {name: span for name, span in spans.items() if name not in map(role.get, (*XYZ, *RGB))}
    places = _place_fields(rest, header)
    _add_records(header, source)

    lost = 0
    with laspy.open(target, "w", header=header, do_compress=target.suffix.lower() == ".laz") as writer:
        for table in source.tables(CHUNK):
            finite = np.isfinite(stacked(table, XYZ)).all(axis=1)
            lost += int((~finite).sum())
            table = {name: column[finite] for name, column in table.items()}
            points = laspy.PackedPointRecord.zeros(int(finite.sum()), header.point_format)
            points["X"], points["Y"], points["Z"] = np.rint((stacked(table, XYZ) - header.offsets) / header.scales).T
            for name, values in (_standard_values(table, spans, white)).items():
                points[name] = values
            for name, place in places.items():
                points[place] = table[name].astype(header.point_format.dimension_by_name(place).dtype or np.uint8)
            writer.write_points(points)
    if lost:
        log.warning(f"LAS cannot hold points without coordinates, so {lost:,} are left out (.ply would keep them)")
    return [name for name in source.fields if name not in spans]


def _grid(axes: list[Span], frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """The scales and offsets that put the coordinates into 32-bit integers."""
    low, high = np.array([(axis.low, axis.high) if axis.low <= axis.high else (0, 0) for axis in axes], float).T
    offsets = np.rint((low + high) / 2)
    angular = frame.crs is not None and frame.crs.is_geographic and np.abs([low[:2], high[:2]]).max() <= 400
    metres = np.array([METRES_PER_DEGREE, METRES_PER_DEGREE, 1] if angular else [1, 1, 1])
    steps = np.maximum(high - offsets, offsets - low) * metres / (2**31 - 1)
    if (steps > COARSEST_STEP).any():
        raise UserError("the points lie too far apart for LAS to keep millimetres; write a .ply instead")
    return np.where(steps > FINEST_STEP, COARSEST_STEP, FINEST_STEP) / metres, offsets


def _place_fields(spans: dict[str, Span], header: laspy.LasHeader) -> dict[str, str]:
    """Give each field its standard namesake if that holds it exactly, and otherwise extra bytes."""
    free = {plain(dimension.name): dimension for dimension in list(header.point_format.dimensions)[3:]}
    taken = {*header.point_format.dimension_names, *header.point_format.dtype().names, *XYZ}
    places, extras = {}, []
    for name, span in spans.items():
        standard = free.get(plain(name))
        if standard and (standard.name == "gps_time" or span.fits(standard.min, standard.max)):
            places[name] = free.pop(plain(name)).name
            continue
        options = (prefix + name.replace(":", "_") for prefix in ("", "source_", f"field_{len(places)}_"))
        shortened = (option.encode()[:NAME_LENGTH].decode(errors="ignore") for option in options)
        place = next(option for option in shortened if option.lower() not in taken)
        taken.add(place.lower())
        places[name] = place
        extras.append(laspy.ExtraBytesParams(place, np.float32 if span.dtype == np.float16 else span.dtype))
    header.add_extra_dims(extras)
    for record in header.vlrs.get("ExtraBytesVlr"):
        for field in record.extra_bytes_structs:
            field.options = 0  # laspy would state each field's minimum and maximum, from its first value alone
    return places


def _add_records(header: laspy.LasHeader, source: Source) -> None:
    if crs := source.frame.crs:
        from pyproj.exceptions import CRSError

        try:
            wkt = crs.to_wkt("WKT1_GDAL")  # the dialect that LAS 1.4 asks for
        except CRSError:
            wkt = crs.to_wkt()
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    for (user, number), description, lines in (
        (FRAME, "Units and axes", frame_notes(source.frame, with_crs=False)),
        (CLASS_NAMES, "Class names", class_notes(source)),
    ):
        header.vlrs.extend(laspy.VLR(user.decode(), number, description, text) for text in split_notes(lines))


def _standard_values(table: Table, spans: dict[str, Span], white: int) -> Table:
    """What LAS viewers expect to find. A field that fits its standard place as it is overwrites this."""
    role = roles(spans)
    single = np.ones(len(table[role["x"]]), np.uint8)
    values = {"return_number": single, "number_of_returns": single}
    if "red" in role:
        values |= dict(zip(RGB, _uint16(stacked(table, RGB) * np.float64(65535 / white)).T, strict=True))
    if "intensity" in role and (span := spans[role["intensity"]]).high > span.low:
        values["intensity"] = _uint16((table[role["intensity"]] - float(span.low)) * (65535 / (span.high - span.low)))
    return values


def _uint16(values: np.ndarray) -> np.ndarray:
    return np.rint(np.nan_to_num(values)).clip(0, 65535).astype(np.uint16)
