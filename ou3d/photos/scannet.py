"""ScanNet's frames, exported to color, depth, pose and intrinsic folders, or still in their .sens file."""

import io
import re
import struct
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.photos.photo import Lens, Photo

SENSOR_SIZES = ((1296, 968), (640, 480))
CENTRED = 0.06  # share of the image by which a principal point may miss its middle
JPEG, ZLIB = 2, 1  # a .sens file's codes for compression


def read_export(folder: Path) -> list[Photo]:
    images = [file for file in folder.glob("color/[!.]*") if file.suffix.lower() in (".jpg", ".jpeg", ".png")]
    images.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.stem))
    if not images:
        raise UserError(f"{folder / 'color'} has no JPEG or PNG image; export the frames there")
    matrix = _matrix(folder / "intrinsic/intrinsic_color.txt", 3)
    depth_file = folder / "intrinsic/intrinsic_depth.txt"
    depth_matrix = _matrix(depth_file, 3) if depth_file.is_file() else matrix
    with Image.open(images[0]) as first:
        lens = _lens(matrix, first.size)
    photos = []
    for image in images:
        pose, depth = _matrix(folder / f"pose/{image.stem}.txt", 4), folder / f"depth/{image.stem}.png"
        files = (image, depth) if depth.is_file() else (image,)
        read_depth = partial(_exported_depth, depth, depth_matrix) if depth in files else None
        photos.append(Photo(image.stem, pose, lens, files, partial(Image.open, image), read_depth))
    return photos


def read_sens(path: Path) -> list[Photo]:
    """Only the frames' headers are read now: a recording holds gigabytes."""
    with path.open("rb") as file:
        version, name_length = struct.unpack("<IQ", file.read(12))
        file.seek(name_length if version == 4 else 0, 1)
        colour_matrix, _, depth_matrix, _ = np.frombuffer(file.read(256), "<f4").reshape(4, 4, 4)
        *coding, width, height, depth_width, depth_height, per_metre, count = struct.unpack("<2i4IfQ", file.read(36))
        if (version, *coding) != (4, JPEG, ZLIB):
            raise UserError(f"{path} is not a .sens file of version 4 with JPEG and zlib frames; export its frames")
        lens, depth_lens = Lens.of(colour_matrix, (width, height)), Lens.of(depth_matrix, (depth_width, depth_height))

        def block(start: int, size: int) -> bytes:
            with path.open("rb") as again:
                again.seek(start)
                return again.read(size)

        def colour(start: int, size: int) -> Image.Image:
            return Image.open(io.BytesIO(block(start, size)))

        def depth(start: int, size: int) -> tuple[np.ndarray, Lens]:
            values = np.frombuffer(zlib.decompress(block(start, size)), "<u2")
            return values.reshape(depth_height, depth_width) / per_metre, depth_lens

        photos = []
        for number in range(count):
            *pose, _, _, colour_size, depth_size = struct.unpack("<16f4Q", file.read(96))
            start = file.tell()
            loaders = partial(colour, start, colour_size), partial(depth, start + colour_size, depth_size)
            photos.append(Photo(str(number), np.reshape(pose, (4, 4)), lens, (path,), *loaders))
            file.seek(colour_size + depth_size, 1)
    return photos


def _matrix(path: Path, side: int) -> np.ndarray:
    """Windows writes a lost pose as -1.#INF."""
    if not path.is_file():
        raise UserError(f"{path} is missing; export the poses and intrinsics with the frames")
    try:
        matrix = np.loadtxt(re.sub(r"1\.#\w+", "inf", path.read_text("utf-8-sig")).splitlines(), ndmin=2)
    except ValueError:
        matrix = np.empty((0, 0))
    if matrix.shape not in ((side, side), (4, 4)):
        raise UserError(f"{path} is not a {side} by {side} matrix of numbers; export it again")
    return matrix


def _exported_depth(path: Path, matrix: np.ndarray) -> tuple[np.ndarray, Lens]:
    with Image.open(path) as image:
        if not image.mode.startswith("I"):
            raise UserError(f"{path} is not a 16-bit image of millimetres; export it again, or give --no-depth-images")
        return np.asarray(image) / 1000, _lens(matrix, image.size)


def _lens(matrix: np.ndarray, size: tuple[int, int]) -> Lens:
    """Exports are often shrunk and keep their intrinsics, whose own size shows only in the principal point."""
    twice = 2 * np.array(Lens.of(matrix, size).centre)
    for calibrated in size, *SENSOR_SIZES:
        if np.abs(twice / calibrated - 1).max() < 2 * CENTRED:
            return Lens.of(matrix, calibrated)
    across, down = twice / size
    cropped = abs(across - down) > 2 * CENTRED * across
    return Lens.of(matrix, size if cropped else (size[0] * across, size[1] * across))
