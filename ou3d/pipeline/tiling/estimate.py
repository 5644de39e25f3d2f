"""What a run will cost, before it starts."""

from dataclasses import dataclass

import numpy as np

from ou3d.geometry.groups import group_cells, group_members
from ou3d.pipeline.tiling.census import CELL, Census, margin
from ou3d.settings import Planning
from ou3d.views.aim import heading, looking
from ou3d.views.eye_level import SIZE, STRIDE
from ou3d.views.plan import WINDOW, finest_resolution

# Measured on two cores with the default model; docs/results.md has the machine.
SECONDS_TO_START, SECONDS_PER_WINDOW, SECONDS_PER_POINT = 1.5, 0.05, 2.2e-6
BYTES_TO_START, BYTES_PER_POINT = 1.0e9, 250


@dataclass(frozen=True)
class Estimate:
    points: int
    tiles: int
    windows: int
    seconds: float  # after start-up
    memory: float  # bytes at the peak


def estimate(census: Census, planning: Planning, asked_size: float | None) -> Estimate:
    side = census.tile_size(asked_size)
    tile, population = census.tile_populations(side) if side else (np.zeros(len(census.cells), int), census.counts)
    with_margin = (1 + 2 * margin(side) / side) ** 2 if side else 1
    windows = sum(_windows(census.cells[members], census, planning) for members in group_members(tile))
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
        for azimuth, dip, coarser, _ in census.survey.profile.sheets
    )
    if census.survey.profile.eye_level:
        count += round(4 * (SIZE / WINDOW) ** 2 * len(xy) * (CELL / STRIDE) ** 2 / 2)  # rooms half fill their cells
    return count
