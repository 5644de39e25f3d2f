"""Class names and the coordinate frame as lines of ASCII, for PLY comments, text comments and LAS records.

Values are percent-encoded, so that no name can pass for a delimiter or a line break. A long value repeats its key
over several lines, since common PLY readers stop at 1024 characters.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, takewhile
from urllib.parse import quote, unquote

from ou3d.core.lengths import find_unit
from ou3d.files.clouds.model import ClassCodes, Labels, Source
from ou3d.files.clouds.units import Frame, find_crs

NOTE = re.compile(r"ou3d_(class_\d+|codes|recipe|crs|unit|vertical_unit|up)=([^\s,;]*)")
WIDTH = 200


def class_notes(of: Labels | Source) -> list[str]:
    lines = [line for label, name in enumerate(of.names, 1) for line in _lines(f"class_{label}", name)]
    if of.class_codes:
        lines += _lines("codes", "/".join(":".join(map(str, codes)) for codes in of.class_codes))
    return lines + (_lines("recipe", of.recipe) if of.recipe else [])


def frame_notes(frame: Frame, with_crs: bool = True) -> list[str]:
    """The CRS, and whatever else differs from what it implies."""
    lines = _lines("crs", frame.crs.to_string()) if frame.crs and with_crs else []
    implied = Frame.of(frame.crs)
    for key in ("unit", "vertical_unit", "up"):
        if (value := getattr(frame, key)) and value != getattr(implied, key):
            lines += _lines(key, value)
    return lines


def is_class_note(line: str) -> bool:
    return bool((note := NOTE.search(line)) and note[1].startswith(("class_", "codes", "recipe")))


def parse_notes(lines: Iterable[str], frame: Frame | None = None) -> tuple[Frame, tuple[str, ...]]:
    """The frame and the class names. Lines that are not notes are ignored."""
    pieces: dict[str, str] = defaultdict(str)
    for note in filter(None, map(NOTE.search, lines)):
        pieces[note[1]] += note[2]
    values = {key: unquote(value) for key, value in pieces.items()}
    frame = frame or Frame.of(find_crs(values.get("crs", "")))
    frame = replace(
        frame,
        unit=find_unit(values.get("unit", "")) or frame.unit,
        vertical_unit=find_unit(values.get("vertical_unit", "")) or frame.vertical_unit,
        up="y" if values.get("up") == "y" else frame.up,
    )
    keys = takewhile(values.__contains__, (f"class_{label}" for label in count(1)))
    return frame, tuple(values[key] for key in keys)


def parse_recipe(lines: Iterable[str]) -> str:
    return _value(lines, "recipe")


def parse_codes(lines: Iterable[str]) -> ClassCodes:
    return tuple(tuple(map(int, re.findall(r"\d+", codes))) for codes in _value(lines, "codes").split("/") if codes)


def _value(lines: Iterable[str], key: str) -> str:
    return "".join(note[2] for note in map(NOTE.search, lines) if note and note[1] == key)


def _lines(key: str, value: str) -> list[str]:
    text = quote(value, safe="[]():/")
    return [f"ou3d_{key}={text[start : start + WIDTH]}" for start in range(0, len(text) or 1, WIDTH)]
