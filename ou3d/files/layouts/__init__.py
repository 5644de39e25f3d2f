"""What the stages hand to one another, in memory and, under the same names, in HDF5.

Lengths are metres. Coordinates are measured from the survey's origin, with Z up. A camera's x runs to the right,
y down and z forward; the pixel (0, 0) covers u and v from 0 to 1.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, eye_array

from ou3d.core.hub import Space
from ou3d.settings.profiles import PROFILES, Profile

GRAINS, PARTS, WHOLES = range(3)  # the levels of a scene's superpoints
RENDER, PHOTO = "render", "photo"  # the sources of views


@dataclass(frozen=True)
class Survey:
    """What is decided once for a whole run, so that every part of it is seen alike."""

    kind: str  # aerial, street or indoor
    origin: tuple[float, float, float]  # in the cloud's frame, as metres; anchors the voxel and window grids
    voxel: float  # close to the spacing of the points
    intensity_range: tuple[float, float]  # the values taken as darkest and brightest

    @property
    def profile(self) -> Profile:
        return PROFILES[self.kind]


@dataclass(frozen=True)
class Drape:
    """An orthophoto, in squares of a grid through the survey's origin."""

    resolution: float  # metres per pixel
    squares: np.ndarray  # int64 [squares, 2]: how many squares east, and how many south
    rgba: np.ndarray  # uint8 [squares, 224, 224, 4]; alpha is 0 where the photo has nothing


@dataclass(frozen=True)
class Scene:
    """A cloud thinned to voxels, measured and cut into superpoints."""

    survey: Survey
    voxel_of_point: np.ndarray  # int32 [points in the file]; -1 for unusable points
    xyz: np.ndarray  # float32 [voxels, 3]
    rgb: np.ndarray  # uint8 [voxels, 3]
    painted: bool  # the cloud had no colour, so rgb is made from its geometry
    superpoints: np.ndarray  # int32 [3, voxels]: nested grains, parts and wholes
    traits: dict[str, np.ndarray]  # float16 [grains] each: height, top, foliage, slope, and so on; NaN where unknown
    contacts: csr_array  # float32 [grains, grains]: how much each touches, and resembles, the next
    looks: np.ndarray  # float32 [parts, 12 to 16]: appearance and place, scaled so that look-alikes lie within about 1
    peers: csr_array | None = None  # float32 [parts, parts]: weights, summing to 1, over each part's look-alikes
    core: tuple[float, float, float, float] | None = None  # of a tile: west, south, east, north; the rest is margin
    shapes: dict[str, np.ndarray] | None = None  # uint8 [grains] each: 255 √(the chance of that shape)
    intensity: np.ndarray | None = None  # uint8 [voxels], from the survey's darkest to its brightest
    echo: np.ndarray | None = None  # uint8 [voxels]: 255 times the share of pulses that came back again
    votes: np.ndarray | None = (
        None  # int8 [voxels, 3]: the way to its object's middle, and a radius (0 if it sprawls, -1 for the terrain)
    )
    drape: Drape | None = None  # with --ortho; a features file does without it

    @property
    def shows_only_shape(self) -> bool:
        """Painted views of the outdoors tell nothing that the shape network has not."""
        return self.painted and self.survey.profile.outdoors

    def trait(self, name: str) -> np.ndarray:
        return self.traits[name].astype(np.float32)


@dataclass(frozen=True)
class Camera:
    """A pinhole or orthographic camera. The optional fields describe a real one's lens."""

    rotation: np.ndarray  # [3, 3], from the scene's axes to the camera's
    position: np.ndarray  # [3]
    focal: float  # pixels; for an orthographic camera, pixels per metre
    width: int  # pixels
    height: int  # pixels
    orthographic: bool
    resolution: float  # metres per pixel at what the camera is aimed at
    weight: float  # of this view's features beside those of others
    focal_y: float | None = None  # pixels, if it differs from focal
    centre: tuple[float, float] | None = None  # pixels: the principal point, if it is not the middle of the image
    distortion: tuple[float, ...] | None = None  # [8]: k1, k2, p1, p2, k3, k4, k5, k6 of OpenCV's lens model
    fisheye: tuple[float, ...] | None = None  # [4]: k1 to k4 of OpenCV's fisheye model, in place of distortion
    overview: bool | None = None  # true if this is one of the coarse views from above that make up the overview


