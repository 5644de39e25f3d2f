"""Objects as a layer or a table. Class names are only ever values, never the names of fields or layers."""

import csv
import json
import logging
import warnings
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ou3d.files.marks import as_cell
from ou3d.gis.grid import Grid
from ou3d.gis.objects import Objects

log = logging.getLogger(__name__)

LAYER = "objects"
DRIVERS = {  # with their options
    ".gpkg": ("GPKG", {"VERSION": "1.2"}),  # GDAL before 3.7 warns of later ones
    ".shp": ("ESRI Shapefile", {"DBF_DATE_LAST_UPDATE": "2000-01-01"}),  # so that the same objects give the same bytes
    ".fgb": ("FlatGeobuf", {}),
}


def write_objects(objects: Objects, names: tuple[str, ...], grid: Grid, path: Path, recipe: str) -> None:
    table = {
        "id": np.arange(1, len(objects.label) + 1),
        "class": np.array(names, object)[objects.label - 1],
        **dict(zip("xy", objects.position.T, strict=True)),
        **{name: objects.measures[name] for name in ("area", "height", "points", "score")},
    }
    if grid.on_earth:
        table |= zip(("longitude", "latitude"), grid.degrees(objects.position).round(7).T, strict=True)
    table |= objects.measures  # the rest come last, for scripts that count columns
    if path.suffix.lower() == ".csv":
        _write_csv(table, path)
    elif path.suffix.lower() in DRIVERS:
        _write_layer(table, objects.outline, grid, path, recipe)
    else:
        _write_geojson(table, objects.outline, grid, path, recipe)


def read_recipe(path: Path) -> str | None:
    try:
        if path.suffix.lower() == ".gpkg":
            return (pyogrio.read_info(path, LAYER)["layer_metadata"] or {}).get("ou3d_recipe")
        return json.loads(path.read_bytes()).get("ou3d_recipe")
    except DataLayerError, DataSourceError, ValueError:
        return None


def _rows(table: dict[str, np.ndarray]) -> list[dict]:
    columns = (np.where(each == each, each.astype(object), np.array(None)) for each in table.values())  # NaN is a blank
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _write_csv(table: dict[str, np.ndarray], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table))
        writer.writeheader()
        for row in _rows(table):  # the apostrophe stops a spreadsheet from running a name as a formula
            writer.writerow(row | {"class": as_cell(row["class"])})


def _write_layer(table: dict[str, np.ndarray], outline: np.ndarray, grid: Grid, path: Path, recipe: str) -> None:
    driver, options = DRIVERS[suffix := path.suffix.lower()]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            pyogrio.raw.write(
                path.with_suffix(suffix),  # GDAL knows only the lower case
                shapely.to_wkb(outline),
                list(table.values()),
                list(table),
                layer=None if suffix == ".shp" else LAYER,
                driver=driver,
                geometry_type="MultiPolygon",
                crs=grid.crs and grid.crs.to_wkt(),
                layer_metadata={"ou3d_recipe": recipe} if suffix == ".gpkg" else None,
                **options,
            )
        except (DataLayerError, DataSourceError) as error:
            raise OSError(str(error)) from error
    path.with_suffix(suffix).rename(path)


def _write_geojson(table: dict[str, np.ndarray], outline: np.ndarray, grid: Grid, path: Path, recipe: str) -> None:
    if grid.on_earth:
        outline = shapely.orient_polygons(shapely.transform(outline, lambda xy: grid.degrees(xy).round(8)))
    else:
        log.warning("with no CRS the GeoJSON holds local coordinates, which maps will misread as WGS 84; give --crs")
    features = [
        {"type": "Feature", "properties": row, "geometry": shape.__geo_interface__}
        for row, shape in zip(_rows(table), outline, strict=True)
    ]
    document = {"type": "FeatureCollection", "name": LAYER, "ou3d_recipe": recipe, "features": features}
    path.write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")), "utf-8")
