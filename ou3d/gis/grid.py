"""Cells of a size in metres, laid along the axes of a cloud's own coordinates from their origin."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS, Transformer

from ou3d.files.clouds import Cloud, metre_converter, read_chunks
from ou3d.files.clouds.metres import z_up
from ou3d.geometry.points import Points
from ou3d.gis.inputs import Inputs
from ou3d.settings import Reading

FINEST_CELL, CELL_STEP = 0.2, 0.05  # metres, of the default cell
SQUARE = 4.0  # metres on a side of the squares that points are counted in


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    cell: float  # metres
    step: np.ndarray  # [2]: a cell's sides in the coordinates' own units
    to_metres: Callable[[np.ndarray], np.ndarray]  # [N, 3] to [N, 3]
    crs_with_heights: CRS | None
    vertical_unit: str
    rise: float  # metres up, per unit of Z

    @classmethod
    def of(cls, cloud: Cloud, inputs: Inputs) -> Grid:
        """From some points of a site, as `on_a_map` gives them."""
        to_metres = metre_converter(cloud, Reading(unit=inputs.reading.unit))
        cell = inputs.exporting.cell or _usual_cell(read_chunks(inputs.largest, inputs.reading), to_metres)
        nudge = 1e-4 if cloud.crs and cloud.crs.is_geographic else 1.0
        moves = np.vstack([nudge * np.eye(3, k=-1), (0, 0, 1)])
        site, east, north, above = to_metres(np.median(cloud.xyz[cloud.usable], axis=0) + moves)
        # Rounded, so that the site makes no difference to the grid where the scale hardly varies.
        step = [float(f"{cell * nudge / np.linalg.norm(moved - site):.4g}") for moved in (east, north)]
        unit = cloud.vertical_unit or (None if cloud.crs and cloud.crs.is_geographic else cloud.unit) or "metre"
        flat = cloud.crs and cloud.crs.to_2d()
        return cls(flat, cell, np.array(step), to_metres, cloud.crs, unit, float(above[2] - site[2]))

    @property
    def on_earth(self) -> bool:
        """A site's own grid may have a CRS too, but no longitudes."""
        return self.crs is not None and self.crs.geodetic_crs is not None

    def plan_metres(self, xy: np.ndarray) -> np.ndarray:
        return self.to_metres(np.pad(xy, ((0, 0), (0, 1))))[:, :2]

    def degrees(self, xy: np.ndarray) -> np.ndarray:
        """WGS 84 longitudes and latitudes [N, 2]."""
        return np.column_stack(Transformer.from_crs(self.crs, 4326, always_xy=True).transform(*xy.T))


def _usual_cell(chunks: Iterable[Cloud], to_metres: Callable[[np.ndarray], np.ndarray]) -> float:
    """About the spacing of the points. It takes a whole file: a chunk may be one flight line, or a COPC overview."""
    squares, counts = [], []
    for cloud in map(on_a_map, chunks):
        points = Points.of(cloud, to_metres(cloud.xyz))
        square, own = np.unique(np.floor(points.xyz[points.usable, :2] / SQUARE) @ (1, 1j), return_counts=True)
        squares.append(square)
        counts.append(own)
    count = np.bincount(np.unique(np.concatenate(squares), return_inverse=True)[1], np.concatenate(counts))
    # The lower quartile by point passes over both thinly hit water and many-layered trees.
    typical = np.percentile(count, 25, weights=count, method="inverted_cdf") if len(count) else 1
    return round(max(float(np.ceil(SQUARE / np.sqrt(typical) / CELL_STEP - 0.1)) * CELL_STEP, FINEST_CELL), 2)


def on_a_map(cloud: Cloud) -> Cloud:
    """The cloud with X and Y across the ground, which they are not if Y is up or the origin is the Earth's centre."""
    if cloud.up == "y":
        cloud = replace(cloud, xyz=z_up(cloud.xyz, cloud.up), up="z")
    if cloud.crs and cloud.crs.is_geocentric:
        xyz = np.column_stack(Transformer.from_crs(cloud.crs, 4979, always_xy=True).transform(*cloud.xyz.T))
        cloud = replace(cloud, xyz=xyz, crs=CRS(4979), unit="degree", vertical_unit="metre")
    return cloud
