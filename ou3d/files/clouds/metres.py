"""From a file's own coordinates to true metres with Z up."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.model import Cloud, Reading
from ou3d.files.clouds.units import METRES_PER, Frame

if TYPE_CHECKING:
    from pyproj import CRS

log = logging.getLogger(__name__)

SAMPLE = 20_000  # points that the site and the checks are judged from
SCALE_TOLERANCE = 0.02
EARTH_RADII = (6.34e6, 6.39e6)
REMEDY = "say what they are with --unit (metre, foot, millimetre, ...) or --crs (such as EPSG:4326)"

Converter = Callable[[np.ndarray], np.ndarray]


def to_metres(cloud: Cloud, reading: Reading = Reading()) -> np.ndarray:
    """float64 [N, 3]: the points in metres with Z up, not recentred."""
    return metre_converter(cloud, reading)(cloud.xyz)


def metre_converter(cloud: Cloud, reading: Reading = Reading()) -> Converter:
    """The conversion of `to_metres`, decided once so that every chunk or tile of a site gets the same one."""
    frame = Frame(cloud.crs, cloud.unit, cloud.vertical_unit, cloud.up)
    frame = frame.overridden(reading.crs, reading.unit, reading.up)
    usable = np.flatnonzero(cloud.usable)
    if not len(usable):
        return _rescaler(frame)
    sample = cloud.xyz[usable[:: -(-len(usable) // SAMPLE)]]
    convert = _projector(frame, sample) or _rescaler(frame)
    if not reading.unit:
        _check_plausible(convert(sample), len(usable), declared=frame.unit is not None)
    if frame.unit is None:
        _say_metres_are_assumed()
    return convert


@cache
def _say_metres_are_assumed() -> None:
    log.warning("no CRS or unit is declared, so coordinates are taken as metres (--unit and --crs say otherwise)")


def z_up(xyz: np.ndarray, up: str) -> np.ndarray:
    return xyz[:, [0, 2, 1]] * (1, -1, 1) if up == "y" else xyz


def _height_factor(frame: Frame) -> float:
    """Metres up per unit of Z. Heights share the horizontal unit unless they have their own or that is an angle."""
    angular = frame.crs is not None and frame.crs.is_geographic
    depth = frame.crs is not None and any(axis.direction == "down" for axis in frame.crs.axis_info)
    return frame.metres_per(frame.vertical_unit or (None if angular else frame.unit)) * (-1 if depth else 1)


def _rescaler(frame: Frame) -> Converter:
    across = frame.metres_per(frame.unit)
    factors = np.array([across, across, _height_factor(frame)])
    return lambda xyz: z_up(xyz, frame.up) * factors


def _projector(frame: Frame, sample: np.ndarray) -> Converter | None:
    """A projection on to a local map, if the CRS's own axes are not true lengths along the ground."""
    crs = frame.crs
    if crs is None or crs.geodetic_crs is None:
        return None
    import pyproj

    sample = z_up(sample, frame.up)
    if crs.is_geographic and frame.unit in METRES_PER and not _like_degrees(sample):
        return None  # --unit corrects a wrong CRS; on real degrees it can only mean the heights
    site = np.median(sample, axis=0)
    ellipsoid = crs.get_geod()
    assert ellipsoid is not None
    globe = f"+a={ellipsoid.a} +b={ellipsoid.b}"
    source = crs if crs.is_geocentric else crs.to_2d()
    try:
        to_degrees = pyproj.Transformer.from_crs(source, f"+proj=longlat {globe}", always_xy=True)
    except pyproj.exceptions.ProjError:
        return None  # a projection method that PROJ lacks: its unit is all there is to go by
    longitude, latitude, altitude = to_degrees.transform(*site)
    if crs.is_projected:
        if not _distorted(crs, site, to_degrees.transform):
            return None
    elif not (abs(longitude) <= 360 and abs(latitude) <= 90) or (crs.is_geocentric and abs(altitude) > 1e5):
        raise UserError(f"the coordinates cannot be in the declared CRS, {crs.name}; {REMEDY}")

    # A whole-degree meridian gives neighbouring tiles the same map, and errs in scale by under 0.01 %.
    local = pyproj.Proj(f"+proj=tmerc +lon_0={round(longitude)} {globe}")

    def project(xyz: np.ndarray) -> np.ndarray:
        xyz = z_up(xyz, frame.up)
        longitudes, latitudes, altitudes = to_degrees.transform(*xyz.T)
        heights = altitudes if crs.is_geocentric else xyz[:, 2] * _height_factor(frame)
        metres = np.column_stack([*local(longitudes, latitudes), heights])
        return np.where(np.isfinite(metres), metres, np.nan)

    return project


