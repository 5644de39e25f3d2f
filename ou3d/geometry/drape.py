"""Orthophotos laid over a scene: cut to its own grid, so that later stages need neither them nor any CRS."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.metres import z_up
from ou3d.files.clouds.units import parse_crs
from ou3d.files.layouts import Drape, Survey
from ou3d.files.orthophotos import Orthophoto, orthophotos_in
from ou3d.geometry.coordinates import Coordinates
from ou3d.geometry.groups import group_cells
from ou3d.geometry.points import Points
from ou3d.geometry.survey import finest_resolution
from ou3d.geometry.voxels import whole_millimetres

SIDE = 224  # pixels of a square
FINEST = 0.1  # metres a pixel; at less, a window holds too little of a street to tell what it is
CORNERS = np.array([[0, 0], [1, 0], [0, 1]])


class Draper:
    def __init__(self, place: Path, coordinates: Coordinates, survey: Survey) -> None:
        self.place, self.coordinates, self.survey = place, coordinates, survey
        self.photos = [Orthophoto(path) for path in orthophotos_in(place)]
        self._transformer = cache(self._transformer_to)
        # Pixels are halved while any photo has the detail, but no further than the points can carry it.
        self.resolution = finest_resolution(survey.voxel)
        detail = np.fmax.reduce([np.linalg.norm(it[1] - it[0]) for _, it in self._in_pixels(CORNERS * (1, -1))])
        while self.resolution / 2 >= max(FINEST, survey.voxel / 4) and self.resolution / 2 * detail > 0.75:
            self.resolution /= 2

    def __call__(self, xy: np.ndarray) -> Drape | None:
        """The squares under some places, which are measured from the origin. None if the photos have none of them."""
        squares, pictures = [], []
        for square in _squares(xy, self.resolution):
            rgba = np.zeros((SIDE, SIDE, 4), np.uint8)
            for photo, corners in self._meeting(square):
                rgba = np.where(rgba[..., 3:] > 0, rgba, photo.sample(corners, SIDE))
            if rgba.any():
                squares.append(square)
                pictures.append(rgba)
        return Drape(self.resolution, np.array(squares), np.array(pictures)) if squares else None

    def reaches(self, xy: np.ndarray) -> bool:
        return any(any(self._meeting(square)) for square in _squares(xy, self.resolution))

    def missed(self, name: Path | str) -> UserError:
        (x, y), (east, north, _) = self.photos[0].transform @ (0, 0), self._own(np.zeros(2))
        return UserError(
            f"{self.place} shows nothing of {name}: its corner is at {x:.7g}, {y:.7g} and the cloud's at {east:.7g}, "
            f"{north:.7g}; give --ortho a photo of this place, or the cloud's CRS with --crs"
        )

    def _meeting(self, square: np.ndarray) -> Iterator[tuple[Orthophoto, np.ndarray]]:
        for photo, corners in self._in_pixels((square + CORNERS) * (1, -1) * SIDE * self.resolution):
            around = np.vstack([corners, corners[1] + corners[2] - corners[0]])
            if (around.max(0) > 0).all() and (around.min(0) < photo.size).all():
                yield photo, corners

    def _in_pixels(self, xy: np.ndarray) -> Iterator[tuple[Orthophoto, np.ndarray]]:
        """The column and row of a few places in each photo; NaN if they are off its map."""
        own = np.array([self._own(place) for place in xy]).T
        for photo in self.photos:
            transformer = self._transformer(photo.crs)
            on_map = np.array((transformer.transform(*own) if transformer else own)[:2])
            yield photo, np.array(~photo.transform @ tuple(np.where(np.isfinite(on_map), on_map, np.nan))).T

    def _own(self, xy: np.ndarray) -> np.ndarray:
        return z_up(self.coordinates.own(np.append(xy, 0) + self.survey.origin)[None], self.coordinates.frame.up)[0]

    def _transformer_to(self, crs: str | None) -> Any:
        """If the photo or the cloud declares no CRS, they are taken to share their coordinates."""
        import pyproj

        own = self.coordinates.frame.crs
        if not (crs and own and own.geodetic_crs and (other := parse_crs(crs)).geodetic_crs):
            return None
        return pyproj.Transformer.from_crs(own if own.is_geocentric else own.to_2d(), other.to_2d(), always_xy=True)


def draped(points: Points, drape: Drape, survey: Survey) -> Points:
    """In the photo's colours. Where it has none, a point keeps its own, if it has any."""
    pixel = _pixels(points.xyz[points.usable, :2] - survey.origin[:2], drape.resolution)
    square = group_cells(np.vstack([drape.squares, pixel // SIDE]))
    picture = np.full(square.max() + 1, -1)
    picture[square[: len(drape.squares)]] = np.arange(len(drape.squares))
    picture = picture[square[len(drape.squares) :]]
    rgba = np.zeros((len(points.xyz), 4), np.uint8)
    rgba[points.usable] = drape.rgba[picture, pixel[:, 1] % SIDE, pixel[:, 0] % SIDE] * (picture >= 0)[:, None]
    if not (shown := rgba[:, 3] > 0).any():
        return points
    if points.rgb is None:
        return replace(points, rgb=rgba[:, :3], colourless=~shown)
    return replace(points, rgb=np.where(shown[:, None], rgba[:, :3], points.rgb))


def _pixels(xy: np.ndarray, resolution: float) -> np.ndarray:
    """Column and row. Whole millimetres, so that a tile's points fall where the cloud's do."""
    return whole_millimetres(xy).astype(np.int64) * (1, -1) // round(1000 * resolution)


def _squares(xy: np.ndarray, resolution: float) -> np.ndarray:
    squares = _pixels(xy, resolution) // SIDE
    return squares[np.unique(group_cells(squares), return_index=True)[1]]
