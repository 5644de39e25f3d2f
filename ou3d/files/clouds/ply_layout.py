"""A PLY file's header, and the rows of its elements.

The libraries that do this either hold the whole file in memory and cast it to their own types, or are under the GPL.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ou3d.files.clouds.fields import columns_of
from ou3d.files.clouds.model import Table

TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
TYPE_NAMES |= {"f4": "float", "f8": "double"}
TYPES = {name: code for code, name in TYPE_NAMES.items()}
TYPES |= {np.dtype(code).name: code for code in [*TYPE_NAMES, "i8", "u8"]}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = 1 << 25

Lists = dict[str, tuple[np.ndarray, np.ndarray]]  # per list property: each row's length, and all values end to end


@dataclass
class Property:
    name: str
    dtype: np.dtype
    line: int  # its place in the header
    length_dtype: np.dtype | None = None  # set for a list


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    @property
    def has_lists(self) -> bool:
        return any(item.length_dtype for item in self.properties)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype([(item.name, item.dtype) for item in self.properties])


@dataclass
class Layout:
    path: Path
    lines: list[str]  # the header, line ends included
    encoding: str
    elements: dict[str, Element]
    body_at: int

    @classmethod
    def read(cls, path: Path) -> Layout:
        lines: list[str] = []
        with path.open("rb") as file:
            while not lines or lines[-1].strip() != "end_header":
                lines.append(file.readline(LONGEST_HEADER).decode(errors="surrogateescape"))
                if lines[0].strip().lstrip("\ufeff").lower() != "ply":
                    raise ValueError("it does not begin with 'ply'")
                if not lines[-1] or file.tell() > LONGEST_HEADER:
                    raise ValueError("its header has no end")
            body_at = file.tell()
        encoding, elements = "ascii", []
        for number, line in enumerate(lines):
            try:
                match line.split():
                    case ["format", encoding, *_]:
                        order = BYTE_ORDERS[encoding]
                    case ["element", name, count] if count.isdigit():
                        elements.append(Element(name, int(count)))
                    case ["property", "list", length, kind, name]:
                        dtypes = np.dtype(order + TYPES[kind]), np.dtype(order + TYPES[length])
                        elements[-1].properties.append(Property(name, dtypes[0], number, dtypes[1]))
                    case ["property", kind, *name] if name:
                        elements[-1].properties.append(Property(" ".join(name), np.dtype(order + TYPES[kind]), number))
                    case ["element" | "property", *_]:
                        raise KeyError(line)
            except LookupError, UnboundLocalError:
                raise ValueError(f"line {number + 1} of its header, {line.strip()[:60]!r}, makes no sense") from None
        return cls(path, lines, encoding, {element.name: element for element in elements}, body_at)

    @property
    def comments(self) -> list[str]:
        return [line.strip().removeprefix("comment").strip() for line in self.lines if line.startswith("comment")]

    def seek(self, file: BinaryIO, name: str) -> None:
        """Move to the first row of an element."""
        file.seek(self.body_at)
        for element in self.elements.values():
            self._check_room(file, element)
            if element.name == name:
                return
            self.skip(file, element)

    def skip(self, file: BinaryIO, element: Element) -> None:
        if self.encoding == "ascii":
            for _ in islice(_filled_lines(file), element.count):
                pass
        elif element.has_lists:
            self.rows_with_lists(file, element)
        else:
            file.seek(element.count * element.dtype.itemsize, 1)

    def tables(self, name: str, size: int) -> Iterator[Table]:
        """The rows of an element that has no lists."""
        element = self.elements[name]
        with self.path.open("rb") as file:
            self.seek(file, name)
            for start in range(0, element.count, size):
                wanted = min(size, element.count - start)
                if self.encoding != "ascii":
                    yield columns_of(np.frombuffer(file.read(wanted * element.dtype.itemsize), element.dtype, wanted))
                    continue
                lines = list(islice(_filled_lines(file), wanted))
                if len(lines) < wanted:
                    raise ValueError(_broken_promise(element, start + len(lines)))
                values = np.loadtxt(lines, ndmin=2, usecols=range(len(element.properties)))
                # Writers declare `float` and then print more digits than float32 holds, so floats stay double.
                yield {
                    item.name: column if item.dtype.kind == "f" else column.astype(item.dtype)
                    for item, column in zip(element.properties, values.T, strict=True)
                }

    def rows_with_lists(self, file: BinaryIO, element: Element) -> tuple[Table, Lists]:
        """A whole element, such as the faces, from the file's current position."""
        if self.encoding != "ascii" and element.count and (rows := _uniform_rows(file, element)):
            return rows
        values: dict[str, list] = {item.name: [] for item in element.properties}
        lengths: dict[str, list] = {item.name: [] for item in element.properties if item.length_dtype}
        lines = _filled_lines(file)
        for done in range(element.count):
            words = iter(next(lines, b"").split()) if self.encoding == "ascii" else None
            try:
                for item in element.properties:
                    length = int(_take(file, words, item.length_dtype, 1)[0]) if item.length_dtype else 1
                    values[item.name] += _take(file, words, item.dtype, length)
                    if item.length_dtype:
                        lengths[item.name].append(length)
            except StopIteration, struct.error:
                raise ValueError(_broken_promise(element, done)) from None
        table = {item.name: np.array(values[item.name], item.dtype.newbyteorder("=")) for item in element.properties}
        return table, {name: (np.array(lengths[name], int), table.pop(name)) for name in lengths}

    def _check_room(self, file: BinaryIO, element: Element) -> None:
        least = sum((item.length_dtype or item.dtype).itemsize for item in element.properties)
        least = len(element.properties) if self.encoding == "ascii" else least
        room = max(self.path.stat().st_size - file.tell(), 0) // least if least else element.count
        if element.count > room:
            raise ValueError(_broken_promise(element, room))


