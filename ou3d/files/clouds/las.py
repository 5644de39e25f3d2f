"""Read LAS, LAZ and COPC."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np

from ou3d.core.errors import UserError, first_line
from ou3d.files.clouds.fields import columns_of
from ou3d.files.clouds.las_layout import CLASS_NAMES, FRAME, GEO_KEYS, LASZIP, LIBLAS_WKT, WKT, Layout
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.notes import parse_notes
from ou3d.files.clouds.units import Frame, find_crs

MODEL_KEY, GEOGRAPHIC_KEY, PROJECTED_KEY, UNIT_KEY, VERTICAL_KEY, VERTICAL_UNIT_KEY = 1024, 2048, 3072, 3076, 4096, 4099
PROJECTED_MODEL, GEOGRAPHIC_MODEL, GEOCENTRIC_MODEL = 1, 2, 3
GEOTIFF_UNITS = {9001: "metre", 9002: "foot", 9003: "US survey foot", 1033: "centimetre", 1025: "millimetre"}
UNCHUNKED = 1  # the compressor of the earliest LAZ files
LARGEST_PARALLEL_CHUNK = 5_000_000  # the parallel decoder holds whole chunks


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
    return Source(kind, layout.count, fields, tables, frame, names)


def raw_points(layout: Layout, size: int) -> Iterator[np.ndarray]:
    """uint8 [size, bytes per point]: the uncompressed point records."""
    with layout.path.open("rb") as file:
        file.seek(layout.header["points_at"])
        decoder = _decoder(layout, file) if layout.compressed else None
        for start in range(0, layout.count, size):
            points = np.empty((min(size, layout.count - start), layout.header["point_size"]), np.uint8)
            if decoder:
                with _decoding(layout):
                    decoder.decompress_many(points.reshape(-1))
            elif file.readinto(points.data) < points.nbytes:
                raise UserError(f"{layout.path} shrank while it was being read; try again when it is complete")
            yield points


def standard_fields(layout: Layout, points: np.ndarray) -> laspy.PackedPointRecord:
    """A view of raw points through which their standard fields can be read and set."""
    point_format = layout.point_format
    return laspy.PackedPointRecord(points[:, : point_format.size].view(point_format.dtype())[:, 0], point_format)


def _table(layout: Layout, points: np.ndarray) -> Table:
    record, header = standard_fields(layout, points), layout.header
    table = {
        axis.lower(): record[axis] * scale + offset
        for axis, scale, offset in zip("XYZ", header["scales"], header["offsets"], strict=True)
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
        room = _compressed_room(layout, end)
    else:
        room = (end - int(layout.header["points_at"])) // max(int(layout.header["point_size"]), 1)
    if layout.count > room:
        raise ValueError(f"its header promises {layout.count:,} points, but it holds at most {room:,}")


def _compressed_room(layout: Layout, end: int) -> int:
    """The most points that the chunks can hold. lazrs aborts the process on a wild chunk table, so check that too."""
    laszip = next(iter(layout.data(LASZIP)), b"")
    with _decoding(layout):
        settings = lazrs.LazVlr(laszip)
    if settings.item_size() != layout.header["point_size"]:
        raise ValueError("its header and its compression record disagree on the size of a point")
    if laszip[0] == UNCHUNKED:
        return layout.count
    start, size = int(layout.header["points_at"]), layout.path.stat().st_size
    table_at = int.from_bytes(layout.between(start, start + 8), "little", signed=True)
    if table_at == -1:  # written to a stream, so the position comes last
        table_at = int.from_bytes(layout.between(size - 8, size), "little", signed=True)
    if not start < table_at <= end - 8:
        raise ValueError("it is cut short")
    if int.from_bytes(layout.between(table_at + 4, table_at + 8), "little") > (table_at - start) // 4:
        raise ValueError("its chunk table is damaged")
    with layout.path.open("rb") as file, _decoding(layout):
        file.seek(start)
        chunks = lazrs.read_chunk_table(file, settings)
    if sum(length for _, length in chunks) > table_at - start:
        raise ValueError("its chunk table is damaged")
    return sum(points for points, _ in chunks)


def _decoder(layout: Layout, file: BinaryIO) -> Any:
    laszip = layout.data(LASZIP)[0]
    with _decoding(layout):
        settings = lazrs.LazVlr(laszip)
        small_chunks = settings.uses_variable_size_chunks() or settings.chunk_size() <= LARGEST_PARALLEL_CHUNK
        parallel = laszip[0] != UNCHUNKED and small_chunks
        return (lazrs.ParLasZipDecompressor if parallel else lazrs.LasZipDecompressor)(file, laszip)


@contextmanager
def _decoding(layout: Layout) -> Iterator[None]:
    """Contain lazrs, whose panics write to the standard error stream and are not of class Exception."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    except BaseException as error:
        if type(error).__name__ not in ("PanicException", "LazrsError"):
            raise
        raise UserError(
            f"{layout.path} cannot be decompressed ({first_line(error)}): it is damaged, cut short or of an early "
            "LAZ version; copy it again, or rewrite it with laszip or PDAL"
        ) from error
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
