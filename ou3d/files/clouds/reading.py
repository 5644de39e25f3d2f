"""Clouds, labels and summaries from a file of any format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import RGB, XYZ, candidates, colour_peak, roles, stacked, to_8_bits
from ou3d.files.clouds.model import AS_DECLARED, CHUNK, LABEL, SCORE, Cloud, Labels, Reading, Source, Table
from ou3d.files.clouds.nuscenes import with_lidarseg
from ou3d.files.clouds.sources import open_source

ASPRS_NOISE = (7, 18)
LAS_FORMATS = ("LAS", "LAZ", "COPC")
CLOUD_ROLES = (*XYZ, *RGB, "intensity", "return_number", "number_of_returns")


@dataclass
class Appearance:
    """What must be judged on the whole file for its chunks to agree."""

    colour_peak: float = 0
    has_intensity: bool = False

    @classmethod
    def of(cls, tables: Iterable[Table]) -> "Appearance":
        """Reads no further than it must."""
        found, low, high = cls(), np.inf, -np.inf
        for table in tables:
            role, colour_settled = roles(table), True
            if "red" in role:
                found.colour_peak = max(found.colour_peak, *(colour_peak(table[role[name]]) for name in RGB))
                colour_settled = found.colour_peak > (0 if table[role["red"]].itemsize == 1 else 255)
            if "intensity" in role:
                values = table[role["intensity"]]
                low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
                found.has_intensity = bool(low < high)
            if colour_settled and found.has_intensity == ("intensity" in role):
                break
        return found


def read_cloud(path: Path, reading: Reading = AS_DECLARED) -> Cloud:
    source = open_source(Path(path), reading)
    table = _gather(source, _cloud_fields(source))
    return _cloud(source, table, Appearance.of([table]))


def read_chunks(path: Path, reading: Reading = AS_DECLARED, size: int = CHUNK) -> Iterator[Cloud]:
    """`read_cloud` in pieces of `size` points. LAS, LAZ, PLY, .bin and .npy files are never held whole."""
    source = open_source(Path(path), reading)
    appearance = Appearance.of(source.tables(size)) if source.count > size else None
    for table in source.tables(size):
        yield _cloud(source, table, appearance or Appearance.of([table]))


def read_labels(path: Path) -> Labels:
    chunks = [labels for _, labels in label_chunks(path)]
    label, score = (np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in ("label", "score"))
    return Labels(label, score, chunks[0].names)


def label_chunks(path: Path, size: int = CHUNK) -> Iterator[tuple[np.ndarray, Labels]]:
    """Coordinates and labels, `size` points at a time."""
    source = open_source(Path(path), AS_DECLARED)
    role = roles(source.fields)
    if LABEL not in role or SCORE not in role:
        raise UserError(f"{path} has no {LABEL} and {SCORE} fields; give a cloud written by `ou3d segment` or `query`")
    for table in source.tables(size):
        label, score = table[role[LABEL]], table[role[SCORE]]
        if not label.max() <= len(source.names):
            raise UserError(f"{path} has lost the names of its classes; give the file as ou3d wrote it")
        yield stacked(table, XYZ), Labels(label.astype(np.uint16), score.astype(np.float32), source.names)


def read_recipe(path: Path) -> str:
    """The digest of the inputs and options that a labelled file was made from; empty for any other cloud."""
    return open_source(Path(path), AS_DECLARED).recipe


def read_classification(path: Path, reading: Reading = AS_DECLARED) -> np.ndarray:
    """int32 [N]: the classes that the file came with. A blank becomes -1."""
    return np.concatenate([codes for _, codes in classification_chunks(path, reading)])


def classification_chunks(
    path: Path, reading: Reading = AS_DECLARED, size: int = CHUNK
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


def describe(path: Path, reading: Reading = AS_DECLARED) -> dict[str, Any]:
    """A summary that JSON can hold, from the points themselves: headers are often wrong."""
    source = open_source(Path(path), reading)
    role, frame = roles(source.fields), source.frame
    peak = Appearance.of(source.tables(CHUNK)).colour_peak if source.count > CHUNK else None
    points, low, high, colour = 0, np.full(3, np.inf), np.full(3, -np.inf), np.zeros(3)
    counts = np.zeros(len(source.names) + 1, int)
    for table in source.tables(CHUNK):
        finite = np.logical_and.reduce([np.isfinite(table[role[axis]]) for axis in XYZ])
        points += int(finite.sum())
        if finite.any():
            axes = [table[role[axis]][finite] for axis in XYZ]
            low, high = np.minimum(low, [x.min() for x in axes]), np.maximum(high, [x.max() for x in axes])
        if "red" in role:
            rgb = stacked(table, RGB)
            peak = colour_peak(rgb) if peak is None else peak
            colour += to_8_bits(rgb, peak)[finite].sum(axis=0)
        if LABEL in role:
            counts += np.bincount(table[role[LABEL]].astype(np.uint16), minlength=len(counts))[: len(counts)]
    if source.corners is not None:
        low, high = source.corners
    summary = {
        "format": source.format,
        "points": points,
        "min": low.tolist() if points else None,
        "max": high.tolist() if points else None,
        "mean_rgb": (colour / points).round(3).tolist() if peak and points else None,
        "crs": frame.crs.name if frame.crs else None,
        "unit": frame.unit,
        "vertical_unit": frame.vertical_unit,
        "fields": list(source.fields),
    }
    if LABEL in role:
        classes = dict.fromkeys(source.names, 0)
        for name, count in zip(source.names, counts[1:].tolist(), strict=True):
            classes[name] += count
        summary |= {"classes": classes, "unlabelled": int(counts[0])}
    return summary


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


def _cloud(source: Source, table: Table, appearance: Appearance) -> Cloud:
    role, frame = roles(table), source.frame

    def column(name: str, dtype: type) -> np.ndarray | None:
        return np.nan_to_num(table[role[name]]).astype(dtype) if name in role else None

    usable = np.logical_and.reduce([np.isfinite(table[role[axis]]) for axis in XYZ])
    if source.format in LAS_FORMATS:
        usable &= (table["withheld"] == 0) & ~np.isin(table["classification"], ASPRS_NOISE)
    return Cloud(
        xyz=stacked(table, XYZ).astype(np.float64, copy=False),
        rgb=to_8_bits(stacked(table, RGB), appearance.colour_peak) if appearance.colour_peak else None,
        intensity=column("intensity", np.float32) if appearance.has_intensity else None,
        return_number=column("return_number", np.uint8),
        number_of_returns=column("number_of_returns", np.uint8),
        usable=usable,
        crs=frame.crs,
        unit=frame.unit,
        vertical_unit=frame.vertical_unit,
        up=frame.up,
    )
