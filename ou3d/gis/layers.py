"""Objects as a GeoPackage, GeoJSON or CSV. Class names are only ever values, never the names of fields or layers."""

import csv
import json
import logging
import warnings
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ou3d.gis.grid import Grid
from ou3d.gis.objects import Objects

log = logging.getLogger(__name__)

LAYER = "objects"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_objects(objects: Objects, names: tuple[str, ...], grid: Grid, path: Path, recipe: str) -> None:
    table = {
        "id": np.arange(1, len(objects.label) + 1),
        "class": np.array(names, object)[objects.label - 1],
        **dict(zip("xy", objects.position.T, strict=True)),
        "area": objects.area,
        "height": objects.height,
        "points": objects.points,
        "score": objects.score,
    }
    if grid.on_earth:
        table |= zip(("longitude", "latitude"), grid.degrees(objects.position).round(7).T, strict=True)
    if path.suffix.lower() == ".csv":
        _write_csv(table, path)
    elif path.suffix.lower() == ".gpkg":
        _write_geopackage(table, objects.outline, grid, path, recipe)
    else:
        _write_geojson(table, objects.outline, grid, path, recipe)


def read_recipe(path: Path) -> str | None:
    try:
        if path.suffix.lower() == ".gpkg":
            return (pyogrio.read_info(path, LAYER)["layer_metadata"] or {}).get("ou3d_recipe")
        return json.loads(path.read_bytes()).get("ou3d_recipe")
    except (DataLayerError, DataSourceError, ValueError):
        return None


def _rows(table: dict[str, np.ndarray]) -> list[dict]:
    return [dict(zip(table, row, strict=True)) for row in zip(*(each.tolist() for each in table.values()), strict=True)]


def _write_csv(table: dict[str, np.ndarray], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table))
        writer.writeheader()
        for row in _rows(table):  # the apostrophe stops a spreadsheet from running a name as a formula
            writer.writerow(row | {"class": "'" * row["class"].lstrip(" ").startswith(FORMULA_STARTS) + row["class"]})


def _write_geopackage(table: dict[str, np.ndarray], outline: np.ndarray, grid: Grid, path: Path, recipe: str) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            pyogrio.raw.write(
                path,
                shapely.to_wkb(outline),
                list(table.values()),
                list(table),
                layer=LAYER,
                driver="GPKG",
                geometry_type="MultiPolygon",
                crs=grid.crs and grid.crs.to_wkt(),
                layer_metadata={"ou3d_recipe": recipe},
                dataset_options={"VERSION": "1.2"},  # GDAL before 3.7 warns of later ones
            )
        except (DataLayerError, DataSourceError) as error:
            raise OSError(str(error)) from error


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
