"""One pass over a site, in bounded memory: what must be the same in all its tiles, and what they will cost."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ou3d.files.clouds import unusable
from ou3d.files.layouts import Survey
from ou3d.geometry.groups import group_cells, group_members
from ou3d.geometry.points import Points
from ou3d.geometry.survey import finest_resolution, lowest_values, measure_survey, origin_of
from ou3d.pipeline.tiling.sites import TILE_POINTS, Site
from ou3d.scenes import chosen_kind
from ou3d.settings import Planning
from ou3d.views.aim import WINDOW, heading, looking

MARGIN = 40.0  # metres: enough for the ground filter to see across a building
PATCH = 64.0  # metres on a side of the squares that are sampled whole
CELL = 8.0  # metres on a side of the squares that points are counted in
WINDOWS_IN_REACH = 20  # at eye level, for a square of cells as wide as such a view reaches
# Measured on two cores with the default model; docs/results.md has the machine.
SECONDS_TO_START, SECONDS_PER_WINDOW, SECONDS_PER_POINT = 4.0, 0.35, 9e-6
BYTES_TO_START, BYTES_PER_POINT = 1.4e9, 400


@dataclass(frozen=True)
class Census:
    survey: Survey
    counts: np.ndarray  # [files] of points
    cells: np.ndarray  # [occupied cells, 2], their centres from the survey's origin
    population: np.ndarray  # [occupied cells]

    def tile_size(self, asked: float | None) -> float | None:
        """None if the site fits in one scene. Otherwise whole windows fit a tile, so that none is encoded twice."""
        if asked or self.counts.sum() <= TILE_POINTS:
            return asked
        side = 16 * WINDOW * finest_resolution(self.survey.voxel)
        while side > CELL and self.tile_populations(side)[1].max() * (1 + 2 * margin(side) / side) ** 2 > TILE_POINTS:
            side /= 2
        return side

    def tile_populations(self, side: float) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's tile, and each tile's number of points."""
        tile = np.unique(np.floor(self.cells / side), axis=0, return_inverse=True)[1].ravel()
        return tile, np.bincount(tile, self.population)


def margin(side: float) -> float:
    return min(MARGIN, side / 2)


def take_census(site: Site, scene_kind: str, quiet: bool = False) -> Census:
    counts, lowest, sample = np.zeros(len(site.files), np.int64), np.empty((0, 3)), _Sample()
    keys, population = np.empty(0, np.int64), np.empty(0)
    left_out: list[Counter[str]] = [Counter() for _ in site.files]
    for file, _, points in site.chunks(left_out):
        counts[file] += len(points.xyz)
        xyz = points.xyz[points.used]
        if len(xyz):
            lowest = lowest_values(np.vstack([lowest, lowest_values(xyz)]))
            sample.add(xyz, None if points.intensity is None else points.intensity[points.used])
            new, number = np.unique(_cell_keys(xyz, CELL), return_counts=True)
            keys, cell = np.unique(np.append(keys, new), return_inverse=True)
            population = np.bincount(cell, np.append(population, number))
    if not len(keys):
        raise unusable.nothing_usable(site.files[0], left_out[0])
    for path, reasons in () if quiet else zip(site.files, left_out, strict=True):
        unusable.report(path, reasons)
    origin, sampled = origin_of(lowest), sample.points()
    survey = measure_survey(sampled, chosen_kind(sampled, scene_kind, None if quiet else site.files[0]), origin)
    centres = (np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1) - 2**30 + 0.5) * CELL - origin[:2]
    return Census(survey, counts, centres, population)


def _cell_keys(xyz: np.ndarray, side: float) -> np.ndarray:
    x, y = np.floor(xyz[:, :2].T / side).astype(np.int64) + 2**30
    return x << 32 | y


class _Sample:
    """The patches that come first in a fixed shuffle, up to TILE_POINTS. Being whole, they show the true spacing."""

    def __init__(self) -> None:
        self.pieces: list[np.ndarray] = []  # [rank, x, y, z and any intensity; points]
        self.last_rank = np.inf

    def add(self, xyz: np.ndarray, intensity: np.ndarray | None) -> None:
        rank = _cell_keys(xyz, PATCH).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12)
        kept, columns = np.flatnonzero(rank <= self.last_rank), [rank, *xyz.T, intensity]
        self.pieces.append(np.stack([column[kept] for column in columns if column is not None]))
        if sum(piece.shape[1] for piece in self.pieces) > 1.5 * TILE_POINTS:  # the slack makes this rare
            self._trim()

    def points(self) -> Points:
        self._trim()
        whole = np.hstack(self.pieces)
        return Points(whole[1:4].T, np.ones(whole.shape[1], bool), intensity=whole[4] if len(whole) > 4 else None)

    def _trim(self) -> None:
        ranks, counts = np.unique(np.concatenate([piece[0] for piece in self.pieces]), return_counts=True)
        self.last_rank = ranks[max(int((np.cumsum(counts) <= TILE_POINTS).sum()) - 1, 0)]
        self.pieces = [piece.compress(piece[0] <= self.last_rank, 1) for piece in self.pieces]


@dataclass(frozen=True)
class Estimate:
    points: int
    tiles: int
    windows: int
    seconds: float  # after start-up
    memory: float  # bytes at the peak


def estimate(census: Census, planning: Planning, asked_size: float | None, shows_more: bool) -> Estimate:
    """`shows_more` is whether there is colour, or another reason to look at an outdoor cloud."""
    side = census.tile_size(asked_size)
    tile, population = census.tile_populations(side) if side else (np.zeros(len(census.cells), int), census.counts)
    with_margin = (1 + 2 * margin(side) / side) ** 2 if side else 1
    windows = sum(_windows(census.cells[members], census, planning) for members in group_members(tile))
    windows *= shows_more or not census.survey.profile.outdoors
    points, largest = int(census.counts.sum()), population.max() if side else population.sum()
    seconds = SECONDS_PER_WINDOW * windows + SECONDS_PER_POINT * points * with_margin
    return Estimate(
        points, int(tile.max()) + 1, windows, seconds, BYTES_TO_START + BYTES_PER_POINT * largest * with_margin
    )


def _windows(xy: np.ndarray, census: Census, planning: Planning) -> int:
    if planning.preset == "paper":
        return (1 + planning.grid**2) * round(360 / planning.angle) * int(np.ceil(planning.image_size / WINDOW)) ** 2

    def occupied(places: np.ndarray, side: float) -> int:
        return int(group_cells(np.floor(places / side).astype(np.int64)).max()) + 1

    finest = planning.resolution or finest_resolution(census.survey.voxel)
    count = sum(
        occupied(xy @ looking(heading(azimuth, dip))[:2, :2].T, WINDOW * finest * coarser)
        for azimuth, dip, coarser, *_ in census.survey.profile.sheets
    )
    if reach := census.survey.profile.reach:
        count += round(WINDOWS_IN_REACH * len(xy) * (CELL / reach) ** 2)
    return count
