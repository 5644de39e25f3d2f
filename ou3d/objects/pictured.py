"""Vehicles that are in the photo but not in the scan, which was flown at another time. They lie flat on the terrain."""

from functools import cache
from itertools import count
from math import hypot, prod
from statistics import geometric_mean

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from ou3d.core.cpus import cpu_count
from ou3d.evidence.sources import Clues
from ou3d.files.layouts import GRAINS, Scene, Survey
from ou3d.geometry.groups import connected_groups, group_cells, group_max, group_mean, group_members
from ou3d.language.knowledge import read_concepts
from ou3d.language.qualifiers import qualified
from ou3d.language.scheme import plain_name
from ou3d.objects.columns import column_side
from ou3d.objects.details import log_colour

HIGHEST = 2.0  # metres: under anything higher, the terrain has that thing's colours
CONTRAST = 0.2  # in the logarithms of red, green and blue
AROUND, SAMPLE = 256, 2.0  # samples of the terrain that give its colours, and the metres between them
COMMON = 0.25  # the share of those from which a colour is the terrain's own
PIXEL, HEADINGS = 0.25, np.exp(1j * np.pi * np.arange(12) / 12)
END = 3  # pixels beyond an outline's ends
WINDOWS = 4096  # held at once
FILLED, OVERLAP = 0.7, 0.1  # shares of an outline


def usual_sides(name: str, survey: Survey) -> list[float] | None:
    """The length and width of one, if a class is named after a vehicle and is seen from the air."""
    noun = plain_name(qualified(name, ())[0]).removesuffix("s")
    return None if survey.profile.reach else _vehicles(survey.kind).get(noun)


def usual_cells(name: str, survey: Survey) -> float:
    """The columns that such a one covers, or 0."""
    sides = usual_sides(name, survey)
    return prod((side - survey.voxel) / column_side(survey) + 1 for side in sides) if sides else 0


@cache
def _vehicles(scene_kind: str) -> dict[str, list[float]]:
    return {
        word.removesuffix("s"): [geometric_mean(concept.size_of(word)[side]) for side in ("length", "width")]
        for concept in read_concepts(scene_kind)
        if concept.drives
        for word in (*concept.words, *concept.kinds)
    }


def is_flown_apart(scene: Scene) -> bool:
    """A cloud that was made from its photos has neither intensity nor echoes."""
    return not scene.painted and (scene.intensity is not None or scene.echo is not None)


def outlines(clues: Clues, alike: np.ndarray, sides: list[float]) -> np.ndarray:
    """For each grain of the terrain, 0 or the number of a rectangle with these `sides` that odd colours fill.

    Only the grains that are `alike` are looked at.
    """
    scene, grain = clues.scene, clues.scene.superpoints[GRAINS]
    lying = clues.on_terrain[grain]
    column = group_cells((scene.xyz[:, :2] // column_side(scene.survey)).astype(np.int64))
    voxels = np.flatnonzero(alike[grain] & (group_max(column, scene.trait("height")[grain])[column] < HIGHEST))
    if not lying[voxels].any():
        return np.zeros(clues.grains, int)
    outline, colour, numbers = np.zeros(len(grain), int), log_colour(scene), count(1)
    xy, odd = scene.xyz[voxels, :2], _is_odd(scene, colour, voxels, lying)
    square = group_cells((xy // sides[1]).astype(np.int64))
    pairs = cKDTree(group_mean(square, xy)).query_pairs(2 * sides[1], output_type="ndarray")
    for rows in group_members(connected_groups(square.max() + 1, *pairs.T)[square]):
        outline[voxels[rows]] = _rectangles(xy[rows], odd[rows], sides, 1.5 * scene.survey.voxel, numbers)
    # Windows and a shadow tell a vehicle from a patch of other paving.
    light, owner = colour[voxels[odd]].mean(1), outline[voxels[odd]]
    spread = ndimage.standard_deviation(light, owner, np.arange(outline.max() + 1)) if odd.any() else np.zeros(1)
    outline *= (spread > CONTRAST / 2)[outline] & lying
    return csr_array((np.ones(len(grain)), (grain, outline))).argmax(1)


def _is_odd(scene: Scene, colour: np.ndarray, voxels: np.ndarray, lying: np.ndarray) -> np.ndarray:
    """Whether each of `voxels` is unlike every colour that is common on the terrain around it."""
    grain, sample = group_cells(scene.superpoints[GRAINS, voxels, None]), np.flatnonzero(lying)
    sample = sample[np.unique(group_cells((scene.xyz[sample, :2] // SAMPLE).astype(np.int64)), return_index=True)[1]]
    xy, own = group_mean(grain, scene.xyz[voxels, :2]), group_mean(grain, colour[voxels])
    near = cKDTree(scene.xyz[sample, :2]).query(xy, range(1, min(AROUND, len(sample)) + 1), workers=cpu_count())[1]
    alike = [np.square(colour[sample[each]] - own).mean(1) < CONTRAST**2 for each in near.T]
    return (np.mean(alike, axis=0) < COMMON)[grain]


def _rectangles(xy: np.ndarray, odd: np.ndarray, sides: list[float], reach: float, numbers: count) -> np.ndarray:
    """Each place's, or 0. They are laid where they fit best, until no more will."""
    half = int(hypot(*sides) / 2 / PIXEL) + END + 1
    at = tuple(((xy - xy.min(0)) / PIXEL).astype(int).T + 2 * half)
    pixels = np.indices([axis.max() + 2 * half + 1 for axis in at]).transpose(1, 2, 0)
    nearest = cKDTree(np.stack(at, 1)).query(pixels, distance_upper_bound=reach / PIXEL)[1]
    mask = ndimage.binary_closing(np.append(odd, False)[nearest], np.ones((3, 3)))

    x, y = (np.indices((2 * half + 1,) * 2) - half) * PIXEL
    turned = (x + 1j * y) * HEADINGS[:, None, None]
    along, across = np.abs(turned.real), np.abs(turned.imag)
    inside = (along < sides[0] / 2) & (across < sides[1] / 2)
    ends = (along < sides[0] / 2 + END * PIXEL) & (across < sides[1] / 2) & ~inside
    middles = np.argwhere(mask)
    windows = np.lib.stride_tricks.sliding_window_view(mask, x.shape)
    kernels = np.stack([inside, ends]).reshape(2, len(HEADINGS), -1).astype(np.float32)
    runs = np.array_split(middles - half, len(middles) // WINDOWS + 1)
    covered = [kernels @ windows[tuple(run.T)].reshape(-1, x.size).T.astype(np.float32) for run in runs]
    filled, beyond = np.concatenate(covered, 2) / kernels.sum(2, keepdims=True)
    # In a row the sides touch but the ends are clear, which tells which way they lie.
    fits, taken = (filled > FILLED) & (beyond < 1 - FILLED), np.zeros(mask.shape, int)
    for heading, middle in np.argwhere(fits)[np.argsort((beyond / 2 - filled)[fits], kind="stable")]:
        i, j = middles[middle] - half
        window = taken[i : i + len(x), j : j + len(x)]
        if (window[inside[heading]] > 0).mean() < OVERLAP:
            window[inside[heading]] = next(numbers)
    return taken[at]