def _broken_promise(element: Element, room: int) -> str:
    rows = "points" if element.name == "vertex" else f"{element.name} rows"
    return f"its header promises {element.count:,} {rows}, but it holds at most {room:,}"


def _filled_lines(file: BinaryIO) -> Iterator[bytes]:
    return (line for line in file if not line.isspace())


def _take(file: BinaryIO, words: Iterator[bytes] | None, dtype: np.dtype, count: int) -> list:
    """The next few values of a row, from its words if it is text."""
    if words is not None:
        return [float(next(words)) for _ in range(count)]
    layout = struct.Struct(f"{dtype.byteorder.replace('|', '=')}{count}{dtype.char}")
    return list(layout.unpack(file.read(layout.size)))


def _uniform_rows(file: BinaryIO, element: Element) -> tuple[Table, Lists] | None:
    """The quick way, for binary rows whose lists are all as long as the first row's: a mesh of triangles."""
    start = file.tell()
    parts: list[tuple[str, np.dtype, tuple[int, ...]]] = []
    for item in element.properties:
        shape: tuple[int, ...] = ()
        if item.length_dtype:
            shape = (int(_take(file, None, item.length_dtype, 1)[0]),)
            parts.append((f"length of {item.name}", item.length_dtype, ()))
        parts.append((item.name, item.dtype, shape))
        file.seek(item.dtype.itemsize * int(np.prod(shape)), 1)
    dtype, end = np.dtype(parts), file.seek(0, 2)
    file.seek(start)
    if start + element.count * dtype.itemsize <= end:
        rows = np.frombuffer(file.read(element.count * dtype.itemsize), dtype)
        table = {item.name: rows[item.name].astype(item.dtype.newbyteorder("=")).ravel() for item in element.properties}
        lengths = {item.name: rows[f"length of {item.name}"] for item in element.properties if item.length_dtype}
        if all((length == length[0]).all() for length in lengths.values()):
            return table, {name: (length.astype(int), table.pop(name)) for name, length in lengths.items()}
    file.seek(start)
    return None
