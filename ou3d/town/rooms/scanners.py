"""The instruments: a depth camera's one view, many such views fused, and lidar on a tripod."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ou3d.town.hierarchy import Hierarchy
from ou3d.town.rooms.forms import waves
from ou3d.town.rooms.room import Room
from ou3d.town.scanners import _rounded
from ou3d.town.solids import turned
from ou3d.town.world import Kind, Surface, World

ROWS, COLUMNS = 192, 256  # of a depth camera's rays; its pixels are finer
FURTHEST = 10.0  # metres that it sees


class Points(NamedTuple):
    xyz: np.ndarray
    triangle: np.ndarray


class Stage:
    """A finished room, ready for rays. `kind`, `answer` and `normal` are those of each triangle."""

    def __init__(self, room: Room) -> None:
        self.room, self.world = room, room.world
        self.corners, self.surface, self.object = room.world.triangles()
        self.cast = Hierarchy(self.corners)
        surfaces: Any = Surface._make(map(np.array, zip(*room.world.surfaces, strict=True)))
        self.surfaces, self.kind, self.answer = surfaces, surfaces.kind[self.surface], surfaces.answer[self.surface]
        normal = np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0])
        self.area = np.linalg.norm(normal, axis=1).clip(1e-12) / 2
        self.normal = normal / (2 * self.area[:, None])

    def standpoints(self, count: int, low: float, high: float) -> np.ndarray:
        """Places between two heights, as clear of the furniture as can be found."""
        box, filled = self.room.box, self.room.filled
        places = self.world.random.uniform((*box[0, :2] + 0.15, low), (*box[1, :2] - 0.15, high), (8 * count, 3))
        over = ((places[:, None, :2] > filled[:, 0, :2] - 0.15) & (places[:, None, :2] < filled[:, 1, :2] + 0.15)).all(
            2
        )
        return places[np.argsort((over * filled[:, 1, 2]).max(1, initial=0.4), kind="stable")[:count]]


def single_view(stage: Stage) -> Points:
    """Structured light, which measures disparity: most flaws are even in the inverse of depth."""
    world, between = stage.world, stage.world.between
    spread = np.tan(np.radians(between(54, 62) if world.chance(0.75) else between(55, 90)) / 2)
    eye, axes = _framing(stage, spread)
    rays = _pixels(ROWS, COLUMNS, spread) @ axes
    triangle, depth = (each.reshape(ROWS, COLUMNS) for each in stage.cast(eye, rays.reshape(-1, 3)))
    nearness = 1 / depth.clip(0.3, FURTHEST)
    facing = np.abs((stage.normal[triangle] * rays).sum(-1))

    # Outlines are ragged, and thin things vanish into what lies behind them.
    ragged = np.indices(depth.shape) + between(0.2, 1) * np.array([_blotches(world, depth.shape, 2.5) for _ in "uv"])
    row, column = np.rint(ragged).astype(int).clip(0, np.array([ROWS - 1, COLUMNS - 1])[:, None, None])
    edge = ndimage.morphological_gradient(nearness, 3) > 0.05 * nearness
    triangle, nearness = (np.where(edge, each[row, column], each) for each in (triangle, nearness))
    thin = nearness > 1.03 * ndimage.grey_opening(nearness, world.one_of((1, 2, 2, 3, 3, 4)))
    if thin.any():
        source = tuple(ndimage.distance_transform_edt(thin, return_distances=False, return_indices=True))
        triangle, nearness = triangle[source], nearness[source]

    patches = 0.5 + 0.25 * _blotches(world, depth.shape, world.spread(5, 25))
    lost = (stage.answer[triangle] < patches.clip(0.01, 0.99)) | (facing < between(0.05, 0.3) * patches)
    shadow = (
        ndimage.maximum_filter1d(nearness, width := world.one_of((2, 3, 5)), 1, origin=-(width // 2)) > nearness + 0.04
    )
    lost |= shadow | (triangle < 0) | (edge & (_blotches(world, depth.shape, 6) > between(0, 1.5)))
    filled = world.chance(0.8)
    if filled:
        # Filling follows the photo's edges to some degree, and glass may let a little of the outside in.
        nearness = np.where(lost, nearness + between(0.4, 1) * (_filled(nearness, ~lost) - nearness), nearness)
        glass = ndimage.gaussian_filter(1.0 * (stage.answer[triangle] == 0), 1.5)
        nearness *= 1 - glass * world.spread(0.004, 0.08) * (
            0.7 + _blotches(world, depth.shape, world.spread(4, 20))
        ).clip(-2, 3)
        nearness = ndimage.gaussian_filter(nearness, between(0.3, 1.1))

    zoom = world.one_of((1.5, 2, 2)) if filled else 1
    nearness = ndimage.zoom(nearness, zoom, order=1)
    row, column = (
        np.rint(np.linspace(0, old - 1, new)).astype(int) for old, new in zip(depth.shape, nearness.shape, strict=True)
    )
    triangle, lost, shape = triangle[row][:, column], lost[row][:, column], nearness.shape
    # Most software drops the pixels that fly between one surface and the next.
    slope = np.hypot(*np.gradient(np.log(nearness))) * shape[1] / (2 * spread)
    flying = (slope > between(5, 11)) & world.chance(0.85)
    noise = world.spread(0.0006, 0.0022)
    flaws = _blotches(world, shape, zoom * between(1.5, 4)) + between(0.3, 1) * _blotches(
        world, shape, zoom * world.spread(6, 20)
    )
    flaws += between(0, 2.5) * _blotches(world, shape, 70 * zoom) + between(0, 0.6) * _blotches(
        world, (1, shape[1]), 5 * zoom
    )
    nearness = nearness + noise * flaws * 0.7
    if world.chance(0.6):
        step = between(0.001, 0.003)
        nearness += (np.rint(nearness / step) * step - nearness) * between(0.4, 1)
    depth = 1 / nearness.clip(1 / FURTHEST)
    if world.chance(0.5):  # kept in 8 bits
        step = depth.max() / 255 * between(0.6, 1.1)
        depth = np.rint(depth / step) * step
    seen = (triangle >= 0) & (depth < 0.99 * FURTHEST) & (filled | ~lost) & ~flying
    xyz = (_pixels(shape[0], shape[1], spread)[seen] * depth[seen, None]) @ axes
    return Points(xyz @ _tilt(world, world.spread(0.005, 0.045)), triangle[seen])


def fused_views(stage: Stage) -> Points:
    """An even, smoothed skin over whatever a camera that was carried about saw often enough."""
    world, random, count = stage.world, stage.world.random, 90_000
    eyes, views = stage.standpoints(world.one_of((6, 12, 24)), 1.1, 1.8), int(world.spread(45, 200))
    view = np.sort(random.integers(views, size=count))
    pitch = random.normal(world.between(-0.6, -0.1), world.between(0.15, 0.45), views)[view] + random.uniform(
        -0.4, 0.4, count
    )
    heading = random.uniform(0, 2 * np.pi, views)[view] + random.uniform(-0.55, 0.55, count)
    origins, directions = eyes[view % len(eyes)], _directions(heading, pitch)
    triangle, distance = stage.cast(origins, directions)
    near = (triangle >= 0) & (distance < world.between(3.5, 6))
    hits = (origins + directions * distance[:, None])[near]
    hits = hits[_window(stage, hits, 5)]
    cell, low = 0.1, hits.min(0) - 0.25
    seen = np.zeros(((hits.max(0) + 0.2 - low) / cell).astype(int) + 1, bool)
    seen[tuple(((hits - low) / cell).astype(int).T)] = True

    # A large triangle that no ray struck is the hidden side of something.
    shown = (np.bincount(triangle[near], minlength=len(stage.area)) > 0) | (stage.area < 0.003)
    shown &= ((stage.corners.max(1) > low) & (stage.corners.min(1) < hits.max(0) + 0.2)).all(1)
    triangle = np.repeat(np.arange(len(shown)), random.poisson(stage.area * shown * world.between(2000, 3200)))
    weights = np.diff(
        np.sort(random.random((len(triangle), 2), np.float32)), prepend=np.float32(0), append=np.float32(1)
    )
    xyz = np.einsum("ni,nij->nj", weights, stage.corners[triangle])
    drift = waves(world, xyz, 0.35)
    kept = seen.take(
        np.ravel_multi_index(tuple(((xyz + 0.015 * drift - low) / cell).astype(int).T), seen.shape, "clip")
    )
    kept &= stage.answer[triangle] > (0.3 + 0.2 * drift[:, 0]) * world.chance(0.85) - 1e-6
    if world.chance(0.5):
        kept &= xyz[:, 2] < stage.room.height - world.between(0.1, 0.7) + 0.04 * drift[:, 1]
    xyz, triangle = thinned(Points((xyz + drift * world.spread(0.001, 0.006))[kept], triangle[kept]), 0.02)
    xyz = _rounded(xyz, world.one_of((4, 6, 9)), world.between(0.4, 1))[0]
    xyz += waves(world, xyz, 2.5) * world.spread(0.002, 0.015) + random.normal(
        0, world.spread(0.0005, 0.004), xyz.shape
    )
    return Points(xyz @ _tilt(world, world.spread(0.001, 0.015)), triangle)


def tripods(stage: Stage) -> Points:
    world, random, count = stage.world, stage.world.random, 280_000
    eyes, scans = stage.standpoints(world.one_of((1, 2, 3, 4)), 1.2, 1.7), []
    rows = int(np.sqrt(count / len(eyes) / 3))
    pitch, heading = np.meshgrid(
        np.arcsin(np.linspace(-world.between(0.8, 0.97), 1, rows)), np.linspace(0, 2 * np.pi, 3 * rows)
    )
    noise = world.spread(0.001, 0.008)
    for eye in eyes:
        directions = _directions(heading.ravel() + random.random(), pitch.ravel())
        triangle, distance = stage.cast(eye, directions)
        heard = (triangle >= 0) & (stage.answer[triangle] > 0.15 * random.random(len(triangle)))
        xyz = eye + directions[heard] * random.normal(distance[heard], noise)[:, None] + random.normal(0, noise, 3)
        scans.append((xyz, triangle[heard]))
    xyz, triangle = map(np.concatenate, zip(*scans, strict=True))
    kept = _window(stage, xyz, 7)
    return Points(xyz[kept], triangle[kept])


def thinned(points: Points, cell: float) -> Points:
    """One point from each cube."""
    cells = np.floor(points.xyz / cell).astype(np.int64) + 2**19
    kept = np.unique(cells @ (2**40, 2**20, 1), return_index=True)[1]
    return Points(points.xyz[kept], points.triangle[kept])


def _window(stage: Stage, xyz: np.ndarray, size: float) -> np.ndarray:
    """The points in the room or just beyond it, and within a square of this size."""
    low, high = stage.room.box[:, :2] + np.array([[-1], [1]]) * stage.world.spread(0.2, 1)
    middle = np.median(xyz[:, :2], 0)
    low = (middle - size / 2).clip(low, np.maximum(high - size, low))
    return ((xyz[:, :2] > low) & (xyz[:, :2] < np.minimum(low + size, high))).all(1)


def _framing(stage: Stage, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Where someone stands, and the camera's right, down and forward: the best filled of a few pictures."""
    world, probe, views = stage.world, _pixels(9, 12, spread).reshape(-1, 3), []
    level = world.chance(0.8)
    for eye in stage.standpoints(world.one_of((4, 8, 14)), *((0.95, 1.5) if level else (0.7, 1.9))):
        sights = stage.room.sights
        x, y, z = (world.one_of(sights).mean(0) if len(sights) else stage.room.box.mean(0)) - eye
        pitch = (
            world.random.normal(-0.14, 0.08) + 0.2 * np.arctan2(z, np.hypot(x, y))
            if level
            else world.between(-0.7, 0.15)
        )
        heading = np.arctan2(y, x) + world.random.normal(0, 0.2)
        forward, right = _directions(heading, pitch), turned(np.array([0, -1.0, 0]), heading)
        axes = np.array([right, np.cross(forward, right), forward])
        triangle, depth = stage.cast(eye, probe @ axes)
        shares = np.bincount(stage.kind[triangle], minlength=len(Kind)) / len(probe)
        variety = (
            np.sqrt(shares[Kind.DOOR + 1 :]).sum()
            + np.sqrt(shares).sum() / 2
            - shares[Kind.WALL]
            - 4 * shares[Kind.CEILING]
        )
        views.append((variety - 4 * (depth < 0.9).mean() + 0.25 * min(np.median(depth), 3), eye, axes))
    return max(views, key=lambda view: view[0])[1:]


