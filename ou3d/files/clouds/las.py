"""Read LAS, LAZ and COPC."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import laz
from ou3d.files.clouds.fields import columns_of
from ou3d.files.clouds.las_layout import CLASS_NAMES, FRAME, GEO_KEYS, LIBLAS_WKT, WKT, Layout
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.notes import parse_notes, parse_recipe
from ou3d.files.clouds.units import Frame, find_crs

MODEL_KEY, GEOGRAPHIC_KEY, PROJECTED_KEY, UNIT_KEY, VERTICAL_KEY, VERTICAL_UNIT_KEY = 1024, 2048, 3072, 3076, 4096, 4099
PROJECTED_MODEL, GEOGRAPHIC_MODEL, GEOCENTRIC_MODEL = 1, 2, 3
GEOTIFF_UNITS = {9001: "metre", 9002: "foot", 9003: "US survey foot", 1033: "centimetre", 1025: "millimetre"}


def read(path: Path, reading: Reading) -> Source:
    layout = Layout.read(path)
    if layout.count:
        _check_count(layout)
    notes = b"".join(layout.data(CLASS_NAMES) + layout.data(FRAME)).decode(errors="replace")
    frame, names = parse_notes(notes.splitlines(), _frame(layout))
    fields = tuple(_table(layout, np.zeros((1, layout.header["point_size"]), np.uint8)))

    def tables(size: int) -> Iterator[Table]:
        return (_table(layout, points) for points in raw_points(layout, size))

    kind = "COPC" if layout.data((b"copc", 1)) else "LAZ" if layout.compressed else "LAS"
    return Source(kind, layout.count, fields, tables, frame, names, recipe=parse_recipe(notes.splitlines()))


def raw_points(layout: Layout, size: int) -> Iterator[np.ndarray]:
    """uint8 [size, bytes per point]: the uncompressed point records."""
    with layout.path.open("rb") as file:
        file.seek(layout.header["points_at"])
        decode = laz.decoder(layout, file) if layout.compressed else None
        for start in range(0, layout.count, size):
            points = np.empty((min(size, layout.count - start), layout.header["point_size"]), np.uint8)
            if decode:
                decode(points)
            elif file.readinto(points.data) < points.nbytes:
                raise UserError(f"{layout.path} shrank while it was being read; try again when it is complete")
            yield points


def standard_fields(layout: Layout, points: np.ndarray) -> laspy.PackedPointRecord:
    """A view of raw points through which their standard fields can be read and set."""
    point_format = layout.point_format
    return laspy.PackedPointRecord(points[:, : point_format.size].view(point_format.dtype())[:, 0], point_format)


def _table(layout: Layout, points: np.ndarray) -> Table:
    record, header = standard_fields(layout, points), layout.header
    # Dividing by 100 gives the nearest float to a decimal. Multiplying by 0.01 would give text such as 9.3200000001.
    table = {
        axis.lower(): (record[axis] + offset * steps) / steps
        for axis, steps, offset in zip("XYZ", 1 / header["scales"], header["offsets"], strict=True)
    }
    table |= {name: np.asarray(record[name]) for name in list(record.point_format.dimension_names)[3:]}
    start = record.point_format.size
    for field in layout.extra_fields():
        name, end = field.name.decode(errors="replace"), start + field.dtype().itemsize
        name = f"extra_{name}" if not name or name.lower() in map(str.lower, table) else name
        if end > start:
            columns = columns_of(points[:, start:end].view([(name, field.dtype())])[:, 0])
            for index, (name, values) in enumerate(columns.items()):
                if field.data_type and (field.scale or field.offset):
                    values = values * (field.scale or [1.0] * 3)[index] + (field.offset or [0.0] * 3)[index]
                table[name] = values
        start = end
    return table


def _frame(layout: Layout) -> Frame:
    """WKT wins over GeoTIFF keys. Among the keys, a stated unit wins over the one that a CRS code implies."""
    entries = (entry for data in layout.data(GEO_KEYS) for entry in struct.iter_unpack("<4H", data[8 : len(data) & ~7]))
    keys = {key: value for key, location, _, value in entries if location == 0}

    def coded(key: int) -> Frame:
        return Frame.of(find_crs(f"EPSG:{keys[key]}") if 1024 <= keys.get(key, 0) < 32767 else None)

    def written(kind: tuple[bytes, int]) -> Frame:
        text = next(iter(layout.data(kind)), b"").split(b"\0")[0].decode(errors="replace")
        return Frame.of(find_crs(text))

    frame = written(WKT)
    if frame.crs is None:
        model = keys.get(MODEL_KEY)
        if keys.get(PROJECTED_KEY) or model == PROJECTED_MODEL:
            frame = coded(PROJECTED_KEY)
            frame = frame if frame.crs else written(LIBLAS_WKT)
            frame = replace(frame, unit=GEOTIFF_UNITS.get(keys.get(UNIT_KEY, 0), frame.unit))
        elif model == GEOCENTRIC_MODEL:
            frame = Frame.of(find_crs("EPSG:4978"))
        elif (frame := coded(GEOGRAPHIC_KEY)).crs is None and model == GEOGRAPHIC_MODEL:
            frame = Frame.of(find_crs("EPSG:4326"))  # any datum gives the same shapes
        elif frame.crs is None:
            frame = Frame(unit=GEOTIFF_UNITS.get(keys.get(UNIT_KEY, 0)))
    vertical = frame.vertical_unit or GEOTIFF_UNITS.get(keys.get(VERTICAL_UNIT_KEY, 0))
    return replace(frame, vertical_unit=vertical or coded(VERTICAL_KEY).vertical_unit)


def _check_count(layout: Layout) -> None:
    """Refuse a header that promises too much, before any memory is set aside on its word."""
    end = layout.extended_records[0].start if layout.extended_records else layout.path.stat().st_size
    if layout.compressed:
        room = laz.room(layout, end)
    else:
        room = (end - int(layout.header["points_at"])) // max(int(layout.header["point_size"]), 1)
    if layout.count > room:
        raise ValueError(f"its header promises {layout.count:,} points, but it holds at most {room:,}")
