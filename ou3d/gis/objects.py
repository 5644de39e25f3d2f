"""Objects outlined and measured, a block at a time."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from ou3d.geometry.groups import group_cells, group_members
from ou3d.gis.footprints import squared
from ou3d.gis.grid import Grid
from ou3d.gis.ground import terrain_of
from ou3d.gis.inputs import Inputs
from ou3d.gis.joining import whole_of_object
from ou3d.gis.mosaic import WIDEST_GAP, Mosaic, Window

CHIMNEY = 0.8  # metres: what is narrower than this, and stands out of a roof by as much, is not its ridge
SPECK = 1.5  # m²
EAVE = 25  # the percentile of a roof's rim, the rest of which may climb its gables


@dataclass(frozen=True)
class Objects:
    outline: np.ndarray  # MultiPolygon [N], in the cloud's coordinates
    label: np.ndarray
    position: np.ndarray  # [N, 2]: the centroid, or a place inside if that is outside
    measures: dict[str, np.ndarray]  # by the names in MEASURES


MEASURES = {"area": 3, "height": 2, "points": 0, "score": 3}  # with their decimals
MEASURES |= {"length": 2, "width": 2, "heading": 1, "ground": 2, "eave": 2, "ridge": 2}


@dataclass
class _Whole:
    """What the blocks so far have of an object. Levels are elevations in metres."""

    label: int = 0
    points: int = 0
    score: float = 0  # summed over the points, as the ground's level is
    ground: float = 0
    height: float = 0
    ridge: float = -np.inf
    rim: list[np.ndarray] = field(default_factory=list)
    polygons: list = field(default_factory=list)  # in cells, so that the pieces from neighbouring blocks meet exactly


def find_objects(mosaic: Mosaic, inputs: Inputs) -> Objects:
    grid, buildings = mosaic.grid, inputs.are("building")
    wholes: dict[int, _Whole] = defaultdict(_Whole)
    if mosaic.objects:
        whole_of, terrain = whole_of_object(mosaic, inputs.exporting.split), terrain_of(mosaic, inputs)
    for window in mosaic.windows(4 * WIDEST_GAP) if mosaic.objects else ():
        cells, ground = window.cells, np.zeros(len(window.cells))
        if not len(own := np.flatnonzero(cells["object"])):
            continue
        ground[own] = terrain.level(cells["at"][own] + 0.5)
        keys = np.column_stack([whole_of[cells["object"][own]], cells["label"][own]])
        for members in group_members(group_cells(keys)):
            rows, (number, label) = own[members], keys[members[0]].tolist()
            whole = wholes[number * len(buildings) + label]
            whole.label = label
            _add(whole, window, rows, ground, grid.cell if buildings[label] else None)
    return _measured([whole for whole in wholes.values() if whole.points], grid, buildings, inputs.exporting.min_area)


def _add(whole: _Whole, window: Window, rows: np.ndarray, ground: np.ndarray, roof_cell: float | None) -> None:
    """The block's share of the records at `rows`. A building's roof is measured too, in cells of `roof_cell` metres."""
    box, mask = window.covered(rows)
    inside, own = mask & window.core_mask[box], rows[window.in_core[rows]]
    cells, corner = window.cells[own], window.corner + (box[0].start, box[1].start)
    whole.points += int(cells["points"].sum())
    whole.score += float(cells["score"].sum())
    whole.ground += float(ground[own] @ cells["points"])
    whole.height = float((cells["top"] - ground[own]).max(initial=whole.height))
    shapes = features.shapes(inside.T.astype(np.uint8), inside.T, transform=Affine.translation(*corner))
    whole.polygons += [shapely.geometry.shape(polygon) for polygon, _ in shapes]
    if roof_cell:
        top = np.full(mask.shape, -np.inf, np.float32)
        np.maximum.at(top, tuple((window.cells["at"][rows] - corner).T), window.cells["top"][rows])
        top = top[tuple(ndimage.distance_transform_edt(np.isinf(top), return_distances=False, return_indices=True))]
        roof = top - ndimage.grey_opening(top, int(np.clip(np.ceil(CHIMNEY / roof_cell), 2, WIDEST_GAP))) < CHIMNEY
        whole.ridge = float(top[inside & roof].max(initial=whole.ridge))
        inner = ndimage.binary_erosion(mask)  # the outermost cells may hold only wall
        whole.rim.append(top[inside & inner & ~ndimage.binary_erosion(inner)])


def _measured(wholes: list[_Whole], grid: Grid, buildings: np.ndarray, min_area: float | None) -> Objects:
    """Those large enough, by class and then from the largest down."""
    plan = np.array([_outline(whole, grid.cell, buildings[whole.label]) for whole in wholes], object)
    outline = shapely.orient_polygons(shapely.transform(plan, lambda metres: metres / grid.cell * grid.step))
    centre = shapely.centroid(outline)
    centre = np.where(shapely.contains(outline, centre), centre, shapely.point_on_surface(outline))
    position = shapely.get_coordinates(centre).round(3 - int(np.log10(grid.step.min())))
    area, label = shapely.area(shapely.transform(outline, grid.plan_metres)), np.array([w.label for w in wholes], int)
    rows = [(w.height, w.points, w.score / w.points, *_box(p), *_levels(w)) for w, p in zip(wholes, plan, strict=True)]
    columns = area, *np.reshape(rows, (-1, len(MEASURES) - 1)).T
    order = np.lexsort([*position.T, -area.round(3), label])
    order = order[(area >= (_least_areas(area, label) if min_area is None else min_area))[order]]
    measures = {name: values[order].round(MEASURES[name]) for name, values in zip(MEASURES, columns, strict=True)}
    return Objects(outline[order], label[order], position[order], measures | {"points": measures["points"].astype(int)})


def _least_areas(area: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Specks are left out, unless a class is mostly made of such small things."""
    small = np.bincount(label, area * (area < 2 * SPECK)) > np.bincount(label, area) / 2
    return np.where(small[label], 0, SPECK)


def _outline(whole: _Whole, cell: float, building: bool) -> shapely.MultiPolygon:
    """In metres along the grid."""
    stepped = shapely.multipolygons(shapely.get_parts(shapely.union_all(whole.polygons).normalize().simplify(0)))
    stepped = shapely.transform(stepped, lambda cells: cells * cell)
    return squared(stepped, cell) if building else stepped


def _box(outline: shapely.MultiPolygon) -> tuple[float, float, float]:
    """The smallest rectangle's length and width, and the degrees clockwise from the Y axis that it lies at."""
    corners = shapely.get_coordinates(outline)
    box = shapely.oriented_envelope(shapely.multipoints(corners - corners[0]))
    across, along = sorted(np.diff(shapely.get_coordinates(box)[:3] @ (1j, 1)), key=abs)
    return abs(along), abs(across), round(np.angle(along, deg=True), 1) % 180


def _levels(whole: _Whole) -> tuple[float, float, float]:
    """The ground's elevation, and a roof's eave and ridge above that."""
    ground = whole.ground / whole.points
    if np.isinf(whole.ridge):
        return ground, np.nan, np.nan
    rim = np.concatenate(whole.rim)
    eave = min(float(np.percentile(rim, EAVE)), whole.ridge) if len(rim) else whole.ridge
    return ground, eave - ground, whole.ridge - ground
