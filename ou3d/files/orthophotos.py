"""Orthophotos as people have them, read a window at a time as 8-bit colour with a mask."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import fingerprint
from ou3d.files.provenance import digest_values

SUFFIXES = (".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".webp", ".img", ".vrt", ".ecw", ".sid")
THUMBNAIL = 256  # pixels on a side
HOLE = 2  # pixels: the gaps that are closed, such as a photo made from points has


def orthophotos_in(place: Path) -> list[Path]:
    if not find_spec("rasterio"):
        raise UserError('--ortho needs the gis extra; run `pip install ".[gis]"` in your clone of ou3d')
    if not place.exists():
        raise UserError(f"{place} does not exist; check --ortho")
    if not place.is_dir():
        return [place]
    if found := sorted(file for file in place.glob("[!.]*") if file.suffix.lower() in SUFFIXES):
        return found
    raise UserError(f"the folder {place} has no {' '.join(SUFFIXES)} file; give --ortho one that has")


def orthophoto_digest(place: Path) -> str:
    """Changes with any photo, its world file, or what a virtual raster refers to."""
    files: list[Path] = []
    for path in orthophotos_in(place):
        with _opened(path) as raster:
            files += map(Path, raster.files)
    return digest_values([fingerprint(file) for file in files if file.is_file()])


class Orthophoto:
    def __init__(self, path: Path) -> None:
        with _opened(path) as raster:
            self.path, self.transform, self.size = path, raster.transform, (raster.width, raster.height)
            self.crs: str | None = raster.crs.to_wkt() if raster.crs else None
            roles = [role.name for role in raster.colorinterp]
            self.palette = np.array(list(raster.colormap(1).values()), np.uint8) if roles[0] == "palette" else None
            if raster.count < 3 and np.dtype(raster.dtypes[0]).kind != "u":
                raise UserError(f"{path} holds measurements, such as heights, and no picture; give --ortho a photo")
        if self.transform.is_identity or self.transform.is_degenerate:
            raise UserError(f"{path} does not say where it is; put its world file beside it, or give a GeoTIFF")
        if {"red", "green", "blue"} <= set(roles):
            self.bands = [roles.index(name) + 1 for name in ("red", "green", "blue")]
        else:
            self.bands = [1, 2, 3] if len(roles) >= 3 else [1, 1, 1]

    def sample(self, corners: np.ndarray, side: int) -> np.ndarray:
        """RGBA [side, side, 4] of a square. `corners` [3, 2] are the column and row of its top left, top right and
        bottom left."""
        from rasterio.windows import Window

        start, steps = corners[0], (corners[1:] - corners[0]) / side
        shrink = max(np.linalg.norm(steps, axis=1).min(), 1)
        around, rim = np.vstack([corners, corners[1] + corners[2] - start]), (HOLE + 1) * shrink
        low, high = np.floor(around.min(0) - rim).clip(0), np.minimum(np.ceil(around.max(0) + rim), self.size)
        if (high <= low).any():
            return np.zeros((side, side, 4), np.uint8)
        size = np.ceil((high - low) / shrink).astype(int)
        rgba = self._read(Window(*low, *(high - low)), (size[1], size[0]))
        rows, columns = np.mgrid[:side, :side] + 0.5
        place = (start + columns[..., None] * steps[0] + rows[..., None] * steps[1] - low) * size / (high - low)
        at = np.moveaxis(place[..., ::-1] - 0.5, -1, 0)
        sampled = np.stack([ndimage.map_coordinates(band, at, order=1, mode="grid-constant") for band in rgba], -1)
        known = sampled[..., 3:] >= 0.2  # as the very corner of a photo is
        return (known * np.rint(255 * sampled / sampled[..., 3:].clip(0.2))).astype(np.uint8)

    def _read(self, window: Any, shape: tuple[int, int]) -> np.ndarray:
        """Float32 [4, *shape] on 0-1: colour, and whether there is any. Where there is none, it is 0."""
        from rasterio.enums import Resampling

        with _opened(self.path) as raster:
            how = Resampling.average if self.palette is None else Resampling.nearest
            rgb = np.nan_to_num(raster.read(self.bands, window=window, out_shape=(3, *shape), resampling=how))
            known = raster.dataset_mask(window=window, out_shape=shape) > 0  # infrared is often declared as alpha
        if self.palette is not None:
            *colours, opacity = np.moveaxis(self.palette[rgb[0]], -1, 0)
            rgb, known = np.stack(colours), known & (opacity > 0)
        white, white_collar = self._levels
        known &= rgb.any(axis=0) & ~(white_collar & (rgb >= white).all(axis=0))
        if known.any() and not known.all():
            distance, (rows, columns) = ndimage.distance_transform_edt(~known, return_indices=True)
            rgb, known = rgb[:, rows, columns], distance <= HOLE
        return (np.vstack([(rgb / white).clip(0, 1), known[None]]) * known).astype(np.float32)

    @cached_property
    def _levels(self) -> tuple[float, bool]:
        """The value of white, and whether white fills a corner, as a collar that nobody declared does."""
        if self.palette is not None:
            return 255, False
        with _opened(self.path) as raster:
            white = 255.0
            if raster.dtypes[0] != "uint8":  # 16 bits hold 8, 11, 12 or 16
                values = raster.read(self.bands, out_shape=(3, THUMBNAIL, THUMBNAIL), masked=True).compressed()
                top = float(np.percentile(values[values > 0], 99.9)) if (values > 0).any() else white
                white = 65535 if top > 2**15 else 255 if 64 < top <= 255 else top
            ends = [((0, 1), (length - 1, length)) for length in self.size]
            corners = [raster.read(self.bands, window=(rows, columns)) for rows in ends[1] for columns in ends[0]]
        return white, any((corner >= white).all() for corner in corners)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rasterio

    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path.absolute()) as raster:
            yield raster
    except rasterio.errors.RasterioError as error:
        cause = first_line(error.__cause__ or error)
        raise UserError(f"{path} cannot be read as a photo ({cause}); give a GeoTIFF, or copy it again") from error
