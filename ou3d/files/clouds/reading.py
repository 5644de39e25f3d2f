"""Clouds, labels and summaries from a file of any format."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.appearance import Appearance
from ou3d.files.clouds.colour import to_8_bits
from ou3d.files.clouds.fields import RGB, XYZ, candidates, roles, stacked
from ou3d.files.clouds.model import (
    CHUNK,
    HEIGHT,
    LABEL,
    LAS_FORMATS,
    OBJECT,
    SCORE,
    Cloud,
    Labels,
    Reading,
    Source,
    Table,
)
from ou3d.files.clouds.nuscenes import with_lidarseg
from ou3d.files.clouds.sources import open_source
from ou3d.files.clouds.units import Frame
from ou3d.files.clouds.unusable import sift, tally

log = logging.getLogger(__name__)

CLOUD_ROLES = (*XYZ, *RGB, "intensity", "return_number", "number_of_returns")


def read_cloud(path: Path, reading: Reading = Reading()) -> Cloud:
    return _whole(_open(path, reading), reading)


def cloud_of_arrays(xyz: np.ndarray, rgb: np.ndarray | None, intensity: np.ndarray | None, reading: Reading) -> Cloud:
    """As a file with these columns would be read."""
    table: Table = {}
    for name, given, columns in ("cloud", xyz, XYZ), ("rgb", rgb, RGB), ("intensity", intensity, ("intensity",)):
        if given is not None or columns == XYZ:
            values, across = np.asarray(given), (3,) * (len(columns) > 1)
            if values.shape != (*np.shape(xyz)[:1], *across) or values.dtype.kind not in "iuf" or not values.size:
                wanted = f"{len(columns)} for each point"
                raise UserError(f"{name} is {values.dtype} of shape {values.shape}; give numbers, {wanted}")
            table |= zip(columns, values.reshape(len(values), -1).T, strict=True)
    return _whole(Source.of("arrays", table, Frame().overridden(reading.crs, reading.unit, reading.up)), reading)


def _whole(source: Source, reading: Reading) -> Cloud:
    table = _gather(source, _cloud_fields(source))
    return _cloud(source, table, reading, Appearance.of([table], source.count))


def read_chunks(
    path: Path, reading: Reading = Reading(), size: int = CHUNK, appearance: Appearance | None = None
) -> Iterator[Cloud]:
    """`read_cloud` in pieces of `size` points. LAS, LAZ, PLY, .bin and .npy files are never held whole."""
    source = _open(path, reading)
    for table, judged in _judged_tables(source, size, appearance):
        yield _cloud(source, table, reading, judged)


def read_appearance(path: Path, reading: Reading = Reading()) -> Appearance:
    source = open_source(Path(path), reading)
    return Appearance.of(source.tables(CHUNK), source.count)


def read_labels(path: Path) -> Labels:
    chunks = [labels for _, labels in label_chunks(path)]
    arrays = [name for name, value in vars(chunks[0]).items() if isinstance(value, np.ndarray)]
    whole: dict = {name: np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in arrays}
    return replace(chunks[0], **whole)


def label_chunks(path: Path, size: int = CHUNK) -> Iterator[tuple[np.ndarray, Labels]]:
    """Coordinates and labels, `size` points at a time."""
    source = open_source(Path(path))
    role = roles(source.fields)
    if LABEL not in role or SCORE not in role:
        raise UserError(f"{path} has no {LABEL} and {SCORE} fields; give a cloud written by `ou3d segment` or `query`")
    for table in source.tables(size):
        label, score = table[role[LABEL]], table[role[SCORE]]
        if not label.max() <= len(source.names):
            raise UserError(f"{path} has lost the names of its classes; give the file as ou3d wrote it")
        labels = Labels(label.astype(np.uint16), score.astype(np.float32), source.names)
        labels.object = np.nan_to_num(table[role[OBJECT]]).astype(np.uint32) if OBJECT in role else None
        labels.height = table[role[HEIGHT]].astype(np.float32) if HEIGHT in role else None
        yield stacked(table, XYZ), labels


def read_recipe(path: Path) -> str:
    """The digest of the inputs and options that a labelled file was made from; empty for any other cloud."""
    return open_source(Path(path)).recipe


def read_classification(path: Path, reading: Reading = Reading()) -> np.ndarray:
    """int32 [N]: the classes that the file came with. A blank becomes -1."""
    return np.concatenate([codes for _, codes in classification_chunks(path, reading)])


def classification_chunks(
    path: Path, reading: Reading = Reading(), size: int = CHUNK
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Coordinates and `read_classification`, `size` points at a time."""
    source = open_source(Path(path), reading)
    if source.format == "nuScenes" and not candidates(source.fields, "classification"):
        source = with_lidarseg(source, Path(path))
    fields = candidates(source.fields, "classification")
    if not fields:
        remedy = {"text": "name that column with --columns", "KITTI": "put its .label file beside it or in ../labels"}
        raise UserError(f"{path} has no classification; {remedy.get(source.format, 'give a cloud that has classes')}")
    # Every LAS file has a classification, filled or not, so an empty one gives way to a `label` or `class` field.
    filled = (name for name in fields if len(fields) == 1 or any(table[name].any() for table in source.tables(size)))
    field = next(filled, fields[0])
    for table in source.tables(size):
        if table[field].dtype.kind not in "iuf":
            raise UserError(f"the classes of {path} are words; give a cloud with a number for each class")
        yield stacked(table, XYZ), np.nan_to_num(table[field], nan=-1).astype(np.int32)


