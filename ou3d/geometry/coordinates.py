"""The way between a cloud's own coordinates and the metres of its scenes."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Cloud, metre_converter, read_chunks, read_cloud
from ou3d.files.clouds.units import Frame, parse_crs
from ou3d.files.layouts.tiles import MANIFEST, Manifest
from ou3d.files.stage import Stage, is_stage
from ou3d.geometry.groups import connected_groups
from ou3d.settings import Reading

NOWHERE = 1e12  # metres: where a place goes that cannot be projected


class Coordinates:
    def __init__(self, cloud: Cloud, reading: Reading) -> None:
        frame = Frame(cloud.crs, cloud.unit, cloud.vertical_unit, cloud.up)
        self.frame = frame.overridden(reading.crs, reading.unit, reading.up)
        self._to_metres, self._a_point = metre_converter(cloud, reading), cloud.xyz[cloud.usable.argmax()].copy()

    @property
    def is_map(self) -> bool:
        return self.frame.up == "z" and not (self.frame.crs and self.frame.crs.is_geocentric)

    def metres(self, xyz: np.ndarray, crs: str | None = None) -> np.ndarray:
        """`crs` is that of x and y, if it is not the cloud's. Heights are always the cloud's."""
        own, (x, y, z) = self.frame.crs, xyz.T
        # A GIS makes up a CRS for a layer that has none, and GeoJSON passes for degrees whatever it holds.
        if crs and own and own.geodetic_crs and (given := parse_crs(crs)).geodetic_crs:
            import pyproj

            if not given.is_geographic or (np.abs([x, y]) <= 360).all():
                x, y = pyproj.Transformer.from_crs(given.to_2d(), own.to_2d(), always_xy=True).transform(x, y)
        metres = self._to_metres(np.column_stack([x, y, z]))
        return np.where(np.isfinite(metres), metres, NOWHERE)

    def own(self, metres: np.ndarray) -> np.ndarray:
        """The way back for one point, by Newton's method."""
        point, step = self._a_point, 1e-4
        for _ in range(5):
            around = self._to_metres(point + step * np.eye(4, 3, -1))
            point = point + step * np.linalg.solve((around[1:] - around[0]).T, metres - around[0])
        return point.round(9 if self.frame.unit == "degree" else 4)


def survey_coordinates(path: Path, reading: Reading) -> tuple[Coordinates, np.ndarray]:
    """Those of a cloud or a tile, and the corners [2, 2] in plan of what it answers for, as metres."""
    if not is_stage(path):
        coordinates = Coordinates(cloud := read_cloud(path, reading), reading)
        xy = coordinates.metres(cloud.xyz[cloud.usable])[:, :2]
        return coordinates, np.stack([xy.min(axis=0, initial=NOWHERE), xy.max(axis=0, initial=-NOWHERE)])
    if not (path.parent / MANIFEST).is_file():
        raise UserError(f"examples are placed on {path} through its {MANIFEST}; put that beside it")
    tile, stage = Stage(path), Stage(path.parent / MANIFEST, "manifest")
    manifest, file = stage.read("manifest", Manifest), tile.read("tile/origins/file", np.ndarray)[0]
    files = len(manifest.counts)
    site = connected_groups(files + len(manifest.fingerprints), files + manifest.holds[:, 0], manifest.holds[:, 1])
    first = stage.recipe.parents[np.argmax(site == site[file])]  # its first points set the projection for all
    core = np.reshape(tile.summary["core"] or (-NOWHERE, -NOWHERE, NOWHERE, NOWHERE), (2, 2))
    coordinates = _of_site(first.path, first.fingerprint, Reading(**json.loads(manifest.reading)))
    return coordinates, core + tile.read("tile/survey/origin", tuple)[:2]


@lru_cache(4)
def _of_site(first: Path, _fingerprint: str, reading: Reading) -> Coordinates:
    chunks = (cloud for cloud in read_chunks(first, reading) if cloud.usable.any())
    return Coordinates(next(chunks, None) or read_cloud(first, reading), reading)
