"""Write PLY: a new file from any source, or a PLY file back with its header, faces and other elements."""

import logging
import re
import shutil
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ou3d.files.clouds.colour import to_8_bits
from ou3d.files.clouds.fields import RGB, XYZ, roles, stacked
from ou3d.files.clouds.model import ADDED, CHUNK, TEXT_CHUNK, Source, Table
from ou3d.files.clouds.notes import class_notes, frame_notes, is_class_note
from ou3d.files.clouds.ply_layout import BYTE_ORDERS, TYPE_NAMES, Layout
from ou3d.files.clouds.spans import Span, measure_spans, white_in

log = logging.getLogger(__name__)

ADDED_TYPES = {"classification": "u1"} | {name: code for name, (code, _) in ADDED.items()}


def write(source: Source, target: Path) -> list[str]:
    """Returns the fields that could not be kept."""
    spans = measure_spans(source)
    role, white = roles(spans), white_in(spans)
    types = dict.fromkeys(XYZ, "f8") | dict.fromkeys(RGB if "red" in role else (), "u1")
    standard = [role[name] for name in types]
    places = {}
    for name, span in spans.items():
        if name not in standard and (code := _type_for(span)):
            place = re.sub(r"\s", "_", name)
            while place in types:
                place = f"source_{place}"
            places[name], types[place] = place, code
    if white > 255:
        log.warning(f"{white.bit_length()}-bit colour is written as 8-bit, which is what PLY viewers read")

    header = ["ply", "format binary_little_endian 1.0"]
    header += [f"comment {note}" for note in frame_notes(source.frame) + class_notes(source)]
    header += [f"element vertex {source.count}"]
    header += [f"property {TYPE_NAMES[code]} {name}" for name, code in types.items()]
    with target.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        for table in source.tables(CHUNK):
            columns = {axis: table[role[axis]] for axis in XYZ} | {place: table[name] for name, place in places.items()}
            if "red" in role:
                columns |= dict(zip(RGB, to_8_bits(stacked(table, RGB), white).T, strict=True))
            _write_binary(file, columns, np.dtype([(name, f"<{code}") for name, code in types.items()]))
    return [name for name in source.fields if name not in standard and name not in places]


def rewrite(original: Path, source: Source, target: Path) -> None:
    """Write `original` again, with the vertices of `source`: its own, less and plus a few properties."""
    layout = Layout.read(original)
    vertex, order = layout.elements["vertex"], BYTE_ORDERS[layout.encoding]
    kept = {item.name: item for item in vertex.properties if item.name in set(source.fields) - set(ADDED)}
    added = {name: ADDED_TYPES[name] for name in source.fields if name not in kept}
    dtype = np.dtype([(name, kept[name].dtype if name in kept else order + added[name]) for name in source.fields])

    lines, ending = list(layout.lines), "\r\n" if layout.lines[0].endswith("\r\n") else "\n"
    for item in vertex.properties:
        if item.name not in kept:
            lines[item.line] = ""
    lines = ["" if line.startswith("comment") and is_class_note(line) else line for line in lines]
    lines[vertex.properties[-1].line] += "".join(f"property {TYPE_NAMES[added[name]]} {name}{ending}" for name in added)
    first_element = next(number for number, line in enumerate(lines) if line.lstrip().startswith("element"))
    lines[first_element:first_element] = [f"comment {note}{ending}" for note in class_notes(source)]

    with original.open("rb") as old, target.open("wb") as new:
        new.write("".join(lines).encode(errors="surrogateescape"))
        layout.seek(old, "vertex")
        before = old.tell() - layout.body_at
        old.seek(layout.body_at)
        new.write(old.read(before))
        for table in source.tables(TEXT_CHUNK if layout.encoding == "ascii" else CHUNK):
            if layout.encoding == "ascii":
                rows = zip(*(column.astype(str).tolist() for column in table.values()), strict=True)
                new.write("".join(" ".join(row) + ending for row in rows).encode())
            else:
                _write_binary(new, table, dtype)
        layout.skip(old, vertex)
        shutil.copyfileobj(old, new)


def _type_for(span: Span) -> str | None:
    """The PLY type that holds a field exactly. There is none for the largest 64-bit integers."""
    if (code := span.dtype.str[1:]) in TYPE_NAMES:
        return code
    if span.dtype.kind == "f":
        return "f8"
    return "i4" if span.fits(-(2**31), 2**31 - 1) else "f8" if span.fits(-(2**53), 2**53) else None


def _write_binary(file: BinaryIO, table: Table, dtype: np.dtype) -> None:
    file.write(np.rec.fromarrays([table[name] for name in dtype.names or ()], dtype=dtype).data)
