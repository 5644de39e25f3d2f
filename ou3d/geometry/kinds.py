"""Whether a cloud was taken from the air, from a street or in a room: each place shows a scanner other surfaces."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ou3d.geometry.groups import group_cells

SAMPLE, PROBES, NEIGHBOURS = 60_000, 3000, 16
FEWEST = 1000  # points; fewer show too little
HEADROOM = 1.9  # metres
BLOCK = 12.0  # metres: a square this wide on a roof mostly holds some ground too
CLOSE = 0.2  # metres between points, which any scanner achieves within a few metres of itself
WALLED = 0.08  # share of the points; from above, walls are only grazed and get a few in a hundred
FALLOFF = 3.0  # overlapping flight strips change the spacing by a factor of two, and range by far more
CEILED = 0.05  # share of the points
STOREYS, ROOMS = 6.0, 100.0  # without a ceiling, an interior is at most this high, and this many m² seen from the side


@dataclass(frozen=True)
class Signs:
    """Shares are of all the points."""

    width: float  # metres
    height: float  # metres
    spacing: float  # metres, where the points are densest
    falloff: float  # the spacing where the ground is thinly scanned, over that where it is densely scanned
    walls: float  # share on upright planes
    roofs: float  # share on other planes, overhead
    ceilings: float  # share on level planes, overhead, with something seen right under them


def kind_of(xyz: np.ndarray) -> str:
    """Aerial, unless the scanner was clearly on the ground; and then indoor if it was enclosed, or else street."""
    if len(xyz) < FEWEST or (signs := signs_of(xyz)).spacing > CLOSE:
        return "aerial"
    walled, small = signs.walls > WALLED, signs.height < STOREYS and signs.width * signs.height < ROOMS
    if walled and (small or signs.ceilings > max(CEILED, signs.roofs / 2)):
        return "indoor"
    roofless = walled and signs.walls > 2 * signs.roofs  # oblique photos get walls too, but with their roofs
    return "street" if roofless or (signs.walls > signs.roofs and signs.falloff > FALLOFF) else "aerial"


def signs_of(xyz: np.ndarray) -> Signs:
    sample = xyz[np.random.default_rng(0).choice(len(xyz), min(len(xyz), SAMPLE), replace=False)]
    low, high = np.percentile(sample, [1, 99], axis=0)
    distance, near = cKDTree(sample, balanced_tree=False).query(sample[:PROBES], NEIGHBOURS)
    around = sample[near] - sample[near].mean(1, keepdims=True)
    spread, axes = np.linalg.eigh(around.mT @ around)
    planar, upward, reach = spread[:, 0] < 0.1 * spread[:, 1], np.abs(axes[:, 2, 0]), distance[:, -1].clip(1e-3)
    raised, covering = (_above_lowest(sample, side)[:PROBES] > HEADROOM for side in (BLOCK, np.median(reach)))
    ground = reach[planar & (upward > 0.7) & ~raised]
    dense, thin = np.percentile(ground, [5, 95]) if len(ground) > PROBES / 20 else (1, 1)
    return Signs(
        width=(high - low)[:2].max(),
        height=(high - low)[2],
        spacing=np.percentile(reach, 10) * np.sqrt(np.pi / NEIGHBOURS * len(sample) / len(xyz)),
        falloff=thin / dense,
        walls=np.mean(planar & (upward < 0.3)),
        roofs=np.mean(planar & (upward > 0.7) & raised),
        ceilings=np.mean(planar & (upward > 0.95) & covering),
    )


def _above_lowest(xyz: np.ndarray, side: float) -> np.ndarray:
    """Heights above the bottom of each square column, less its lowest twentieth, which may be reflections."""
    column = group_cells(np.floor(xyz[:, :2] / side).astype(np.int64))
    count, order = np.bincount(column), np.lexsort([xyz[:, 2], column])
    return xyz[:, 2] - xyz[order[np.cumsum(count) - count + count // 20], 2][column]
