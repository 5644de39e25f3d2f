"""Finding the photos of a cloud, in whichever layout they are."""

import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import fingerprint
from ou3d.files.clouds.nuscenes import root_of, versions
from ou3d.files.provenance import digest
from ou3d.photos import colmap, nuscenes, scannet
from ou3d.photos.photo import Photo
from ou3d.settings import Picking

log = logging.getLogger(__name__)

DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    OverflowError,
    struct.error,
    zlib.error,
    Image.DecompressionBombError,
)


def find_photos(cloud: Path, place: Path | None, images: Path | None, picking: Picking) -> list[Photo]:
    """The photos in `place`, or in its folder for this cloud; by default, those published with the cloud."""
    if place and not place.exists():
        raise UserError(f"{place} does not exist; check --from or --photos")
    place = place or (root_of(cloud) if cloud.name.endswith(".pcd.bin") else cloud.parent)
    with explained(f"the poses in {place}"):
        places = (place / cloud.stem, place / cloud.absolute().parent.name, place)
        found = next((photos for each in places if (photos := _read(each, cloud, images)) is not None), None)
    if found is None:
        raise UserError(
            f"{place} holds no posed photos; give a ScanNet export (color, pose and intrinsic) or .sens file, "
            "a COLMAP model, or nuScenes' root"
        )
    posed = [photo for photo in found if np.isfinite(photo.pose).all() and photo.pose[:3, :3].any()]
    if not posed:
        raise UserError(f"none of the {len(found)} photos in {place} has a pose; register them to the cloud first")
    if len(posed) < len(found):
        log.info(f"{len(found) - len(posed)} of the {len(found)} photos of {cloud.name} lost their pose: skipped")
    picked = posed[:: picking.every]
    for photo in picked:
        _check(photo, place)
    return picked if picking.depth_images else [replace(photo, depth=None) for photo in picked]


def album_digest(photos: list[Photo]) -> str:
    """Changes with any pose, lens or image."""
    files = dict.fromkeys(file for photo in photos for file in photo.files)
    return digest([(photo.pose.tolist(), photo.lens) for photo in photos], [fingerprint(file) for file in files])


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UserError(f"{what} cannot be read ({first_line(error)}); copy or export again") from error


def _read(place: Path, cloud: Path, images: Path | None) -> list[Photo] | None:
    if (place / "color").is_dir():
        return scannet.read_export(place)
    if cameras := colmap.find_model(place):
        return colmap.read_model(cameras, images)
    recordings = [place] if place.suffix == ".sens" and place.is_file() else list(place.glob("*.sens"))
    recordings = [file for file in recordings if len(recordings) == 1 or cloud.name.startswith(file.stem)]
    if recordings:
        return scannet.read_sens(recordings[0])
    return nuscenes.read_sample(place, cloud) if place.is_dir() and versions(place) else None


def _check(photo: Photo, place: Path) -> None:
    axes, lens = photo.pose[:3, :3], photo.lens
    if not (np.allclose(axes.T @ axes, np.eye(3), atol=0.01) and np.linalg.det(axes) > 0):
        raise UserError(f"the pose of {photo.name} in {place} is scaled or mirrored; give a rotation and a position")
    if not all(0 < value < np.inf for value in (*lens.size, *lens.focal)):
        raise UserError(f"the photo {photo.name} in {place} has no size or focal length; correct its intrinsics")
    if not photo.files[0].is_file():
        raise UserError(f"the photo {photo.files[0]} is missing; put it back, or for COLMAP give --images")
