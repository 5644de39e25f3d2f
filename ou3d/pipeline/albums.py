"""The photos of each cloud or tile of a run."""

from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Cloud
from ou3d.files.layouts.tiles import MANIFEST
from ou3d.files.stage import Stage
from ou3d.geometry.coordinates import Coordinates, survey_coordinates
from ou3d.photos.album import album_digest, find_photos
from ou3d.photos.photo import Photo
from ou3d.scenes import SceneSource
from ou3d.settings import Picking, Reading

if TYPE_CHECKING:
    from ou3d.photos.seeing import Album


class Albums:
    def __init__(self, place: Path | None, picking: Picking) -> None:
        """With no `place`, each cloud's photos are those beside it."""
        self.picking = picking
        self._found = cache(lambda cloud: find_photos(cloud, place, picking.images and Path(picking.images), picking))
        self._digest = cache(lambda cloud: album_digest(self._found(cloud)))

    def options(self, clouds: Sequence[Path]) -> dict[str, object]:
        """For a recipe. Photos count by their content, wherever they are."""
        picked = {name: value for name, value in vars(self.picking).items() if name != "images"}
        return picked | {"photos": ",".join(map(self._digest, clouds))}

    def of(self, source: SceneSource) -> Album:
        coordinates, _ = survey_coordinates(source.cloud.locate(), source.cloud.reading)
        return self._album(clouds_of(source), coordinates)

    def of_arrays(self, cloud: Cloud, reading: Reading) -> Album:
        return self._album([Path("cloud")], Coordinates(cloud, reading))

    def _album(self, clouds: Sequence[Path], coordinates: Coordinates) -> Album:
        from ou3d.photos.seeing import Album

        # The files of a site may share their photos.
        photos: dict[tuple, Photo] = {(it.files, it.name): it for cloud in clouds for it in self._found(cloud)}
        return Album(list(photos.values()), coordinates, self.picking.longest_side)


def albums_for(photos: str | PathLike | None, picking: Picking) -> Albums | None:
    if photos is None and picking != Picking():
        raise UserError("--images, --every, --longest-side and --no-depth-images are about photos; give --photos too")
    return None if photos is None else Albums(Path(photos), picking)


def clouds_of(source: SceneSource) -> list[Path]:
    """A cloud itself, or those that a tile was cut from."""
    path = source.cloud.locate()
    if not source.is_tile:
        return [path]
    if not (path.parent / MANIFEST).is_file():
        raise UserError(f"photos are placed on {path} through its {MANIFEST}; put that beside it")
    clouds = Stage(path.parent / MANIFEST, "manifest").recipe.parents
    return [clouds[file].path for file in np.unique(Stage(path).read("tile/origins/file", np.ndarray))]
