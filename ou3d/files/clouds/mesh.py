"""Turn triangles into evenly spread points, the same ones on every run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import RGB, XYZ
from ou3d.files.clouds.model import Reading, Source, Table
from ou3d.files.clouds.units import METRES_PER, Frame

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_DENSITY = 30  # points per square metre, as in SUM's released clouds
DEFAULT_COUNTS = (100_000, 20_000_000)  # the default density gives way outside this range
MOST_SAMPLES = 200_000_000
LARGEST_TEXTURE = 16384**2  # pixels


@dataclass
class Surface:
    """Triangles that share a texture, or have none."""

    corners: np.ndarray  # float64 [F, 3 corners, 3]
    texture: Image | None = None
    uv: np.ndarray | None = None  # [F, 3, 2], with v upwards
    colours: np.ndarray | None = None  # [F, 3, 3] on 0-255, for want of a texture
    face_fields: Table = field(default_factory=dict)  # [F] each
    corner_fields: Table = field(default_factory=dict)  # [F, 3] each; a sample takes its nearest corner's

    def areas(self) -> np.ndarray:
        edges = self.corners[:, 1:] - self.corners[:, :1]
        return np.nan_to_num(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2, posinf=0)


@contextmanager
def large_textures() -> Iterator[None]:
    """Photogrammetry makes textures that Pillow would refuse for their size."""
    from PIL import Image

    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, LARGEST_TEXTURE
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def sampled(format: str, surfaces: list[Surface], frame: Frame, reading: Reading) -> Source:
    areas = [surface.areas() for surface in surfaces]
    total = sum(area.sum() for area in areas)
    if not total:
        raise ValueError("its faces have no area")
    count = _count(total, frame.overridden(reading.crs, reading.unit, reading.up), reading.density)
    random = np.random.default_rng(0)
    # Even steps along the running total of area give each face its share, to within one point.
    ends = np.rint(np.cumsum(np.concatenate(areas)) * (count / total)).astype(int)
    shares = np.split(np.diff(ends, prepend=0), np.cumsum([len(area) for area in areas])[:-1])
    parts = [_sample(surface, share, random) for surface, share in zip(surfaces, shares, strict=True)]
    table = {
        name: np.concatenate([part.get(name, np.full(len(part["x"]), 128, np.uint8)) for part in parts])
        for name in dict.fromkeys(name for part in parts for name in part)  # only colour can be missing from a part
    }
    corners = np.concatenate([surface.corners.reshape(-1, 3) for surface in surfaces])
    bounds = np.array([np.nanmin(corners, axis=0), np.nanmax(corners, axis=0)])
    return replace(Source.of(format, table, frame), corners=bounds)


def _count(area: float, frame: Frame, density: float | None) -> int:
    square_metres = area * METRES_PER.get(frame.unit or "metre", 1) ** 2
    if density is None:
        return round(np.clip(square_metres * DEFAULT_DENSITY, *DEFAULT_COUNTS))
    count = round(square_metres * density)
    if not 0 < count <= MOST_SAMPLES:
        raise UserError(
            f"{density:g} points on each of {square_metres:.3g} square metres makes {count:,}, "
            f"outside 1 to {MOST_SAMPLES:,}; change --density, or --unit if the area is wrong"
        )
    return count


def _sample(surface: Surface, counts: np.ndarray, random: np.random.Generator) -> Table:
    faces = np.repeat(np.arange(len(counts)), counts)
    weights = random.dirichlet(np.ones(3), len(faces))

    def blend(at_corners: np.ndarray) -> np.ndarray:
        return sum((at_corners[faces, corner] * weights[:, corner, None] for corner in range(3)), start=np.zeros(1))

    table = dict(zip(XYZ, blend(surface.corners).T, strict=True))
    if surface.texture is not None and surface.uv is not None:
        table |= dict(zip(RGB, _texels(surface.texture, blend(surface.uv)).T, strict=True))
    elif surface.colours is not None:
        table |= dict(zip(RGB, np.rint(blend(surface.colours)).astype(np.uint8).T, strict=True))
    table |= {name: values[faces, weights.argmax(axis=1)] for name, values in surface.corner_fields.items()}
    return table | {name: values[faces] for name, values in surface.face_fields.items()}


def _texels(texture: Image, uv: np.ndarray) -> np.ndarray:
    pixels = np.asarray(texture.convert("RGB"))
    height, width, _ = pixels.shape
    u, v = np.nan_to_num(np.where((uv < 0) | (uv > 1), uv % 1, uv)).T
    return pixels[np.minimum((1 - v) * height, height - 1).astype(int), np.minimum(u * width, width - 1).astype(int)]