def describe(path: Path, reading: Reading = Reading()) -> dict[str, Any]:
    """A summary that JSON can hold, from the points themselves: headers are often wrong."""
    source = _open(path, reading)
    role, frame = roles(source.fields), source.frame
    left_out: Counter[str] = Counter()
    points, low, high, colour = 0, np.full(3, np.inf), np.full(3, -np.inf), np.zeros(3)
    counts = np.zeros(len(source.names) + 1, int)
    for table, appearance in _judged_tables(source, CHUNK):
        left_out += tally(sift(source, table, reading)[1])
        finite = np.logical_and.reduce([np.isfinite(table[role[axis]]) for axis in XYZ])
        points += int(finite.sum())
        if finite.any():
            axes = [table[role[axis]][finite] for axis in XYZ]
            low, high = np.minimum(low, [x.min() for x in axes]), np.maximum(high, [x.max() for x in axes])
        if "red" in role:
            colour += to_8_bits(stacked(table, RGB), appearance.white)[finite].sum(axis=0)
        if LABEL in role:
            counts += np.bincount(table[role[LABEL]].astype(np.uint16), minlength=len(counts))[: len(counts)]
    if source.corners is not None:
        low, high = source.corners
    summary = {
        "format": source.format,
        "points": points,
        "min": low.tolist() if points else None,
        "max": high.tolist() if points else None,
        "mean_rgb": (colour / points).round(3).tolist() if colour.any() else None,
        "has_colour": appearance.has_colour,
        "crs": frame.crs.name if frame.crs else None,
        "unit": frame.unit,
        "vertical_unit": frame.vertical_unit,
        "fields": list(source.fields),
    }
    if left_out:
        summary["left_out"] = dict(left_out)
    if LABEL in role:
        classes = dict.fromkeys(source.names, 0)
        for name, count in zip(source.names, counts[1:].tolist(), strict=True):
            classes[name] += count
        summary |= {"classes": classes, "unlabelled": int(counts[0])}
    return summary


def _open(path: Path, reading: Reading) -> Source:
    source = open_source(Path(path), reading)
    for caveat in source.caveats:
        say_once(f"{path}: {caveat}")
    return source


@cache
def say_once(message: str, level: int = logging.WARNING) -> None:
    """A command opens its input several times."""
    log.log(level, message)


def _judged_tables(source: Source, size: int, known: Appearance | None = None) -> Iterator[tuple[Table, Appearance]]:
    """Each table with the whole file's appearance. A file of one table is read only once."""
    if not known and source.count > size:
        known = Appearance.of(source.tables(size), source.count)
    for table in source.tables(size):
        yield table, known or Appearance.of([table], source.count)


def _cloud_fields(source: Source) -> list[str]:
    fields = [name for role, name in roles(source.fields).items() if role in CLOUD_ROLES]
    return [*fields, "withheld", "classification"] if source.format in LAS_FORMATS else fields


def _gather(source: Source, fields: list[str]) -> Table:
    """Whole columns. They grow with the points really read, since a header may promise any number."""
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in fields}
    for table in source.tables(CHUNK):
        for name in fields:
            pieces[name].append(np.ascontiguousarray(table[name]))
    return {name: np.concatenate(pieces.pop(name)) for name in fields}


def _cloud(source: Source, table: Table, reading: Reading, appearance: Appearance) -> Cloud:
    role, frame = roles(table), source.frame

    def column(name: str, dtype: type) -> np.ndarray | None:
        return np.nan_to_num(table[role[name]]).astype(dtype) if name in role else None

    usable, left_out = sift(source, table, reading)
    return Cloud(
        xyz=stacked(table, XYZ).astype(np.float64, copy=False),
        rgb=to_8_bits(stacked(table, RGB), appearance.white) if appearance.has_colour else None,
        intensity=column("intensity", np.float32) if appearance.has_intensity else None,
        return_number=column("return_number", np.uint8),
        number_of_returns=column("number_of_returns", np.uint8),
        usable=usable,
        crs=frame.crs,
        unit=frame.unit,
        vertical_unit=frame.vertical_unit,
        up=frame.up,
        left_out=left_out,
    )
