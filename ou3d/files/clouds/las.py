"""Read LAS, LAZ and COPC."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import fingerprint
from ou3d.files.clouds import geokeys, laz
from ou3d.files.clouds.fields import columns_of
from ou3d.files.clouds.las_layout import CLASS_NAMES, FRAME, GEO_DOUBLES, GEO_KEYS, LIBLAS_WKT, WKT, Layout
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.notes import parse_codes, parse_notes, parse_recipe
from ou3d.files.clouds.units import Frame, find_crs

NEARBY = 1 << 24  # steps of a coordinate; bytes that are not a point seldom land this close on all three axes
MOST_KEPT = 200_000_000  # bytes

_decoded: dict[tuple[str, int], np.ndarray] = {}  # the last LAZ file's points: most commands go through them repeatedly


def read(path: Path, reading: Reading) -> Source:
    layout = Layout.read(path)
    count = count_points(layout)
    notes = b"".join(layout.data(CLASS_NAMES) + layout.data(FRAME)).decode(errors="replace")
    frame, names = parse_notes(notes.splitlines(), _frame(layout))
    fields = tuple(_table(layout, np.zeros((1, layout.header["point_size"]), np.uint8)))

    def tables(size: int) -> Iterator[Table]:
        return (_table(layout, points) for points in raw_points(layout, count, size))

    kind = "COPC" if layout.data((b"copc", 1)) else "LAZ" if layout.compressed else "LAS"
    caveats = []
    if miscounts := [stated for stated in layout.counts or [0] if stated != count]:
        caveats.append(f"its header counts {miscounts[0]:,} points, but it holds {count:,}, which are all read")
    if not (frame.crs or reading.crs) and (_text(layout, WKT) or geokeys.names_a_projection(_keys(layout))):
        caveats.append("its CRS is incomplete or unknown, so maps and conversions will have none; give --crs")
    recipe, codes = parse_recipe(notes.splitlines()), parse_codes(notes.splitlines())
    return Source(kind, count, fields, tables, frame, names, recipe=recipe, caveats=tuple(caveats), class_codes=codes)


def raw_points(layout: Layout, count: int, size: int) -> Iterator[np.ndarray]:
    """uint8 [size, bytes per point]: the uncompressed point records. Each piece is the caller's own."""
    shape = count, int(layout.header["point_size"])
    if not layout.compressed or shape[0] * shape[1] > MOST_KEPT:
        yield from _streamed(layout, count, size)
    elif (whole := _decoded.get(key := (fingerprint(layout.path), count))) is not None:
        yield from (whole[start : start + size].copy() for start in range(0, count, size))
    else:
        _decoded.clear()
        whole = np.empty(shape, np.uint8)
        for start, points in zip(range(0, count, size), _streamed(layout, count, size), strict=True):
            whole[start : start + size] = points
            if start + size >= count:
                _decoded[key] = whole
            yield points


def _streamed(layout: Layout, count: int, size: int) -> Iterator[np.ndarray]:
    with layout.path.open("rb") as file:
        file.seek(layout.header["points_at"])
        decode = laz.decoder(layout, file) if layout.compressed else None
        for start in range(0, count, size):
            points = np.empty((min(size, count - start), layout.header["point_size"]), np.uint8)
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
    """WKT wins over GeoTIFF keys."""
    keys, frame = _keys(layout), Frame.of(find_crs(_text(layout, WKT)))
    if frame.crs is None:
        frame = geokeys.horizontal_frame(keys, find_crs(_text(layout, LIBLAS_WKT)))
    return geokeys.with_heights(frame, keys)


def _keys(layout: Layout) -> geokeys.Keys:
    return geokeys.parse_keys(*(next(iter(layout.data(kind)), b"") for kind in (GEO_KEYS, GEO_DOUBLES)))


def _text(layout: Layout, kind: tuple[bytes, int]) -> str:
    return next(iter(layout.data(kind)), b"").split(b"\0")[0].decode(errors="replace").strip("'\" \r\n")


def count_points(layout: Layout) -> int:
    """A writer that appends, or is stopped, leaves a stale count. One that is too high is refused before any memory
    is set aside on its word."""
    end = layout.extended_records[0].start if layout.extended_records else layout.path.stat().st_size
    if end == layout.header["points_at"] and not layout.counts:
        return 0
    if layout.compressed:
        chunks = laz.chunks(layout, end)
        room = sum(points for points, _ in chunks)
    else:
        room, spare = divmod(end - int(layout.header["points_at"]), max(int(layout.header["point_size"]), 1))
    if min(layout.counts, default=0) > room:
        raise ValueError(f"its header promises {min(layout.counts):,} points, but it holds at most {room:,}")
    if room in layout.counts or not room:
        return room
    stated = next((count for count in layout.counts if count <= room), 0)
    return laz.held(layout, chunks, stated) if layout.compressed else _held(layout, stated, room, spare)


def _held(layout: Layout, stated: int, room: int, spare: int) -> int:
    """What follows the stated points may be more of them, zeros for padding, or a vendor's own data."""
    start, size = int(layout.header["points_at"]), int(layout.header["point_size"])

    def record(index: int) -> bytes:
        return layout.between(start + index * size, start + (index + 1) * size)

    if spare and stated:
        last, following = (np.frombuffer(record(index), "<i4", 3).astype(int) for index in (stated - 1, stated))
        if np.abs(following - last).max() > NEARBY:
            return stated
    return bisect_left(range(room), True, stated, key=lambda index: not any(record(index)))
