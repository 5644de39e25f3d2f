"""Open a file of any format, and turn whatever goes wrong inside its reader into one line."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ou3d.core.errors import UserError, first_line, require_file
from ou3d.files.clouds.fields import XYZ, roles
from ou3d.files.clouds.model import Reader, Reading, Source, Table

READERS = {  # each module has a Reader called `read`
    "las": (".las", ".laz"),
    "ply": (".ply",),
    "pcd": (".pcd",),
    "e57": (".e57",),
    "text": (".xyz", ".txt", ".csv", ".tsv", ".pts", ".asc", ".xyzrgb", ".xyzn"),
    "arrays": (".bin", ".npy", ".npz"),
    "obj_gltf": (".obj", ".glb", ".gltf"),
}
CLOUD_SUFFIXES = tuple(suffix for suffixes in READERS.values() for suffix in suffixes)


def reader_name(path: Path) -> str | None:
    if (path / "Annotations").is_dir():
        return "s3dis"
    return next((name for name, suffixes in READERS.items() if path.suffix.lower() in suffixes), None)


def open_source(path: Path, reading: Reading = Reading()) -> Source:
    with _explained(path):
        _check_file(path)
        read: Reader = importlib.import_module(f"{__package__}.{reader_name(path)}").read
        source = read(path, reading)
    if not source.count:
        raise UserError(f"{path} holds no points; check how it was exported")
    if not roles(source.fields).keys() >= set(XYZ):
        raise UserError(f"{path} has no x, y and z among its fields ({', '.join(source.fields)[:100]}); export those")

    def tables(size: int) -> Iterator[Table]:
        with _explained(path):
            yield from source.tables(size)

    return replace(source, tables=tables, frame=source.frame.overridden(reading.crs, reading.unit, reading.up))


def _check_file(path: Path) -> None:
    if reader_name(path) == "s3dis":
        return
    if path.is_dir():
        raise UserError(f"{path} is a folder; name a point-cloud file in it")
    require_file(path)
    if reader_name(path) is None:
        raise UserError(f"{path} is not a kind of point cloud that ou3d reads; give one of {' '.join(CLOUD_SUFFIXES)}")
    if not path.stat().st_size:
        raise UserError(f"{path} is empty; copy or export it again")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except ModuleNotFoundError as error:
        raise UserError(f"reading {path} needs {error.name}; run `pip install {error.name}`") from error
    except PermissionError as error:
        raise UserError(f"{error.filename or path} may not be read; check its permissions") from error
    except MemoryError as error:
        raise UserError(f"{path} needs more memory than there is; check it, or convert it to LAZ") from error
    except Exception as error:  # each library has its own ways of failing on a damaged file
        kind = path.suffix[1:].upper()
        raise UserError(f"{path} cannot be read as {kind}: {first_line(error)}; copy or export it again") from error
