"""From the places that a user marked to the voxels of a scene."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ou3d.core.errors import UserError
from ou3d.files.layouts import Scene
from ou3d.files.layouts.lessons import Marks
from ou3d.geometry.coordinates import Coordinates
from ou3d.geometry.groups import group_any, group_cells, group_max
from ou3d.geometry.voxels import voxel_sides, whole_millimetres
from ou3d.language.plurals import singular
from ou3d.language.scheme import Scheme, plain_name

REACH = 5  # voxels between a spot and the nearest point, beyond which it is not on the cloud
COLUMN = 3  # voxels across the columns in which the top is looked for


@dataclass(frozen=True)
class Places:
    """Marks in the cloud's frame as metres, with their labels."""

    spots: np.ndarray  # [spots, 3]; a z of NaN means what is seen from above
    spot_labels: np.ndarray
    areas: np.ndarray  # of shapely polygons
    area_labels: np.ndarray

    @classmethod
    def of_spots(cls, spots: ArrayLike = (), labels: ArrayLike = ()) -> Places:
        return cls(np.reshape(spots, (-1, 3)), np.array(labels, np.int32), np.empty(0), np.empty(0, np.int32))

    @classmethod
    def of(cls, marks: Marks, labels: np.ndarray, coordinates: Coordinates) -> Places:
        """`labels` are those of the marks' names."""
        in_plan, areas = np.isnan(marks.spots[:, 2]), np.empty(0)
        if (in_plan.any() or len(marks.areas)) and not coordinates.is_map:
            raise UserError("this cloud's x and y are not a map, so examples need all of x, y and z; give such spots")
        spots = coordinates.metres(np.nan_to_num(marks.spots), marks.crs)
        spots[in_plan, 2] = np.nan
        if len(marks.areas):
            import shapely

            areas = shapely.force_3d(shapely.get_parts(shapely.from_wkb(marks.areas.tobytes())))
            areas = shapely.transform(areas, lambda xyz: coordinates.metres(xyz, marks.crs), include_z=True)
        return cls(spots, labels[marks.spot_names], areas, labels[marks.area_names])

    def __len__(self) -> int:
        return len(self.spots) + len(self.areas)

    def any_within(self, low: np.ndarray, high: np.ndarray) -> bool:
        """Whether any may lie in a box in plan."""
        boxes = np.vstack([np.tile(self.spots[:, :2], 2), *(area.bounds for area in self.areas)])
        return bool(((boxes[:, :2] <= high) & (boxes[:, 2:] >= low)).all(axis=1).any())


class Marked(NamedTuple):
    """Where two marks take in one voxel, a spot wins over an area, and a later one over an earlier."""

    voxel: np.ndarray
    label: np.ndarray
    mark: np.ndarray  # which spot or, counting on from them, which area
    met: np.ndarray  # all the marks that lie on the scene, even those that others cover


def labels_of(names: tuple[str, ...], scheme: Scheme) -> np.ndarray:
    """The label for each name. In a search, a name that was not asked for means "not that", and gets 0."""
    classes = list(enumerate(scheme.classes, 1))
    known = {plain_name(synonym): label for label, each in classes for synonym in each.synonyms}
    known |= {plain_name(each.name): label for label, each in classes}
    labels = [known.get(plain_name(name), 0) for name in names]
    if not all(labels):
        known = {singular(name): label for name, label in known.items()}
        labels = [label or known.get(singular(plain_name(name)), 0) for name, label in zip(names, labels, strict=True)]
    if scheme.exhaustive and not all(labels):
        raise UserError(
            f"the examples have the class {names[labels.index(0)]!r}, which was not asked for; "
            f"ask for it too, or call it one of {', '.join(scheme.names)[:200]}"
        )
    return np.array(labels, np.int32)


class Marker:
    """Finds marks in one scene."""

    def __init__(self, scene: Scene) -> None:
        self.xyz, self.origin, self.voxel = scene.xyz, np.array(scene.survey.origin), scene.survey.voxel

    def __call__(self, places: Places, label_of_voxel: np.ndarray) -> Marked:
        """`label_of_voxel` is what the words alone make of the scene."""
        spot = self.voxels_at(places.spots)
        found = [*self._in_areas(places, label_of_voxel), np.stack([spot, np.arange(len(spot))])[:, spot >= 0]]
        voxel, mark = np.hstack(found)[:, ::-1]
        voxel, last = np.unique(voxel, return_index=True)
        return Marked(voxel, np.append(places.spot_labels, places.area_labels)[mark[last]], mark[last], np.unique(mark))

    def voxels_at(self, spots: np.ndarray, reach: float = REACH) -> np.ndarray:
        """The voxel of each spot, or -1."""
        spots, voxels = spots - self.origin, np.full(len(spots), -1)
        sides = voxel_sides(self.voxel)
        for index, near in enumerate(self._plan.query_ball_point(spots[:, :2], reach * self.voxel)):
            spot, xyz = spots[index], self.xyz[near].astype(float)
            if not near:
                continue
            if np.isnan(spot[2]):
                aside = np.linalg.norm(xyz[:, :2] - spot[:2], axis=1)
                spot = np.append(spot[:2], xyz[aside <= aside.min() + self.voxel, 2].max())
            distance = np.linalg.norm(xyz - spot, axis=1)
            holds = (whole_millimetres(xyz) // sides == whole_millimetres(spot) // sides).all(axis=1)
            if distance.min() <= reach * self.voxel:
                voxels[index] = near[np.where(holds, -1, distance).argmin()]
        return voxels

    @cached_property
    def _plan(self) -> cKDTree:
        return cKDTree(self.xyz[:, :2], balanced_tree=False, compact_nodes=False)

    def _in_areas(self, places: Places, label_of_voxel: np.ndarray) -> list[np.ndarray]:
        """Voxels and their marks [2, N] for each area.

        An area means the top of each column, unless its class is there already: a roof or a road may lie under a tree.
        """
        found = []
        for mark, (area, label) in enumerate(zip(places.areas, places.area_labels, strict=True), len(places.spots)):
            import shapely

            low, high = np.reshape(area.bounds, (2, 2)) - self.origin[:2]
            near = np.array(self._plan.query_ball_point((low + high) / 2, (high - low).max() / 2, p=np.inf), int)
            inside = near[shapely.intersects_xy(area, self.xyz[near, :2] + self.origin[:2])]
            if len(inside):
                xyz, agrees = self.xyz[inside], (label_of_voxel[inside] == label) & (label > 0)
                column = group_cells(np.floor(xyz[:, :2] / (COLUMN * self.voxel)).astype(np.int64))
                on_top = xyz[:, 2] >= group_max(column, xyz[:, 2])[column] - COLUMN * self.voxel
                inside = inside[np.where(group_any(column, agrees)[column], agrees, on_top)]
                found.append(np.stack([inside, np.full(len(inside), mark)]))
        return found
