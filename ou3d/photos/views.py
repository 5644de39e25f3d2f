"""Posed photographs as views of a scene, which every later stage takes as it does rendered ones."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.files.clouds.metres import Converter
from ou3d.files.layouts import PHOTO, Camera, View
from ou3d.photos.album import explained
from ou3d.photos.photo import Lens, Photo
from ou3d.views.lens import intrinsics
from ou3d.views.projection import Projected, Projector
from ou3d.views.render import z_buffer

log = logging.getLogger(__name__)

LEAST_COVER = 0.002  # share of a photo's pixels that must show the cloud
SENSOR_ERROR = 0.03  # share of its depth by which a depth image may differ from the cloud, pose error included
POOR_AGREEMENT = 0.25
REMEDY = "check that the poses are in the cloud's own coordinates and unit"


def photo_views(
    project: Projector, photos: Iterable[Photo], to_scene: Converter, longest_side: int, must_see: bool = True
) -> Iterator[tuple[Photo, View]]:
    """The photos that see the cloud. `to_scene` takes the cloud's own coordinates to the scene's."""
    total = kept = agreeing = compared = 0
    for total, photo in enumerate(photos, 1):  # noqa: B007
        with explained(f"the photo {photo.name} ({photo.files[0]})"):
            image = photo.colour()
            camera = _camera(photo, image.size, to_scene, longest_side)
            measured = _resampled(*photo.depth(), camera) if photo.depth else None
        projected = project(camera)
        depth, index = (part.cpu().numpy() for part in z_buffer(projected, camera.height, camera.width))
        if measured is not None:
            compared += int(np.sum((index >= 0) & np.isfinite(measured)))
            depth, index = _confirmed(projected, measured)
            agreeing += int(np.sum(index >= 0))
        with image, explained(f"the photo {photo.name} ({photo.files[0]})"):
            if np.mean(index >= 0) < LEAST_COVER:
                continue
            rgb = _pixels(image, camera)
        kept += 1
        resolution = float(np.median(depth[index >= 0])) / camera.focal
        yield photo, View(replace(camera, resolution=resolution), rgb, depth, index, PHOTO)
    if must_see and not kept:
        raise UserError(f"none of the {total} photos sees the cloud; {REMEDY}")
    if kept < total:
        log.info(f"{total - kept} of the {total} photos do not see the cloud: skipped")
    if agreeing < POOR_AGREEMENT * compared:
        log.warning(f"the depth images agree with the cloud on only {agreeing / compared:.0%} of pixels; {REMEDY}")


def _camera(photo: Photo, size: tuple[int, int], to_scene: Converter, longest_side: int) -> Camera:
    if (size[0] - size[1]) * (photo.lens.size[0] - photo.lens.size[1]) < 0:
        raise UserError(f"{photo.files[0]} has been turned since it was posed; give it as it was")
    shrink = min(longest_side / max(size), 1)
    width, height = (max(round(side * shrink), 1) for side in size)
    lens = photo.lens.resized((width, height))
    # A step along each of the camera's axes shows where any change of unit, up axis or projection takes them.
    position, *ends = to_scene(photo.pose[:3, 3] + np.vstack([np.zeros(3), photo.pose[:3, :3].T]))
    steps = np.array(ends) - position
    if not np.isfinite(steps).all() or np.linalg.cond(steps) > 1.05:
        raise UserError("poses need one unit of length on all three axes; convert the cloud and the poses to metres")
    left, _, right = np.linalg.svd(steps)
    (focal, focal_y), optics = lens.focal, (lens.centre, lens.distortion, lens.fisheye)
    return Camera(left @ right, position, focal, width, height, False, 1 / focal, 1.0, focal_y, *optics)


def _pixels(image: Image.Image, camera: Camera) -> np.ndarray:
    if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB").resize((camera.width, camera.height), reducing_gap=3.0))


def _resampled(depth: np.ndarray, lens: Lens, camera: Camera) -> np.ndarray:
    """A depth image on the camera's pixels, infinite where it has nothing. The two share their pose."""
    fx, fy, cx, cy = intrinsics(camera)
    lens = lens.resized((depth.shape[1], depth.shape[0]))
    columns = (np.arange(camera.width) + 0.5 - cx) / fx * lens.focal[0] + lens.centre[0]
    rows = (np.arange(camera.height) + 0.5 - cy) / fy * lens.focal[1] + lens.centre[1]
    lines = (
        np.floor(line).astype(int).clip(-1, side) + 1 for line, side in zip((rows, columns), depth.shape, strict=True)
    )
    sampled = np.pad(depth, 1)[np.ix_(*lines)]
    return np.where(sampled > 0, sampled, np.inf).astype(np.float32)


def _confirmed(projected: Projected, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Depth and index of the points that the depth image confirms; elsewhere, its own depth and -1.

    Where the two agree the cloud's depth is kept, so that back-projection's test need not allow for the sensor.
    """
    sensed = torch.from_numpy(measured).to(projected.depth.device)
    agrees = replace(projected, tolerance=projected.tolerance + SENSOR_ERROR * projected.depth).visible(sensed)
    kept = Projected(*(part[agrees] for part in vars(projected).values()))
    depth, index = (part.cpu().numpy() for part in z_buffer(kept, *measured.shape))
    slack = float(kept.tolerance.median()) if len(kept.point) else 0
    with np.errstate(invalid="ignore"):  # splats spill over edges, and the depth image knows where those are
        shown = (index >= 0) & (np.abs(depth - measured) <= slack + SENSOR_ERROR * depth)
    return np.where(shown, depth, measured), np.where(shown, index, -1)
