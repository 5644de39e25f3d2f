"""Read bare arrays: KITTI and nuScenes scans, and NumPy files."""

from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.columns import given_columns, guessed_columns
from ou3d.files.clouds.fields import RGB, XYZ, columns_of
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.units import Frame

KITTI = (*XYZ, "intensity")
NUSCENES = (*KITTI, "ring")
FARTHEST = 1e7  # metres; bytes that are not float32 coordinates soon exceed it
SAMPLE = 10_000
POINT_KEYS = ("xyz", "points", "coord", "coords", "positions", "vertices", "arr_0")
COLOUR_KEYS = ("rgb", "color", "colors", "colour", "colours")


def read(path: Path, reading: Reading) -> Source:
    if path.suffix.lower() == ".bin":
        return _scan(path, reading)
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError("NumPy did not write it")
    loaded = np.load(path, mmap_mode="r")
    if isinstance(loaded, np.ndarray):
        return Source.of("NumPy", _table(path, loaded, reading))
    with loaded:
        return Source.of("NumPy", _archive(path, dict(loaded), reading))


def _scan(path: Path, reading: Reading) -> Source:
    """Headerless float32 rows. Only the name tells nuScenes' five columns from KITTI's four."""
    kind, names = ("nuScenes", NUSCENES) if path.name.lower().endswith(".pcd.bin") else ("KITTI", KITTI)
    fields = given_columns(path, reading.columns, reading.columns.count(",") + 1) if reading.columns else list(names)
    remedy = "copy it again, or name its float32 columns with --columns"
    if path.stat().st_size % (4 * len(fields)):
        raise UserError(f"{path} is not a whole number of {','.join(fields)} rows; {remedy}")
    values = np.asarray(np.memmap(path, "<f4", "r")).reshape(-1, len(fields))
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values[:SAMPLE, :3].astype(float))
    if np.mean((sizes > FARTHEST) | ((sizes > 0) & (sizes < 1e-20))) > 0.05:
        raise UserError(f"{path} is not a scan of float32 coordinates; give a KITTI or nuScenes .bin, or LAZ or PLY")
    if not reading.columns and kind == "KITTI" and _has_rings(values.ravel()):
        raise UserError(f"{path} looks like a nuScenes scan; end its name in .pcd.bin, or give --columns x,y,z,i,ring")
    table = dict(zip(fields, values.T, strict=True))

    for labels in path.with_suffix(".label"), path.absolute().parent.parent / "labels" / f"{path.stem}.label":
        if labels.is_file():
            if labels.stat().st_size != 4 * len(values):
                raise UserError(f"{labels} does not hold one label for each point of {path}; replace or remove it")
            table["label"], table["instance"] = np.fromfile(labels, "<u2").reshape(-1, 2).T
            break
    return Source.of(kind, table, Frame(unit="metre"))


def _has_rings(values: np.ndarray) -> bool:
    rings = values[4 : 5 * SAMPLE : 5]
    return len(values) % 5 == 0 and len(rings) > 100 and bool(rings.any() and np.isin(rings, range(256)).all())


def _table(path: Path, array: np.ndarray, reading: Reading) -> Table:
    if array.dtype.names:
        return columns_of(np.asarray(array).ravel())
    if array.ndim < 2 or array.shape[-1] < 3 or array.dtype.kind not in "iuf" or not array.size:
        raise UserError(f"{path} holds {array.dtype} of shape {array.shape}; save numbers of shape (points, 3 or more)")
    if array.shape[-1] > max(len(array), 64):
        raise UserError(f"{path} has shape {array.shape}; save its transpose, with one row for each point")
    rows = np.asarray(array, array.dtype.newbyteorder("=")).reshape(-1, array.shape[-1])
    if reading.columns:
        names = given_columns(path, reading.columns, rows.shape[1])
    else:
        names = guessed_columns(path, rows[:: -(-len(rows) // SAMPLE)].astype(float))
    return dict(zip(names, rows.T, strict=True))


def _archive(path: Path, arrays: Table, reading: Reading) -> Table:
    """The points, and every other array that has a row for each of them."""
    key = next((key for key in arrays if key.lower() in POINT_KEYS or len(arrays) == 1), None)
    table = _table(path, arrays.pop(key), reading) if key else {}
    count = len(next(iter(table.values()))) if table else np.size(arrays.get("x", ()))
    if not count:
        raise UserError(f"{path} has no array called xyz or points; save the coordinates under one of those names")
    for name, array in arrays.items():
        if array.shape[:1] == (count,) and array.dtype.kind in "biuf":
            columns = (array.astype(np.uint8) if array.dtype == bool else array).reshape(count, -1).T
            names = [name] if len(columns) == 1 else [f"{name}_{index}" for index in range(len(columns))]
            if name.lower() in COLOUR_KEYS and len(columns) >= 3:
                names[:3] = RGB
            table |= dict(zip(names, columns, strict=True))
    return table
