"""Objects: found block by block, and sewn together where they cross from one block to the next."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from ou3d.geometry.groups import connected_groups, group_max, group_members
from ou3d.gis.ground import ground_level
from ou3d.gis.mosaic import Mosaic, Window, closed
from ou3d.objects.things import part_things
from ou3d.settings.delivery import Exporting

MARGIN = 128  # cells around a block that are seen with it
GROUND_CELL = 1.0  # metres


@dataclass(frozen=True)
class Objects:
    outline: np.ndarray  # MultiPolygon [N], in the cloud's coordinates
    label: np.ndarray
    position: np.ndarray  # [N, 2]: the centroid, or a place inside if that is outside
    area: np.ndarray  # m²
    height: np.ndarray  # metres: its greatest above the ground
    points: np.ndarray
    score: np.ndarray  # the mean over its points


@dataclass
class _Piece:
    """What one block has of an object."""

    label: int
    points: int
    score: float
    height: float
    polygons: list = field(default_factory=list)  # in cells, so that neighbouring pieces meet exactly


def find_objects(mosaic: Mosaic, exporting: Exporting) -> Objects:
    grid, ground = mosaic.grid, _Ground(mosaic)
    pieces: list[_Piece] = []
    seams: dict[tuple, list[int]] = defaultdict(list)
    for window in mosaic.windows(min(MARGIN, mosaic.block)):
        height = window.cells["top"] - ground.under(window.cells["at"])
        for label in np.setdiff1d(window.cells["label"], 0).tolist():
            things = _things(window, label, height, grid.cell, exporting.split)
            for seam, thing in _seams(window, things):
                seams[label, *seam].append(len(pieces) + thing)
            pieces += _pieces(window, label, height, things)
    # Both blocks must hold that the cells on either side of their border are one thing.
    pairs = np.array([pair for pair in seams.values() if len(pair) == 2], int).reshape(-1, 2)
    groups = group_members(connected_groups(len(pieces), *pairs.T)) if pieces else []
    wholes = [whole for group in groups if (whole := _joined([pieces[i] for i in group])).points]
    return _measured(wholes, mosaic, exporting.min_area)


class _Ground:
    """The level of the ground, in coarse cells, for the whole site."""

    def __init__(self, mosaic: Mosaic) -> None:
        self.coarser = max(round(GROUND_CELL / mosaic.grid.cell), 2)
        self.corner = mosaic.bounds[0] // self.coarser
        self.stride = mosaic.bounds[1, 1] // self.coarser - self.corner[1] + 1
        blocks = (mosaic.read(block) for block in mosaic.blocks)
        lowest = [self._lowest(self._key(cells["at"]), cells["low"]) for cells in blocks]
        self.keys, z = self._lowest(*map(np.concatenate, zip(*lowest, strict=True)))
        side = self.coarser * mosaic.grid.cell
        self.level = ground_level(np.stack(np.divmod(self.keys, self.stride), 1), z, side)

    def under(self, at: np.ndarray) -> np.ndarray:
        return self.level[np.searchsorted(self.keys, self._key(at))]

    def _key(self, at: np.ndarray) -> np.ndarray:
        return (at // self.coarser - self.corner) @ (self.stride, 1)

    @staticmethod
    def _lowest(key: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys, group = np.unique(key, return_inverse=True)
        return keys, -group_max(group, -z)


def _things(window: Window, label: int, height: np.ndarray, cell: float, split: bool) -> np.ndarray:
    """A raster of the class's things, numbered from 1."""
    top = np.full(window.shape, -np.inf, np.float32)
    np.maximum.at(top, window.index, np.where(window.cells["label"] == label, height, -np.inf))
    top = window.filled(top, -np.inf)
    footprint = closed(np.isfinite(top), 2)  # a cell where a pulse went through a crown is still part of the tree
    return part_things(footprint, np.maximum(top, 0), cell) if split else ndimage.label(footprint)[0]


def _pieces(window: Window, label: int, height: np.ndarray, things: np.ndarray) -> list[_Piece]:
    """A piece for each of the window's things, empty if it lies outside the block."""
    inside = np.zeros_like(things)
    inside[window.core] = things[window.core]
    thing, count = inside[window.index] * (window.cells["label"] == label), things.max() + 1
    points, score = (np.bincount(thing, window.cells[name], count)[1:] for name in ("points", "score"))
    tallest = np.zeros(count, np.float32)
    np.maximum.at(tallest, thing, height)
    pieces = [_Piece(label, *values) for values in zip(points.astype(int), score, tallest[1:], strict=True)]
    for polygon, number in features.shapes(inside.T, inside.T > 0, transform=Affine.translation(*window.corner)):
        pieces[int(number) - 1].polygons.append(shapely.geometry.shape(polygon))
    return pieces


def _seams(window: Window, things: np.ndarray) -> list[tuple[tuple[int, int, int], int]]:
    """Where a thing runs on over the block's border: the axis and the cell beyond it on that axis, and the piece."""
    found = []
    for axis, raster in enumerate((things, things.T)):
        across, along = window.core[axis], window.core[1 - axis]
        for border in {across.start, across.stop} - {0, len(raster)}:
            before, after = raster[border - 1, along], raster[border, along]
            for place in np.flatnonzero((before == after) & (after > 0)):
                seam = axis, window.corner[axis] + border, window.corner[1 - axis] + along.start + place
                found.append((seam, after[place] - 1))
    return found


def _joined(pieces: list[_Piece]) -> _Piece:
    points, score = sum(piece.points for piece in pieces), sum(piece.score for piece in pieces)
    polygons = [polygon for piece in pieces for polygon in piece.polygons]
    return _Piece(pieces[0].label, points, score, max(piece.height for piece in pieces), polygons)


def _measured(wholes: list[_Piece], mosaic: Mosaic, min_area: float) -> Objects:
    """Those large enough, by class and then from the largest down."""
    merged = (shapely.get_parts(shapely.union_all(whole.polygons).simplify(0)) for whole in wholes)
    outline = np.array([shapely.multipolygons(parts) for parts in merged], object)
    outline = shapely.orient_polygons(shapely.transform(outline, lambda cells: cells * mosaic.grid.step))
    area = shapely.area(shapely.transform(outline, mosaic.grid.plan_metres)).round(3)
    centre = shapely.centroid(outline)
    centre = np.where(shapely.contains(outline, centre), centre, shapely.point_on_surface(outline))
    position = shapely.get_coordinates(centre).round(3 - int(np.log10(mosaic.grid.step.min())))
    label, points, score, height = np.array([(w.label, w.points, w.score, w.height) for w in wholes]).reshape(-1, 4).T
    order = np.lexsort([*position.T, -area, label])
    columns = outline, label.astype(int), position, area, height.round(2), points.astype(int), (score / points).round(3)
    return Objects(*(column[order[area[order] >= min_area]] for column in columns))