@dataclass(frozen=True, eq=False)
class View:
    """A picture of a scene."""

    camera: Camera
    rgb: np.ndarray  # uint8 [height, width, 3]
    depth: np.ndarray  # float32 [height, width], along the camera's z; infinite where nothing is
    index: np.ndarray  # int32 [height, width], the voxel shown; -1 where nothing is
    source: str | None = None  # render or photo


@dataclass(frozen=True)
class Masks:
    """The regions of one view, and a feature for each."""

    region: np.ndarray  # int32 [height, width]; -1 for none
    features: np.ndarray  # float16 [regions, width of the space], normalised
    weight: np.ndarray  # float32 [regions]: how far to trust each feature, from its view and its size there
    level: int | None  # which of the scene's superpoints the regions are, if any
    superpoint: np.ndarray | None  # int32 [regions]


@dataclass(frozen=True)
class Hits:
    """The voxels that one view sees, each with the region that it falls in."""

    voxel: np.ndarray  # int32 [hits]
    region: np.ndarray  # int32 [hits]
    source: str | None = None  # that of the view
    overview: bool | None = None  # that of its camera


@dataclass(frozen=True)
class Features:
    """A feature for every voxel, factored: voxel v has weights[unit_of_voxel[v]] @ table @ head."""

    space: Space
    unit_of_voxel: np.ndarray  # int32 [voxels]; the voxels of a unit share their feature
    weights: csr_array  # float32 [units, rows]
    table: np.ndarray  # float16 [rows, width of the table]
    head: np.ndarray | None  # float32 [width of the table, width of the space]
    seen: np.ndarray  # bool [voxels]; the others borrow their feature from nearby
    sample: np.ndarray  # bool [voxels]: the balanced sample to train on
    photographed: np.ndarray | None = None  # bool [voxels], if any view was a photo: one has a part in the feature
    overview: np.ndarray | None = None  # float16 [wholes, width of the space], from the overview's cameras alone

    @classmethod
    def blank(cls, scene: Scene, space: Space) -> Features:
        """For a question that does not look at them."""
        unseen, one = np.zeros(len(scene.xyz), bool), csr_array(np.ones((1, 1), np.float32))
        return cls(space, unseen.astype(np.int32), one, np.zeros((1, 0), np.float16), None, unseen, unseen)

    def coarse(self, scene: Scene) -> Features:
        """Those of the overview, if there is one."""
        if self.overview is None:
            return self
        each = eye_array(len(self.overview), dtype=np.float32, format="csr")
        return replace(self, unit_of_voxel=scene.superpoints[WHOLES], weights=each, table=self.overview)

    def vectors(self, units: np.ndarray) -> np.ndarray:
        """The features of a few units, written out: float32 [units, width of the space]."""
        weights = self.weights[units]
        rows = np.unique(weights.indices)
        narrow = weights[:, rows] @ self.table[rows].astype(np.float32)
        return narrow if self.head is None else narrow @ self.head

    def row_products(self, vectors: np.ndarray) -> np.ndarray:
        """Dot products [rows, vectors]. Only the table's rows meet the vectors; units just mix their results."""
        narrow = vectors.T if self.head is None else self.head @ vectors.T
        blocks = range(0, len(self.table), 16384)
        return np.concatenate([self.table[i : i + 16384].astype(np.float32, copy=False) @ narrow for i in blocks])

    def pooling(self, group: np.ndarray, voxels: np.ndarray | slice = slice(None)) -> csr_array:
        """The matrix [groups, units] that averages features over groups of these voxels."""
        share = (1 / np.bincount(group)).astype(np.float32)[group]
        return csr_array((share, (group, self.unit_of_voxel[voxels])), (group.max() + 1, self.weights.shape[0]))

    def show_more_than_shape(self, scene: Scene) -> bool:
        return not scene.shows_only_shape or self.photographed is not None


@dataclass(frozen=True)
class PointLabels:
    """The result for each point."""

    label: np.ndarray  # uint16 [points]: 0 for none, i for the i-th class
    score: np.ndarray  # float32 [points], 0-1
    height: np.ndarray  # float16 [points], above the ground; some classification codes depend on it
