"""Cells of a size in metres, laid along the axes of a cloud's own coordinates from their origin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS, Transformer

from ou3d.files.clouds import Cloud, metre_converter
from ou3d.geometry.points import Points
from ou3d.geometry.survey import measure_survey
from ou3d.settings import Reading

CELL_STEP = 0.05  # metres; default cells are multiples of this


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    cell: float  # metres
    step: np.ndarray  # [2]: a cell's sides in the coordinates' own units
    to_metres: Callable[[np.ndarray], np.ndarray]  # [N, 3] to [N, 3]

    @classmethod
    def of(cls, cloud: Cloud, reading: Reading, cell: float | None) -> "Grid":
        """From some points of a survey, as `on_a_map` gives them."""
        to_metres = metre_converter(cloud, Reading(unit=reading.unit))
        if cell is None:
            spacing = measure_survey(Points.of(cloud, to_metres(cloud.xyz)), "aerial").voxel
            cell = round(float(np.ceil(spacing / CELL_STEP - 1e-6)) * CELL_STEP, 2)
        nudge = 1e-4 if cloud.crs and cloud.crs.is_geographic else 1.0
        site, east, north = to_metres(np.median(cloud.xyz[cloud.usable], axis=0) + nudge * np.eye(3, k=-1))
        # Rounded, so that the site makes no difference to the grid where the scale hardly varies.
        step = [float(f"{cell * nudge / np.linalg.norm(moved - site):.4g}") for moved in (east, north)]
        return cls(cloud.crs and cloud.crs.to_2d(), cell, np.array(step), to_metres)

    @property
    def on_earth(self) -> bool:
        """A site's own grid may have a CRS too, but no longitudes."""
        return self.crs is not None and self.crs.geodetic_crs is not None

    def plan_metres(self, xy: np.ndarray) -> np.ndarray:
        return self.to_metres(np.pad(xy, ((0, 0), (0, 1))))[:, :2]

    def degrees(self, xy: np.ndarray) -> np.ndarray:
        """WGS 84 longitudes and latitudes [N, 2]."""
        return np.column_stack(Transformer.from_crs(self.crs, 4326, always_xy=True).transform(*xy.T))


def on_a_map(cloud: Cloud) -> Cloud:
    """The cloud with X and Y across the ground, which they are not if Y is up or the origin is the Earth's centre."""
    if cloud.up == "y":
        cloud = replace(cloud, xyz=cloud.xyz[:, [0, 2, 1]] * (1, -1, 1), up="z")
    if cloud.crs and cloud.crs.is_geocentric:
        xyz = np.column_stack(Transformer.from_crs(cloud.crs, 4979, always_xy=True).transform(*cloud.xyz.T))
        cloud = replace(cloud, xyz=xyz, crs=CRS(4979), unit="degree", vertical_unit="metre")
    return cloud
