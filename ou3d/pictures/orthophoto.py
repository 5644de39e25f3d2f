"""A coloured cloud from straight above, as a picture that knows its place."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ou3d.files.atomic import atomic


def write_orthophoto(path: Path, xyz: np.ndarray, rgb: np.ndarray, pixel: float) -> None:
    """A PNG and its world file. Each pixel shows its highest point, or else the nearest pixel that has one."""
    west, north = xyz[:, 0].min(), xyz[:, 1].max()
    row, column = (np.array([north - xyz[:, 1], xyz[:, 0] - west]) / pixel).astype(int)
    shown, upwards = np.full((row.max() + 1, column.max() + 1), -1), np.argsort(xyz[:, 2])
    shown[row[upwards], column[upwards]] = upwards
    shown = shown[*ndimage.distance_transform_edt(shown < 0, return_distances=False, return_indices=True)]
    with atomic(path) as picture, atomic(path.with_suffix(".pgw")) as world:
        Image.fromarray(rgb[shown]).save(picture, "PNG")
        world.write_text("".join(f"{each}\n" for each in (pixel, 0, 0, -pixel, west + pixel / 2, north - pixel / 2)))
