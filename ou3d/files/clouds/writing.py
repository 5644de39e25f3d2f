"""Labelled clouds, and new ones."""

import importlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.atomic import atomic, check_target
from ou3d.files.clouds import ply_write
from ou3d.files.clouds.fields import RGB, XYZ, candidates, plain
from ou3d.files.clouds.model import ADDED, LAS_FORMATS, Labels, Reading, Source, Table, check_code
from ou3d.files.clouds.sources import open_source
from ou3d.files.clouds.units import Frame, parse_crs

log = logging.getLogger(__name__)

WRITERS = {  # each module has `write(source, target) -> the fields that it dropped`
    **dict.fromkeys((".laz", ".las"), "las_new"),
    ".ply": "ply_write",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xyz", ".asc"), "text_write"),
}
OUTPUT_SUFFIXES = tuple(WRITERS)


def labelled_suffix(source: Path) -> str:
    """A cloud comes back in its own format, if that is one that is written."""
    return source.suffix if source.suffix.lower() in WRITERS else ".laz"


def check_writable(source: Path, target: Path, reading: Reading = Reading(), codes: Iterable[int] = ()) -> None:
    """Refuse now what `write_labelled` would refuse after the slow work."""
    source, target, codes = Path(source), Path(target), list(codes)
    check_cloud_target(target, source)
    if codes:
        opened = open_source(source, reading)
        if _stays_las(opened, target):
            from ou3d.files.clouds.las_labelled import highest_code

            highest = highest_code(source)
        else:
            highest = _highest_code(next(opened.tables(1)).get(_code_field(opened, target)))
        for code in codes:
            check_code(code, highest)


def write_labelled(source: Path, target: Path, labels: Labels, reading: Reading = Reading()) -> None:
    """Write every point of `source` to `target`, in order and with all its fields, plus those of `labels`."""
    source, target = Path(source), Path(target)
    check_cloud_target(target, source)
    opened = open_source(source, reading)
    if opened.count != len(labels.label):
        raise UserError(
            f"{source} has {opened.count:,} points, but the labels are for {len(labels.label):,}; "
            "give the cloud that they were made from"
        )
    with atomic(target) as partial:
        if _stays_las(opened, target):
            from ou3d.files.clouds import las_labelled

            las_labelled.write(source, partial, labels)
        elif opened.format == "PLY" and target.suffix.lower() == ".ply":
            ply_write.rewrite(source, _with_labels(opened, labels, target), partial)
        elif opened.format == "text" and target.suffix.lower() == source.suffix.lower():
            from ou3d.files.clouds import text_write

            text_write.rewrite(source, _with_labels(opened, labels, target), partial)
        else:
            _convert(_with_labels(opened, labels, target), partial)


def write_cloud(
    path: Path,
    xyz: np.ndarray,  # [N, 3]
    rgb: np.ndarray | None = None,  # uint8 [N, 3]
    classification: np.ndarray | None = None,  # [N]
    crs: str | None = None,
) -> None:
    """Write a new cloud. Without a CRS it still declares itself to be in metres."""
    path = Path(path)
    check_cloud_target(path)
    table = dict(zip(XYZ, np.asarray(xyz, np.float64).T, strict=True))
    if rgb is not None:
        table |= dict(zip(RGB, rgb.T, strict=True))
    if classification is not None:
        table["classification"] = classification
    with atomic(path) as partial:
        _convert(Source.of("arrays", table, Frame.of(parse_crs(crs)) if crs else Frame(unit="metre")), partial)


def check_cloud_target(target: Path, source: Path | None = None) -> None:
    if target.suffix.lower() not in WRITERS:
        raise UserError(f"a cloud cannot be written as {target.name}; end the name in {', '.join(OUTPUT_SUFFIXES)}")
    if target.name.lower().endswith(".copc.laz"):
        log.warning(f"{target.name} will be plain LAZ, without a COPC index")
    check_target(target)
    if source and source.exists() and target.exists() and target.samefile(source):
        raise UserError(f"{target} is the input; write to another name")


def _convert(source: Source, target: Path) -> None:
    writer = importlib.import_module(f"{__package__}.{WRITERS[target.suffix.lower()]}")
    if dropped := writer.write(source, target):
        log.warning(f"{target.suffix} cannot hold these fields, which are left out: {', '.join(dropped)}")


def _stays_las(source: Source, target: Path) -> bool:
    return source.format in LAS_FORMATS and WRITERS[target.suffix.lower()] == "las_new"


def _code_field(source: Source, target: Path) -> str:
    """The field that new class codes go into. In LAS that is always the standard one."""
    fields = candidates(source.fields, "classification")
    if WRITERS[target.suffix.lower()] == "las_new":
        fields = [name for name in fields if plain(name) == "classification"]
    return fields[0] if fields else "classification"


def _highest_code(column: np.ndarray | None) -> int:
    return 127 if column is not None and column.dtype == np.int8 else 255


def _with_labels(source: Source, labels: Labels, target: Path) -> Source:
    """The source with its new codes, and with the fields of `labels` last, in place of any older ones."""
    stale = [name for role in ADDED for name in candidates(source.fields, role)]
    fields = [name for name in source.fields if name not in stale]
    code_field = _code_field(source, target)
    new_fields = [code_field] if labels.codes is not None and code_field not in fields else []
    legacy = source.format in LAS_FORMATS and "overlap" not in fields

    def tables(size: int) -> Iterator[Table]:
        start = 0
        for table in source.tables(size):
            count = len(table[fields[0]])
            part, start = labels[start : start + count], start + count
            table = {name: table[name] for name in fields}
            if part.codes is not None:
                old = table.get(code_field, np.zeros(count, np.uint8))
                table[code_field] = part.recoded(old, _highest_code(old), legacy)
            yield table | part.fields(table.get(code_field))

    return replace(
        source,
        fields=(*fields, *new_fields, *labels[:0].fields()),
        tables=tables,
        names=tuple(labels.names),
        recipe=labels.recipe,
        class_codes=labels.class_codes,
    )
