"""Classes, codes or elevations as a cloud-optimised GeoTIFF."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil

from ou3d.core.errors import UserError
from ou3d.gis.ground import terrain_of
from ou3d.gis.inputs import Inputs
from ou3d.gis.kinds import asprs_class
from ou3d.gis.mosaic import WIDEST_GAP, Mosaic, Window
from ou3d.language.scheme import Class, plain_name, read_scheme

log = logging.getLogger(__name__)

MOST_CELLS = 1_000_000  # on a side
NO_LEVEL = -9999.0
UNCLASSIFIED = Class("other", (), code=1)
SPARSE = 0.01  # of its extent: files so far apart get no overviews, which would be made of the emptiness too

Painter = Callable[[Window], np.ndarray]


def write_raster(mosaic: Mosaic, inputs: Inputs, path: Path, recipe: str) -> None:
    (west, south), (east, north) = mosaic.blocks.bounds + [[0], [1]]
    if max(east - west, north - south) > MOST_CELLS:
        raise UserError(f"the raster would be over {MOST_CELLS:,} cells across; give a larger --cell, or fewer files")
    grid, kind, draft = mosaic.grid, inputs.exporting.raster, mosaic.folder / "draft.tif"
    (across, up), levels = grid.step, kind not in ("classes", "codes")
    crs = grid.crs_with_heights if kind in ("terrain", "surface") else grid.crs
    profile = {
        "width": east - west,
        "height": north - south,
        "transform": rasterio.Affine(across, 0, west * across, 0, -up, north * up),
        "crs": crs and crs.to_wkt(),
        "dtype": "float32" if levels else "uint8" if len(inputs.names) < 256 else "uint16",
        "nodata": NO_LEVEL if levels else 0,
    }
    paint, storage = PAINTERS[kind](mosaic, inputs), {"compress": "deflate", "sparse_ok": True, "bigtiff": "if_safer"}
    with rasterio.open(draft, "w", "GTiff", count=1, tiled=True, **profile, **storage) as raster:
        raster.set_band_description(1, "class" if kind == "classes" else kind)
        raster.update_tags(ou3d_recipe=recipe)
        if levels:
            raster.set_band_unit(1, grid.vertical_unit)
        elif kind == "codes":
            classes = _code_classes(inputs)
            colours = {code: inputs.colours[label] for label, each in classes.items() for code in each.every_code}
            raster.write_colormap(1, {code: tuple(rgb.tolist()) for code, rgb in colours.items() if code < 256})
        else:
            raster.write_colormap(1, dict(enumerate(map(tuple, inputs.colours.tolist()))))
            raster.update_tags(1, **{f"CLASS_{label}": inputs.names[label - 1] for label in inputs.wanted})
        for window in mosaic.windows(2 * WIDEST_GAP, whole=kind == "terrain"):
            (x, y), (xs, ys), values = window.corner, window.core, paint(window)[window.core]
            if levels:
                values = np.where(np.isfinite(values), values / grid.rise, NO_LEVEL)
            place = (north - y - ys.stop, north - y - ys.start), (x + xs.start - west, x + xs.stop - west)
            raster.write(values.T[::-1].astype(profile["dtype"]), 1, window=place)
    sparse = len(mosaic.blocks.filled) * mosaic.blocks.side**2 < SPARSE * (east - west) * (north - south)
    overviews = {"overviews": "NONE" if sparse else "AUTO", "resampling": "AVERAGE" if levels else "NEAREST"}
    rasterio.shutil.copy(draft, path, "COG", predictor="YES" if levels else "NO", **overviews, **storage)


def read_recipe(path: Path) -> str | None:
    with suppress(rasterio.RasterioIOError), rasterio.open(path) as raster:
        return raster.tags().get("ou3d_recipe")
    return None


def _classes(mosaic: Mosaic, inputs: Inputs) -> Painter:
    return lambda window: _topmost(window, inputs.only(window.cells["label"]))


def _codes(mosaic: Mosaic, inputs: Inputs) -> Painter:
    """A file's own classification where that is what its classes come from; otherwise each class's code."""
    classes = _code_classes(inputs)
    unknown = [inputs.names[label - 1] for label, each in classes.items() if each is UNCLASSIFIED]
    if unknown and not all(file.codes for file in inputs.files):
        log.warning(f"no code is known for {', '.join(unknown)[:200]}, so they get 1; give codes in a --scheme")

    def paint(window: Window) -> np.ndarray:
        cells = window.cells
        code = cells["code"] * (inputs.only(cells["label"]) > 0)
        for label, each in classes.items():
            rows = np.flatnonzero((cells["label"] == label) & (code == 0))
            code[rows] = each.code
            for limit, lower in each.code_below if len(rows) else ():
                height = cells["top"][rows] - terrain_of(mosaic, inputs).level(cells["at"][rows] + 0.5)
                code[rows[height < limit]] = lower
        return _topmost(window, code)

    return paint


def _code_classes(inputs: Inputs) -> dict[int, Class]:
    scheme = read_scheme(inputs.exporting.scheme).classes if inputs.exporting.scheme else ()
    given = {plain_name(each.name): each for each in scheme if each.code is not None and max(each.every_code) < 256}
    names = {label: inputs.names[label - 1] for label in inputs.wanted}
    return {label: given.get(plain_name(name)) or asprs_class(name) or UNCLASSIFIED for label, name in names.items()}


def _terrain(mosaic: Mosaic, inputs: Inputs) -> Painter:
    terrain = terrain_of(mosaic, inputs)

    def paint(window: Window) -> np.ndarray:
        level, mask = np.full(window.shape, np.nan), window.surveyed & window.core_mask
        level[mask] = terrain.level(np.argwhere(mask) + window.corner + 0.5)
        return level

    return paint


def _surface(mosaic: Mosaic, inputs: Inputs) -> Painter:
    shown = _chosen(inputs, ~inputs.are("low noise", "high noise"))
    return lambda window: window.filled(_highest(window, shown[window.cells["label"]]), -np.inf)


def _canopy(mosaic: Mosaic, inputs: Inputs) -> Painter:
    shown, terrain = _chosen(inputs, inputs.are("vegetation")), terrain_of(mosaic, inputs)
    if not shown.any():
        log.warning("no class is known to be vegetation, so the canopy is 0 everywhere; name its classes with --only")

    def paint(window: Window) -> np.ndarray:
        top = _highest(window, shown[window.cells["label"]])
        top[np.isfinite(top)] -= terrain.level(np.argwhere(np.isfinite(top)) + window.corner + 0.5)
        return window.filled(np.maximum(top, 0), np.nan)

    return paint


def _chosen(inputs: Inputs, usual: np.ndarray) -> np.ndarray:
    """Bool [1 + classes]: the labels in --only, or else the usual ones."""
    return usual if inputs.exporting.only is None else np.isin(np.arange(len(usual)), inputs.wanted)


def _highest(window: Window, shown: np.ndarray) -> np.ndarray:
    top = np.full(window.shape, -np.inf, np.float32)
    np.maximum.at(top, window.index, np.where(shown, window.cells["top"], -np.inf))
    return top


def _topmost(window: Window, values: np.ndarray) -> np.ndarray:
    """The value of the highest record in each cell, among those whose value is not 0."""
    raster, top = np.zeros(window.shape, np.uint16), _highest(window, values > 0)
    np.maximum.at(raster, window.index, values * (window.cells["top"] == top[window.index]))
    return window.filled(raster, 0)


PAINTERS = {"classes": _classes, "codes": _codes, "terrain": _terrain, "surface": _surface, "canopy": _canopy}
