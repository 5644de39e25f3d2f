"""A COLMAP model, as text or binary. Its points are not read."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.photos.photo import Lens, Photo, rigid

MODELS = {  # by COLMAP's number: the name and the parameters
    0: ("SIMPLE_PINHOLE", "f cx cy"),
    1: ("PINHOLE", "fx fy cx cy"),
    2: ("SIMPLE_RADIAL", "f cx cy k1"),
    3: ("RADIAL", "f cx cy k1 k2"),
    4: ("OPENCV", "fx fy cx cy k1 k2 p1 p2"),
    5: ("OPENCV_FISHEYE", "fx fy cx cy k1 k2 k3 k4"),
    6: ("FULL_OPENCV", "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6"),
    8: ("SIMPLE_RADIAL_FISHEYE", "f cx cy k1"),
    9: ("RADIAL_FISHEYE", "f cx cy k1 k2"),
}
PARAMETERS = {name: parameters.split() for name, parameters in MODELS.values()}

Shot = tuple[str, int, list[float]]  # an image's name, its camera, and the quaternion and translation from the world


def find_model(folder: Path) -> Path | None:
    """The cameras file of a model, or of a project's first model."""
    places = (
        folder / place / f"cameras.{kind}" for place in (".", "sparse", "sparse/0", "0") for kind in ("bin", "txt")
    )
    return next(filter(Path.is_file, places), None)


def read_model(cameras: Path, images: Path | None) -> list[Photo]:
    near = (folder / "images" for folder in cameras.resolve().parents[:3])
    images = images or next(filter(Path.is_dir, near), None)
    if images is None:
        raise UserError(f"there is no images folder beside the model {cameras.parent}; say where it is with --images")
    lenses_of, shots_of = (_binary_lenses, _binary_shots) if cameras.suffix == ".bin" else (_text_lenses, _text_shots)
    with cameras.open("rb") as camera_file, cameras.with_stem("images").open("rb") as image_file:
        lenses, shots = dict(lenses_of(camera_file)), sorted(shots_of(image_file))
    photos = []
    for name, camera, pose in shots:
        file, to_world = images / name.replace("\\", "/"), np.linalg.inv(rigid(pose[:4], pose[4:]))
        photos.append(Photo(name.rsplit(".", 1)[0], to_world, lenses[camera], (file,), partial(Image.open, file)))
    return photos


def _parameters(model: str) -> list[str]:
    if model not in PARAMETERS:
        raise UserError(f"COLMAP's camera model {model} is not supported; run `colmap image_undistorter` first")
    return PARAMETERS[model]


def _lens(model: str, width: int, height: int, values: list[float]) -> Lens:
    given = dict(zip(_parameters(model), values, strict=True))

    def terms(names: str) -> tuple[float, ...]:
        return tuple(given.get(name, 0.0) for name in names.split())

    focal = (given["f"], given["f"]) if "f" in given else (given["fx"], given["fy"])
    fisheye = terms("k1 k2 k3 k4") if "FISHEYE" in model else None
    distortion = terms("k1 k2 p1 p2 k3 k4 k5 k6") if "k1" in given and not fisheye else None
    return Lens((width, height), focal, (given["cx"], given["cy"]), distortion, fisheye)


def _text_lenses(file: BinaryIO) -> Iterator[tuple[int, Lens]]:
    for line in filter(_has_data, file):
        number, model, width, height, *values = line.decode().split()
        yield int(number), _lens(model, int(width), int(height), list(map(float, values)))


def _text_shots(file: BinaryIO) -> Iterator[Shot]:
    for line in filter(_has_data, file):
        _, *pose, camera, name = line.decode().strip().split(maxsplit=9)
        yield name, int(camera), list(map(float, pose))
        file.readline()  # the image's key points, or a blank line if it has none


def _has_data(line: bytes) -> bool:
    return line.strip()[:1] not in (b"", b"#")


def _binary_lenses(file: BinaryIO) -> Iterator[tuple[int, Lens]]:
    for _ in range(*_unpack(file, "Q")):
        number, code, width, height = _unpack(file, "IiQQ")
        model = MODELS[code][0] if code in MODELS else f"number {code}"
        yield number, _lens(model, width, height, _unpack(file, f"{len(_parameters(model))}d"))


def _binary_shots(file: BinaryIO) -> Iterator[Shot]:
    for _ in range(*_unpack(file, "Q")):
        _, *pose, camera = _unpack(file, "I7dI")
        yield b"".join(iter(lambda: _unpack(file, "c")[0], b"\0")).decode(), camera, pose
        file.seek(24 * _unpack(file, "Q")[0], 1)  # key points


def _unpack(file: BinaryIO, layout: str) -> list:
    return list(struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}"))))
