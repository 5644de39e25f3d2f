"""The bytes around a LAS file's points.

laspy rebuilds headers and records as it writes them, and reads only the first of several extra-bytes records.
Keeping them as bytes here lets a labelled file differ from its original in nothing but the labels.
"""

import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import laspy
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

HEADER_FIELDS = {  # name: (type, offset)
    "minor_version": ("u1", 25),
    "size": ("<u2", 94),
    "points_at": ("<u4", 96),
    "records": ("<u4", 100),
    "point_format": ("u1", 104),
    "point_size": ("<u2", 105),
    "legacy_count": ("<u4", 107),
    "legacy_by_return": ("<5u4", 111),
    "scales": ("<3f8", 131),
    "offsets": ("<3f8", 155),
    "bounds": ("<6f8", 179),  # the highest and lowest x, then y, then z
    "waveforms_at": ("<u8", 227),  # from LAS 1.3
    "extended_at": ("<u8", 235),  # from LAS 1.4
    "extended_records": ("<u4", 243),
    "count": ("<u8", 247),
    "by_return": ("<15u8", 255),
}
HEADER = np.dtype(HEADER_FIELDS)  # type: ignore[call-overload]
RECORD = struct.Struct("<2s16sHH32s")
EXTENDED_RECORD = struct.Struct("<2s16sHQ32s")
RECORD_CAPACITY = 65535
COMPRESSED = 0x80

EXTRA_BYTES = (b"LASF_Spec", 4)
LASZIP = (b"laszip encoded", 22204)
WKT = (b"LASF_Projection", 2112)
LIBLAS_WKT = (b"liblas", 2112)
GEO_KEYS = (b"LASF_Projection", 34735)
GEO_DOUBLES = (b"LASF_Projection", 34736)
CLASS_NAMES = (b"ou3d", 1)
FRAME = (b"ou3d", 2)

Kind = tuple[bytes, int]


@dataclass
class Record:
    """Where a variable-length record lies in its file."""

    kind: Kind
    start: int
    data_at: int
    end: int


@dataclass
class Layout:
    path: Path
    header: np.void  # of type HEADER; fields that the version lacks are zero
    records: list[Record]
    extended_records: list[Record]

    @classmethod
    def read(cls, path: Path) -> Layout:
        with path.open("rb") as file:
            start = file.read(HEADER.itemsize)
            if not start.startswith(b"LASF"):
                raise ValueError("it does not begin with LASF")
            if len(start) < 227:
                raise ValueError("it ends inside its header")
            defined = 227 if start[25] < 3 else 235 if start[25] == 3 else HEADER.itemsize
            header = np.frombuffer(start[:defined].ljust(HEADER.itemsize, b"\0"), HEADER)[0]
            size = path.stat().st_size
            if not defined <= header["size"] <= header["points_at"] <= size:
                raise ValueError("it ends before its points begin")
            if not header["scales"].all():
                raise ValueError("a scale in its header is 0")
            records = _walk(file, RECORD, header["size"], header["records"], header["points_at"])
            at, count = header["extended_at"], header["extended_records"]
            if not count and 0 < header["waveforms_at"] < size:  # LAS 1.3 has room for this one extended record
                at, count = header["waveforms_at"], 1
            return cls(path, header, records, _walk(file, EXTENDED_RECORD, at, count, size))

    @property
    def counts(self) -> list[int]:
        """The numbers of points that the header states. LAS 1.4 has two, and tells readers to prefer the legacy one."""
        return [int(self.header[name]) for name in ("legacy_count", "count") if self.header[name]]

    @property
    def compressed(self) -> bool:
        return bool(self.header["point_format"] & COMPRESSED)

    @cached_property
    def point_format(self) -> laspy.PointFormat:
        """The standard part of each point."""
        return laspy.PointFormat(int(self.header["point_format"]) & 0x3F)

    def data(self, kind: Kind) -> list[bytes]:
        """The contents of every record of one kind."""
        found = [record for record in self.records + self.extended_records if record.kind == kind]
        return [self.between(record.data_at, record.end) for record in found]

    def between(self, start: int, end: int) -> bytes:
        return np.fromfile(self.path, np.uint8, int(end) - int(start), offset=int(start)).tobytes()

    def extra_fields(self) -> list[ExtraBytesStruct]:
        """Descriptors that cover each point's extra bytes exactly, however few or many the file has."""
        room = int(self.header["point_size"]) - self.point_format.size
        if room < 0:
            raise ValueError("its points are smaller than their format")
        described, step = b"".join(self.data(EXTRA_BYTES)), ExtraBytesStruct.size()
        fields: dict[bytes, ExtraBytesStruct] = {}
        for start in range(0, len(described) - step + 1, step):
            field = ExtraBytesStruct.from_buffer_copy(described, start)
            if field.dtype().itemsize > room:
                break
            if field.name not in fields:
                fields[field.name] = field
                room -= field.dtype().itemsize
        while room:
            size = min(room, 7)  # laspy takes a larger size for flags, and then cannot read the file
            name = b"undocumented_%d" % len(fields)
            fields[name] = ExtraBytesStruct(name, (0, size))
            room -= size
        return list(fields.values())


def pack_record(kind: Kind, description: bytes, data: bytes) -> bytes:
    return RECORD.pack(b"", *kind, len(data), description) + data


def split_notes(lines: list[str]) -> list[bytes]:
    """Lines of text, cut into as many records as they need."""
    text = "".join(f"{line}\n" for line in lines).encode()
    return [text[start : start + RECORD_CAPACITY] for start in range(0, len(text), RECORD_CAPACITY)]


def _walk(file: BinaryIO, head: struct.Struct, start: int, count: int, limit: int) -> list[Record]:
    records, start = [], int(start)
    for _ in range(count):
        if start + head.size > limit:
            if head is RECORD:
                break  # some writers overstate the count, and the points are sound all the same
            raise ValueError("it is cut short")
        file.seek(start)
        _, user, number, length, _ = head.unpack(file.read(head.size))
        records.append(Record((user.split(b"\0")[0], number), start, start + head.size, start + head.size + length))
        start = records[-1].end
        if start > limit:
            raise ValueError("one of its records is cut short")
    return records
