"""A large site cut into tiles, and each tile's result."""

from dataclasses import dataclass

import numpy as np

from ou3d.files.layouts import Drape, PointLabels, Survey

MANIFEST = "manifest.h5"


@dataclass(frozen=True)
class Origins:
    """Where each point of a tile came from."""

    file: np.ndarray  # int32 [points], a position in the manifest's clouds
    index: np.ndarray  # int64 [points], in that file; -1 for a point of the margin, which another tile answers for


@dataclass(frozen=True)
class Tile:
    """The points of one square of a site, and of a margin around it."""

    survey: Survey
    core: tuple[float, float, float, float] | None  # west, south, east, north; absent if the tile is the whole site
    millimetres: np.ndarray  # int32 [points, 3], from the survey's origin
    rgb: np.ndarray | None  # uint8 [points, 3]
    intensity: np.ndarray | None  # float32 [points]
    echo: np.ndarray  # bool [points]: the pulse came back again from further on
    origins: Origins
    drape: Drape | None = None  # with --ortho


@dataclass(frozen=True)
class Manifest:
    """How clouds were cut. The clouds themselves are the file's parents."""

    reading: str  # JSON: the options that they were read with
    counts: np.ndarray  # int64 [clouds], of points
    fingerprints: np.ndarray  # bytes [tiles], of the files tile-00000.h5, tile-00001.h5 and so on beside this one
    holds: np.ndarray  # int32 [pairs, 2]: a tile, and a cloud that it answers for some points of
    shards: int  # tile i belongs to shard i % shards


@dataclass(frozen=True)
class TileLabels:
    """A tile's result, without its margin."""

    scheme: str  # JSON: the classes
    question: str  # a digest of the words and options, which the tiles of one result share
    origins: Origins
    labels: PointLabels
