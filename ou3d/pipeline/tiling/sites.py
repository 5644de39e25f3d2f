"""Which files belong together. The files of a site lend each other margins."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.files.clouds import Cloud, metre_converter, read_chunks
from ou3d.files.clouds.appearance import Appearance, agreed
from ou3d.files.clouds.reading import read_appearance
from ou3d.files.clouds.sources import open_source
from ou3d.files.clouds.units import Frame
from ou3d.files.clouds.unusable import tally
from ou3d.geometry.coordinates import Coordinates
from ou3d.geometry.points import Points
from ou3d.settings import Reading
from ou3d.settings.tiling import Tiling

TILE_POINTS = 5_000_000  # the most in one scene, margin included
GAP = 5.0  # metres between the edges of files that still abut
OVERLAP = 0.4  # of the smaller file's area: more is a repeat scan of the same place


@dataclass(frozen=True)
class Site:
    files: tuple[Path, ...]
    reading: Reading

    @cached_property
    def appearances(self) -> list[Appearance]:
        return agreed([read_appearance(path, self.reading) for path in self.files])

    @property
    def coordinates(self) -> Coordinates:
        """As the first usable points set them, for all."""
        clouds = (cloud for path in self.files for cloud in read_chunks(path, self.reading))
        return Coordinates(next(cloud for cloud in clouds if cloud.usable.any()), self.reading)

    def chunks(self, left_out: Sequence[Counter[str]] = ()) -> Iterator[tuple[int, int, Points]]:
        """The file's number, the index of the first point, and the points, all by one conversion to metres.

        Each file's unusable points are added to its counter in `left_out`.
        """
        convert = None
        for number, path in enumerate(self.files):
            start = 0
            for cloud in read_chunks(path, self.reading, appearance=self.appearances[number]):
                if left_out:
                    left_out[number].update(tally(cloud.left_out))
                if convert is None and cloud.usable.any():
                    convert = metre_converter(cloud, self.reading)
                yield number, start, Points.of(cloud, convert(cloud.xyz) if convert else cloud.xyz)
                start += len(cloud.xyz)


def needs_tiles(site: Site, tiling: Tiling) -> bool:
    """Whether a site is more than one file that fits in one scene."""
    with suppress(UserError):  # as in find_sites
        return len(site.files) > 1 or open_source(site.files[0], site.reading).count > (
            0 if tiling.tile_size else TILE_POINTS
        )
    return False


def find_sites(paths: Sequence[Path], reading: Reading, mosaic: bool) -> list[Site]:
    """Files that abut in one declared CRS, or with `mosaic` all of them; every other file is a site of its own."""
    frames: dict[Frame, list[Path]] = defaultdict(list)
    for path in paths if len(paths) > 1 else ():
        with suppress(UserError):  # a bad file stands alone, and is reported when its turn comes
            if (frame := open_source(path, reading).frame).crs or mosaic:
                frames[next((known for known in frames if known == frame), frame)].append(path)
    if mosaic and len(frames) > 1:
        first, second = (files[0] for files in list(frames.values())[:2])
        raise UserError(f"{first} and {second} differ in CRS or unit; reproject one, or leave out --mosaic")
    groups: list[list[Path]] = []
    for files in frames.values():
        for boxes in _boxes(files, reading) if len(files) > 1 else ():
            groups += [list(boxes)] if mosaic else _abutting(boxes)
    grouped = {path for group in groups for path in group}
    return [Site(tuple(group), reading) for group in [*groups, *([path] for path in paths if path not in grouped)]]


def _boxes(files: list[Path], reading: Reading) -> list[dict[Path, np.ndarray]]:
    """West, south, east and north of each file in metres, apart for files with and without colour or intensity."""
    kinds: dict[tuple, dict[Path, np.ndarray]] = defaultdict(dict)
    convert = None
    for path in track(files, "extents", len(files)):
        with suppress(UserError):
            ends, cloud = [], None
            for cloud in read_chunks(path, reading):
                if cloud.usable.any():
                    convert = convert or metre_converter(cloud, reading)
                    ends.append(np.percentile(convert(cloud.xyz[cloud.usable])[:, :2], [0.01, 99.99], axis=0))
            if cloud and ends:
                kinds[_appearance(cloud)][path] = np.append(np.min(ends, (0, 1)), np.max(ends, (0, 1)))
    return list(kinds.values())


def _appearance(cloud: Cloud) -> tuple[bool, bool]:
    return cloud.rgb is None, cloud.intensity is None


def _abutting(boxes: dict[Path, np.ndarray]) -> list[list[Path]]:
    low, high = np.split(np.array(list(boxes.values())), 2, axis=1)
    area, group = (high - low).prod(axis=1), np.arange(len(boxes))
    touching, repeats = [], []
    for i in range(len(boxes)):
        shared = np.minimum(high[i], high[:i]) - np.maximum(low[i], low[:i])
        repeat = shared.clip(0).prod(axis=1) > OVERLAP * np.minimum(area[i], area[:i])
        touching += [(i, j) for j in np.flatnonzero((shared > -GAP).all(axis=1) & ~repeat)]
        repeats += [(i, j) for j in np.flatnonzero(repeat)]
    for i, j in touching:
        joined = np.where(group == group[i], group[j], group)
        if not any(joined[a] == joined[b] for a, b in repeats):  # two epochs must not meet through a neighbour
            group = joined
    return [[path for path, own in zip(boxes, group, strict=True) if own == number] for number in np.unique(group)]
