"""Reading and writing examples: spots in a CSV, and spots or areas in a vector layer."""

import csv
import logging
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError, first_line, require_file
from ou3d.files.atomic import atomic
from ou3d.files.clouds.fields import XYZ, candidates, plain, roles
from ou3d.files.clouds.text_layout import BLANKS, Dialect, is_comment, numbered_lines
from ou3d.files.layouts.lessons import Marks

log = logging.getLogger(__name__)

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", "")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NAMELESS = "add a field called class, or give all of them one with --examples-class"

Spot = tuple[float, float, float, str]


def read_marks(path: Path, one_name: str | None = None) -> Marks:
    """`one_name` is the class of them all, whatever the file says."""
    if not path.is_dir():  # some layers are folders
        require_file(path)
    marks = (_read_table if path.suffix.lower() in TEXT_SUFFIXES and path.is_file() else _read_layer)(path, one_name)
    if not marks.names:
        raise UserError(f"{path} holds no examples; add some, or leave out --examples")
    return marks


def marks_of(spots: Sequence[Spot], areas: Sequence[tuple[Any, str]] = (), crs: str | None = None) -> Marks:
    spot_names, area_names = [spot[3] for spot in spots], [name for _, name in areas]
    number = {name: index for index, name in enumerate(dict.fromkeys(spot_names + area_names))}
    outlines = b""
    if areas:
        import shapely

        outlines = shapely.geometrycollections([outline for outline, _ in areas]).wkb
    return Marks(
        tuple(number),
        np.array([spot[:3] for spot in spots], float).reshape(-1, 3),
        np.array([number[name] for name in spot_names], np.int32),
        np.frombuffer(outlines, np.uint8),
        np.array([number[name] for name in area_names], np.int32),
        crs,
    )


def marks_of_rows(rows: Iterable[Sequence]) -> Marks:
    """From x, y, z and a class, or x, y and a class."""
    spots: list[Any]
    try:
        spots = [(*map(float, row[:-1]), *[math.nan] * (len(row) == 3), row[-1].strip()) for row in map(tuple, rows)]
    except TypeError, ValueError, AttributeError, IndexError:
        spots = []
    if {len(spot) for spot in spots} != {4}:
        raise UserError('examples are a path or rows; give rows such as [(x, y, z, "car"), (x, y, "road")]')
    return marks_of(spots)


def write_spots(path: Path, spots: Iterable[Spot]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*XYZ, "class"])
        writer.writerows(
            [*("" if math.isnan(value) else value for value in xyz), as_cell(name)] for *xyz, name in spots
        )


def as_cell(name: str) -> str:
    """The apostrophe stops a spreadsheet from running a name as a formula."""
    return "'" * name.lstrip(" ").startswith(FORMULA_STARTS) + name


def _read_table(path: Path, one_name: str | None) -> Marks:
    lines = numbered_lines(path)
    dialect, header = _find_header(path, lines)
    role, width = roles(header), len(header)
    if not one_name and "classification" not in role:
        raise UserError(f"the examples in {path} have no class; {NAMELESS}")
    spots = []
    for number, line in lines:
        if is_comment(line) or (cells := dialect.cells(line)) == header:
            continue
        where, row = f"line {number} of {path}", dict(zip(header, cells, strict=False))
        if dialect.delimiter == " " and len(cells) > width:  # the last column may have several words
            row[header[-1]] = " ".join(cells[width - 1 :])
        elif len(cells) > width:
            raise UserError(f"{where} has {len(cells)} of {width} columns; put quotes round a cell that has a comma")
        x, y, z = (_coordinate(row.get(role.get(axis, "?"), ""), axis, where) for axis in XYZ)
        if not (name := one_name or row.get(role["classification"])):
            raise UserError(f"{where} has no class; add one, or remove the line")
        if not name.isprintable() and not name.replace("\xa0", " ").isprintable():
            raise UserError(f"{where} has a class that is not UTF-8 text; save the file as UTF-8")
        spots.append((x, y, z, name[1:] if as_cell(name[1:]) == name else name))
    return marks_of(spots, crs="EPSG:4326" if plain(role["y"]).startswith("lat") else None)


def _find_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[Dialect, list[str]]:
    for _, line in lines:
        if "\0" in line:
            raise UserError(f"{path} is not UTF-8 text; save it as UTF-8")
        for dialect in map(Dialect, ",;\t| "):
            if roles(header := dialect.cells(line.lstrip("#/ "))).keys() >= {"x", "y"}:
                return dialect, header
    raise UserError(f"{path} does not say which columns are x and y; begin it with the line x,y,z,class")


def _coordinate(cell: str, axis: str, where: str) -> float:
    if axis == "z" and cell in BLANKS:
        return math.nan
    if not Dialect(",").is_number(number := cell.replace(",", ".")) or not math.isfinite(float(number)):
        raise UserError(f"{where} has {cell[:30]!r} for {axis}; give a number such as 1234.5")
    return float(number)


def _read_layer(path: Path, one_name: str | None) -> Marks:
    if not (find_spec("pyogrio") and find_spec("shapely")):
        raise UserError(f'reading {path} needs the gis extra; run `pip install ".[gis]"` in your clone of ou3d')
    import shapely

    crs, shapes, names = _layer(path, one_name)
    if blank := sum(not name for name in names):
        log.warning(f"{blank:,} of the features in {path} have no class, and are left out")
    parts, owner = shapely.get_parts(shapes, return_index=True)
    named = [(part, names[i]) for part, i in zip(parts, owner, strict=True) if names[i] and not part.is_empty]
    if others := {part.geom_type for part, _ in named} - {"Point", "Polygon"}:
        raise UserError(f"{path} holds a {min(others)}; give points or polygons, for instance by buffering lines")
    # A GIS gives a height of 0 to a point that was drawn without one.
    spots = [(p.x, p.y, (p.has_z and p.z) or math.nan, name) for p, name in named if p.geom_type == "Point"]
    return marks_of(spots, [(shapely.force_2d(p), name) for p, name in named if p.geom_type == "Polygon"], crs)


def _layer(path: Path, one_name: str | None) -> tuple[str | None, np.ndarray, list[str]]:
    """The CRS, and each feature's shape and class."""
    import pyogrio.raw
    import shapely

    try:
        with warnings.catch_warnings(action="ignore"):  # of measures and curves, which it converts
            layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
            if len(layers) != 1:
                raise UserError(
                    f"{path} has {len(layers)} layers with shapes; save the examples as a file of their own"
                )
            about, _, geometry, columns = pyogrio.raw.read(path, layers[0])
        shapes = shapely.from_wkb(geometry, on_invalid="fix")
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        cause = first_line(error).partition("; ")[0]
        raise UserError(f"{path} cannot be read ({cause}); give a CSV, GeoPackage, GeoJSON or Shapefile") from error
    if one_name or not len(shapes):
        return about["crs"], shapes, [one_name or ""] * len(shapes)
    if not (fields := candidates(about["fields"], "classification")):
        raise UserError(f"the examples in {path} have no class; {NAMELESS}")
    values = columns[list(about["fields"]).index(fields[0])].tolist()
    return about["crs"], shapes, ["" if v is None or v != v else str(v).strip().removesuffix(".0") for v in values]
