"""Small things on roofs. Each is a fraction of the encoder's patch, so it is told by how it differs from the roof."""

import numpy as np
from scipy.spatial import cKDTree

from ou3d.core.cpus import cpu_count
from ou3d.files.layouts import GRAINS, Scene
from ou3d.geometry.groups import connected_groups, group_cells, group_max, group_mean, within

BEARINGS = np.exp(2j * np.pi * np.arange(12) / 12).view(float).reshape(-1, 2)
STRAYS = 2  # bearings that may disagree
RING = 1.3  # metres from a place to the roof that it is compared with, and so the most that a detail can measure
RISE = 0.4, 3.0  # metres; what is higher hangs over the roof
CONTRAST = 0.15  # in the logarithms of red, green and blue, beyond the roof's own mottling
WALL = 65  # degrees
FEWEST = 2  # cells


def details(scene: Scene, raised: bool) -> np.ndarray:
    """Flags the grains that stand out of a roof, by being `raised` or else by colour alone."""
    roofs = _Roofs(scene)
    found = roofs.raised()
    if not raised:  # what is raised has a colour and a shadow of its own
        found = roofs.spotted() & ~roofs.near(found, RING) & (not scene.painted)
    cells = roofs.places[found]
    pairs = cKDTree(scene.xyz[cells, :2]).query_pairs(2 * roofs.cell, output_type="ndarray")
    group = connected_groups(len(cells), *pairs.T)
    kept = np.isin(roofs.column, roofs.column[cells[np.bincount(group)[group] >= FEWEST]])
    if raised:  # its top and its walls, but not the roof that shares a cell with them
        on_top = roofs.z > roofs.top - RISE[0]
        kept &= on_top | (scene.trait("slope")[scene.superpoints[GRAINS]] > WALL)
    return group_mean(scene.superpoints[GRAINS], kept) >= 1 / 3


def log_colour(scene: Scene) -> np.ndarray:
    """Of each voxel. Differences are then the same in sun and shade, and the offset quiets the darkest."""
    return np.log(scene.rgb + np.float32(20))


class _Roofs:
    """What is seen from above. Each method gives a value for each of `places`: the voxels on or beside a roof."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.cell, self.z = scene, 1.5 * scene.survey.voxel, scene.xyz[:, 2]
        self.column = group_cells(np.floor(scene.xyz[:, :2] / self.cell).astype(np.int64))
        self.top = group_max(self.column, self.z)[self.column]
        self.places = np.flatnonzero(self.z == self.top)
        roof, foliage = (scene.trait(name)[scene.superpoints[GRAINS, self.places]] for name in ("roof", "foliage"))
        self.roof, self.tree = self.places[roof > 0.5], cKDTree(scene.xyz[self.places[roof > 0.5], :2])
        self.places = self.places[self.near(roof > 0.5, RING) & (foliage < 0.9)]

    def near(self, flags: np.ndarray, reach: float) -> np.ndarray:
        xy = self.scene.xyz[self.places, :2]
        return within(reach, xy[flags], xy)

    def around(self, values: np.ndarray, radius: float) -> np.ndarray:
        """[places, bearings, ...]: the roof's values on a ring, or NaN where there is none."""
        ring = self.scene.xyz[self.places, None, :2] + radius * BEARINGS
        nearest = self.tree.query(ring, distance_upper_bound=1.2 * self.cell, workers=cpu_count())[1]
        return np.insert(values[self.roof], len(self.roof), np.nan, axis=0)[nearest]

    def raised(self) -> np.ndarray:
        """Above where the roof leads from nearly every side, which a ridge or the tip of a hipped roof is not."""
        inner, outer = self.around(self.z, RING), self.around(self.z, 1.5 * RING)
        inner[~(np.abs(inner - outer) < RING)] = np.nan
        led = np.maximum(inner, 3 * inner - 2 * outer)
        # From beyond a ridge the roof leads too high, so the opposite side has a say.
        expected = np.maximum(inner, np.fmin(led, np.roll(led, len(BEARINGS) // 2, axis=1)))
        rise = self.z[self.places, None] - expected
        least = np.sort(rise)[:, STRAYS]  # NaN comes last
        return (np.isfinite(rise).mean(1) > 0.6) & (least > RISE[0]) & (least < RISE[1])

    def spotted(self) -> np.ndarray:
        """Of another colour than an even roof that lies all around."""
        colour = log_colour(self.scene)
        ring = self.around(colour, RING)
        usual = np.sort(ring, axis=1)[:, len(BEARINGS) // 2]
        mottling = np.sort(np.square(ring - usual[:, None]).mean(2))[:, -1 - STRAYS] ** 0.5
        level = (np.abs(self.around(self.z, RING) - self.z[self.places, None]) < 1.3 * RING).mean(1) > 0.9
        return level & (np.square(colour[self.places] - usual).mean(1) ** 0.5 > CONTRAST + 2 * mottling)