def _pixels(rows: int, columns: int, spread: float) -> np.ndarray:
    """Rays that go one unit forward."""
    right, down = np.meshgrid(np.linspace(-spread, spread, columns), 0.75 * np.linspace(-spread, spread, rows))
    return np.dstack([right, down, np.ones_like(down)])


def _directions(heading: Any, pitch: Any) -> np.ndarray:
    return np.stack([np.cos(pitch) * np.cos(heading), np.cos(pitch) * np.sin(heading), np.sin(pitch)], -1)


def _tilt(world: World, angle: float) -> np.ndarray:
    return Rotation.from_rotvec(world.random.normal(0, (angle, angle, 0))).as_matrix()


def _blotches(world: World, shape: tuple[int, ...], size: float) -> np.ndarray:
    """A smooth image with a spread of about 1, in blotches of so many pixels."""
    knots = world.random.normal(size=(int(shape[0] / size) + 4, int(shape[1] / size) + 4))
    down, across = (
        np.exp(-1.5 * (np.arange(pixels)[:, None] / size + 1.5 - np.arange(count)).clip(-4, 4) ** 2)
        for pixels, count in zip(shape, knots.shape, strict=True)
    )
    return down @ knots @ across.T


def _filled(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each pixel from the known ones, the nearest counting most."""
    both = np.stack([image * known, known])
    total, weight = np.sum([ndimage.uniform_filter(both, (1, n, n)) / n**2 for n in (3, 7, 15, 35, 90)], axis=0)
    return (total + 1e-9 * image) / (weight + 1e-9)