def _distorted(crs: CRS, site: np.ndarray, to_degrees: Callable) -> bool:
    """Whether a step on the map differs much from the same step on the ground."""
    import pyproj

    step = 100
    longitudes, latitudes = to_degrees(site[0] + np.array([0, step, 0]), site[1] + np.array([0, 0, step]))
    ellipsoid = crs.get_geod()
    assert ellipsoid is not None
    ground = ellipsoid.inv(longitudes[[0, 0]], latitudes[[0, 0]], longitudes[1:], latitudes[1:])[2]
    error = np.abs(ground / (step * crs.axis_info[0].unit_conversion_factor) - 1).max()
    if not error > SCALE_TOLERANCE:
        return False
    # Far outside a CRS's territory, the points were moved to a local origin and only the unit still holds.
    code = crs.to_2d().to_epsg()
    area = pyproj.CRS.from_epsg(code).area_of_use if code else crs.area_of_use
    if area is None:
        return True
    margin = 5
    span = (area.east - area.west) % 360 or 360
    within_longitudes = (longitudes[0] - area.west + margin) % 360 <= span + 2 * margin
    return bool(within_longitudes and area.south - margin <= latitudes[0] <= area.north + margin)


def _width_and_height(sample: np.ndarray) -> tuple[float, float]:
    """Extents that stray points do not stretch."""
    low, high = np.percentile(sample, [2, 98], axis=0, method="nearest")
    return float((high - low)[:2].max()), float((high - low)[2])


def _like_degrees(sample: np.ndarray) -> bool:
    """Degrees beside heights in metres make a needle, somewhere within the range of longitude and latitude."""
    width, height = _width_and_height(sample)
    x, y, _ = np.abs(np.median(sample, axis=0))
    return bool(max(x, y) <= 360 and min(x, y) <= 90 and 0 < width < 1 and (height > 50 * width or width < 0.02))


def _check_plausible(sample: np.ndarray, count: int, declared: bool) -> None:
    """Refuse supposed metres that no real scene could have."""
    site = np.median(sample, axis=0)
    if abs(site[2]) > 20_000 and EARTH_RADII[0] < np.linalg.norm(site) < EARTH_RADII[1]:
        raise UserError("the coordinates look geocentric; say so with --crs EPSG:4978, or deny it with --unit metre")
    if len(sample) < 10:
        return
    width, height = _width_and_height(sample)
    if _like_degrees(sample):
        raise UserError(f"the cloud is {width:.2g} wide, so its coordinates look like degrees, not metres; {REMEDY}")
    heights, counts = np.unique(sample[:, 2], return_counts=True)
    filler, others = heights[counts.argmax()], np.delete(heights, counts.argmax())
    if height > 9000 and counts.max() > 1 and len(others) > 1 and np.abs(others - filler).min() > 0.9 * height:
        raise UserError(
            f"many points have a height of {filler:.10g} m, far from all the others, which looks like a mark for "
            "no data; remove those points, or make their height -9999"
        )
    if height > 9000 or (not declared and _like_millimetres(sample, count, width, height)):
        raise UserError(
            f"the cloud would be {width:,.0f} m wide and {height:,.0f} m high, "
            f"so its coordinates look like a smaller unit than metres; {REMEDY}"
        )


def _like_millimetres(sample: np.ndarray, count: int, width: float, height: float) -> bool:
    """A room in millimetres is as tall as a mountain, and its points are further apart than a survey's."""
    if height > 2000:
        return True
    if width < 1000:
        return False
    from scipy.spatial import KDTree

    nearest = KDTree(sample).query(sample, k=[2])[0]
    spacing = np.median(nearest) * np.sqrt(len(sample) / count)  # on surfaces, spacing falls with the root of the count
    return bool(spacing > (2 if height > 1000 else 100))
