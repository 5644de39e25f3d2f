"""A LAS or LAZ file back as it was, with a few more fields on each point."""

from pathlib import Path
from typing import Any, BinaryIO

import lazrs
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

from ou3d.core.errors import UserError
from ou3d.files.clouds.las import raw_points, standard_fields
from ou3d.files.clouds.las_layout import (
    CLASS_NAMES,
    COMPRESSED,
    EXTRA_BYTES,
    HEADER,
    HEADER_FIELDS,
    LASZIP,
    RECORD_CAPACITY,
    Layout,
    Record,
    pack_record,
    split_notes,
)
from ou3d.files.clouds.model import ADDED, CHUNK, Labels
from ou3d.files.clouds.notes import class_notes

DATA_TYPES = {"u1": 1, "u2": 3, "u4": 5, "f4": 9}  # of extra bytes
# The COPC and LAStools indexes point into the old compressed data.
STALE_USERS = (b"copc",)
STALE_KINDS = (EXTRA_BYTES, LASZIP, CLASS_NAMES, (b"LAStools", 30))
COPY_BLOCK = 1 << 24


def highest_code(path: Path) -> int:
    return 31 if Layout.read(path).point_format.id < 6 else 255


def write(source: Path, target: Path, labels: Labels) -> None:
    layout = Layout.read(source)
    added = np.dtype([(name, f"<{ADDED[name][0]}") for name in labels[:0].fields()])
    descriptors, kept = _extra_fields(layout, added)
    point_format, point_size = layout.point_format, len(kept) + added.itemsize
    compress = target.suffix.lower() == ".laz"

    records = [layout.between(record.start, record.end) for record in layout.records if _still_true(record)]
    records.append(pack_record(EXTRA_BYTES, b"Extra Bytes Record", descriptors))
    records += [pack_record(CLASS_NAMES, b"Class names", text) for text in split_notes(class_notes(labels))]
    if compress:
        settings = lazrs.LazVlr.new_for_compression(point_format.id, point_size - point_format.size)
        records.append(pack_record(LASZIP, b"http://laszip.org", settings.record_data()))
    header = bytearray(layout.between(0, layout.header["size"]))
    padding = layout.between(layout.records[-1].end if layout.records else len(header), layout.header["points_at"])

    with target.open("wb") as file:
        file.write(b"".join([header, *records, padding]))
        changes: dict[str, Any] = {
            "points_at": file.tell(),
            "records": len(records),
            "point_format": point_format.id | COMPRESSED * compress,
            "point_size": point_size,
        }
        encoder = lazrs.ParLasZipCompressor(file, settings) if compress else None
        for index, points in enumerate(raw_points(layout, len(labels.label), CHUNK)):
            labelled = _labelled(layout, points, kept, added, labels[index * CHUNK : (index + 1) * CHUNK])
            (encoder.compress_many if encoder else file.write)(labelled.reshape(-1).data)
        if encoder:
            encoder.done()
        changes |= _copy_extended_records(layout, file)
        if set(layout.counts) != {len(labels.label)}:
            changes |= _recounted(layout, len(labels.label))
        for name, value in changes.items():
            file.seek(HEADER_FIELDS[name][1])
            file.write(np.array(value, HEADER[name].base).tobytes())


def _still_true(record: Record) -> bool:
    return record.kind not in STALE_KINDS and record.kind[0] not in STALE_USERS


def _extra_fields(layout: Layout, added: np.dtype) -> tuple[bytes, np.ndarray]:
    """The new extra-bytes descriptors, and which bytes of each point stay: all but those of earlier labels."""
    fields, stays = [], [True] * layout.point_format.size
    for field in layout.extra_fields():
        foreign = field.name not in map(str.encode, ADDED)
        fields += [field] * foreign
        stays += [foreign] * field.dtype().itemsize
    for name in added.names or ():
        code, description = ADDED[name]
        field = ExtraBytesStruct.from_buffer_copy(bytes(ExtraBytesStruct.size()))
        field.name, field.data_type, field.description = name.encode(), DATA_TYPES[code], description.encode()
        fields.append(field)
    descriptors = b"".join(map(bytes, fields))
    if len(descriptors) > RECORD_CAPACITY:
        raise UserError(f"{layout.path} has no room for more fields; write a .ply instead")
    return descriptors, np.flatnonzero(stays)


def _labelled(layout: Layout, points: np.ndarray, kept: np.ndarray, added: np.dtype, labels: Labels) -> np.ndarray:
    record = standard_fields(layout, points)
    if labels.codes is not None:
        old, legacy = np.asarray(record["classification"]), layout.point_format.id < 6
        record["classification"] = labels.recoded(old, highest_code(layout.path), legacy)
    new = np.rec.fromarrays(list(labels.fields(np.asarray(record["classification"])).values()), dtype=added)
    original = points if len(kept) == points.shape[1] else points.take(kept, axis=1)
    return np.concatenate([original, new.view(np.uint8, np.ndarray).reshape(len(points), -1)], axis=1)


def _recounted(layout: Layout, count: int) -> dict[str, Any]:
    """The header fields that sum up the points. Where the count was stale, so are the others."""
    by_return, ends = np.zeros(16, np.int64), []
    for points in raw_points(layout, count, CHUNK):
        record = standard_fields(layout, points)
        by_return += np.bincount(np.asarray(record["return_number"]), minlength=16)
        ends += [[end(record[axis]) for axis in "XYZ"] for end in (np.min, np.max)]
    xyz = np.array(ends) * layout.header["scales"] + layout.header["offsets"]
    modern = layout.header["minor_version"] >= 4
    legacy = not modern or (layout.point_format.id < 6 and count < 2**32)  # otherwise LAS 1.4 wants zeros there
    return {
        "bounds": np.column_stack([xyz.max(axis=0), xyz.min(axis=0)]).ravel(),
        "legacy_count": count * legacy,
        "legacy_by_return": by_return[1:6] * legacy,
    } | ({"count": count, "by_return": by_return[1:]} if modern else {})


def _copy_extended_records(layout: Layout, file: BinaryIO) -> dict[str, int]:
    """Append the records that follow the points, and return the header fields that say where they now are."""
    records, changes = list(filter(_still_true, layout.extended_records)), {}
    end = file.seek(0, 2)
    if layout.header["minor_version"] >= 4:
        changes = {"extended_at": end if records else 0, "extended_records": len(records)}
    for record in records:
        if record.start == layout.header["waveforms_at"]:
            changes["waveforms_at"] = file.tell()
        for start in range(record.start, record.end, COPY_BLOCK):
            file.write(layout.between(start, min(start + COPY_BLOCK, record.end)))
    return changes
