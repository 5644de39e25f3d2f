"""Some of a scene's grains parted into objects, and what can be measured of each."""

from functools import cached_property

import numpy as np
from PIL import Image
from scipy.spatial import cKDTree

from ou3d.evidence.sources import Clues
from ou3d.files.layouts import GRAINS
from ou3d.geometry.groups import group_cells, group_max, group_mean
from ou3d.language.qualifiers import COLOURS
from ou3d.objects.columns import Columns, column_side
from ou3d.objects.separate import separate

SECTORS = 24


class Candidates:
    """Each property is an array [objects]; lengths are metres."""

    def __init__(self, clues: Clues, chosen: np.ndarray, known: np.ndarray | None = None) -> None:
        """`chosen` is a flag for each grain, and some are set. `known` numbers their objects, if that is known."""
        self.clues, scene = clues, clues.scene
        assert scene.votes is not None
        voxels = np.flatnonzero(chosen[scene.superpoints[GRAINS]])
        label = 0 * voxels if known is None else group_cells(known[scene.superpoints[GRAINS, voxels], None])
        columns, column = Columns.of(scene.survey, scene.xyz[voxels], label, scene.votes[voxels])
        number = separate(columns).astype(np.int32) - 1 if known is None else columns.keys[:, 0]
        kept = number[column] >= 0
        self.scene, self.count, self.side = scene, number.max() + 1, column_side(scene.survey)
        self.voxels, self.column, self.object = voxels[kept], column[kept], number[column][kept]
        self.grain = scene.superpoints[GRAINS, self.voxels]
        self.area = np.bincount(number + 1)[1:] * self.side**2

    def mean(self, per_grain: np.ndarray) -> np.ndarray:
        return group_mean(self.object, per_grain[self.grain])

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """[objects, vectors]: how much each looks like each phrase."""
        features = self.clues.features
        return features.pooling(self.object, self.voxels) @ features.weights @ features.row_products(vectors)

    @cached_property
    def afloat(self) -> np.ndarray:
        """The chance that the terrain nearest to it is water."""
        profile, shapes = self.scene.survey.profile, self.clues.shapes
        terrain = np.flatnonzero(self.clues.on_terrain)
        if "water" not in profile.shapes or not len(terrain):
            return np.ones(self.count)
        xy = self.clues.middles
        nearest = terrain[cKDTree(xy[terrain]).query(xy[self.grain[self._uppermost]])[1]]
        return group_mean(self.object[self._uppermost], shapes[profile.shapes.index("water"), nearest])

    @cached_property
    def top(self) -> np.ndarray:
        return group_max(self.object, self.scene.trait("height")[self.grain])

    @cached_property
    def _uppermost(self) -> np.ndarray:
        """Among `voxels`, the highest of each column: what is seen from above, with each place counted once."""
        z = self.scene.xyz[self.voxels, 2]
        highest = np.flatnonzero(z == group_max(self.column, z)[self.column])
        return highest[np.unique(group_cells(self.column[highest, None]), return_index=True)[1]]

    @cached_property
    def _plan(self) -> tuple[np.ndarray, np.ndarray]:
        """The object of each uppermost voxel, and where that voxel lies from the object's middle."""
        owner, xy = self.object[self._uppermost], self.scene.xyz[self.voxels[self._uppermost], :2]
        return owner, xy - group_mean(owner, xy)[owner]

    @cached_property
    def _sides(self) -> np.ndarray:
        """[objects, 2]: the width and length of a rectangle that is spread as it is."""
        owner, xy = self._plan
        moments = group_mean(owner, (xy[:, :, None] * xy[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
        return np.sqrt(12 * np.linalg.eigvalsh(moments).clip(0) + self.scene.survey.voxel**2)

    @property
    def width(self) -> np.ndarray:
        return self._sides[:, 0]

    @property
    def length(self) -> np.ndarray:
        return self._sides[:, 1]

    @property
    def slenderness(self) -> np.ndarray:
        return self.length / self.width

    @cached_property
    def level_share(self) -> np.ndarray:
        """Of what is seen from above."""
        return group_mean(self.object[self._uppermost], self.scene.trait("slope")[self.grain[self._uppermost]] < 10)

    @cached_property
    def roundness(self) -> np.ndarray:
        """Its shorter reaches from the middle as a share of its longer: 1 for a disc, and 0.8 for a square.

        The extremes are left out, so that a porch or a notch does not count.
        """
        owner, xy = self._plan
        sector = (np.arctan2(*xy.T) % (2 * np.pi) * SECTORS / (2 * np.pi)).astype(int) % SECTORS
        reach = np.zeros((self.count, SECTORS))
        np.maximum.at(reach, (owner, sector), np.linalg.norm(xy, axis=1))
        shorter, longer = np.quantile(reach, (0.15, 0.85), axis=1)
        return shorter / longer.clip(1e-6)

    @cached_property
    def _colours(self) -> tuple[np.ndarray, np.ndarray]:
        """The object and the HSV [3, voxels] of what is seen from above, or indoors of all of it."""
        seen = self._uppermost if self.scene.survey.profile.outdoors else slice(None)
        picture = Image.fromarray(self.scene.rgb[self.voxels[seen]][None])
        return self.object[seen], np.array(picture.convert("HSV"))[0].T / 255

    def share_of(self, colour: str) -> np.ndarray:
        owner, (hue, *others) = self._colours
        (first, last), *ranges = COLOURS[colour]
        inside = (360 * hue - first) % 360 <= ((last - first) % 360 or 360)
        for values, (low, high) in zip(others, ranges, strict=True):
            inside &= (low <= values) & (values <= high)
        return group_mean(owner, inside)
