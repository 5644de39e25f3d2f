"""The class seen from above in each cell, as a GeoTIFF."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import rasterio

from ou3d.core.errors import UserError
from ou3d.gis.inputs import Inputs
from ou3d.gis.mosaic import WIDEST_GAP, Mosaic, Window

MOST_CELLS = 1_000_000  # on a side


def write_raster(mosaic: Mosaic, inputs: Inputs, path: Path, recipe: str) -> None:
    (west, south), (east, north) = mosaic.bounds + [[0], [1]]
    if max(east - west, north - south) > MOST_CELLS:
        raise UserError(f"the raster would be over {MOST_CELLS:,} cells across; give a larger --cell, or fewer files")
    across, up = mosaic.grid.step
    profile = {
        "width": east - west,
        "height": north - south,
        "transform": rasterio.Affine(across, 0, west * across, 0, -up, north * up),
        "crs": mosaic.grid.crs and mosaic.grid.crs.to_wkt(),
        "dtype": "uint8" if len(inputs.names) < 256 else "uint16",
    }
    storage = {"tiled": True, "compress": "deflate", "sparse_ok": True, "bigtiff": "if_safer"}
    with rasterio.open(path, "w", "GTiff", count=1, nodata=0, **profile, **storage) as raster:
        raster.write_colormap(1, dict(enumerate(map(tuple, inputs.colours.tolist()))))
        raster.set_band_description(1, "class")
        raster.update_tags(1, **{f"CLASS_{label}": inputs.names[label - 1] for label in inputs.wanted})
        raster.update_tags(ou3d_recipe=recipe)
        for window in mosaic.windows(WIDEST_GAP):
            (x, y), (xs, ys) = window.corner, window.core
            place = (north - y - ys.stop, north - y - ys.start), (x + xs.start - west, x + xs.stop - west)
            raster.write(_topmost(window)[window.core].T[::-1].astype(profile["dtype"]), 1, window=place)


def read_recipe(path: Path) -> str | None:
    with suppress(rasterio.RasterioIOError), rasterio.open(path) as raster:
        return raster.tags().get("ou3d_recipe")
    return None


def _topmost(window: Window) -> np.ndarray:
    """The label of the highest labelled point in each cell."""
    cells, top, label = window.cells, np.full(window.shape, -np.inf, np.float32), np.zeros(window.shape, np.uint16)
    np.maximum.at(top, window.index, np.where(cells["label"], cells["top"], -np.inf))
    np.maximum.at(label, window.index, cells["label"] * (cells["top"] == top[window.index]))
    return window.filled(label, 0)
