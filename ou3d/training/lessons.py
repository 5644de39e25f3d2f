"""What a shape network learns from: measured voxels, each with a shape that a simulator or the network gave it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from ou3d.geometry.groups import group_mean
from ou3d.geometry.measures import ECHO, INTENSITY, MEASURES, measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.points import Points
from ou3d.geometry.recognise import network_inputs
from ou3d.geometry.survey import measure_survey
from ou3d.geometry.voxels import voxelise
from ou3d.settings.profiles import PROFILES
from ou3d.settings.shapes import known_as, network_voxel
from ou3d.town.rays import Scan
from ou3d.town.world import Kind
from ou3d.training.crops import SHIFT, STRETCH

UNSURE = 255  # in place of a shape
# An object is the way in plan to its middle, and its radius, which is 0 where there is none.
ROW = np.dtype([("xyz", "f4", 3), ("measures", "i1", MEASURES), ("shape", "u1"), ("object", "f2", 3), ("size", "f2")])
FIELDS = ("xyz", "measures", "shape", "object")


def points_of(scan: Scan) -> Points:
    optional = (values if values.any() else None for values in (scan.intensity, scan.echo))
    return Points(scan.xyz, np.ones(len(scan.xyz), bool), scan.rgb, *optional)


def shapes_of(scan: Scan, scene_kind: str) -> np.ndarray:
    shapes = PROFILES[scene_kind].shapes
    return np.array([shapes.index(known_as(kind.name.lower().replace("_", " "), shapes)[0]) for kind in Kind])[
        scan.kind
    ]


def lesson(points: Points, scene_kind: str, shapes: np.ndarray, objects: np.ndarray | None = None) -> np.ndarray:
    """A ROW for each voxel, which takes the shape and the object of any one of its points."""
    voxels, voxel_of_point = voxelise(points, measure_survey(points, scene_kind))
    voxels = voxels.zoomed(PROFILES[scene_kind].zoom)
    rows, point = np.zeros(len(voxels.xyz), ROW), np.empty(len(voxels.xyz), int)
    point[voxel_of_point[points.usable]] = np.flatnonzero(points.usable)
    rows["xyz"], rows["shape"], rows["size"] = voxels.xyz, shapes[point], voxels.size
    rows["measures"] = measure(voxels, find_neighbourhoods(voxels.xyz, voxels.size))
    if objects is not None:
        owner = objects[point]
        way = group_mean(owner, voxels.xyz[:, :2])[owner] - voxels.xyz[:, :2]
        radius = np.sqrt(group_mean(owner, (way**2).sum(1)))[owner] + 0.01
        rows["object"] = np.column_stack([way, radius]) * (owner > 0)[:, None]
    return rows


class _Lesson:
    """Its rows on the device, and enough of them at hand to choose a crop by."""

    def __init__(self, rows: np.ndarray, device: torch.device) -> None:
        self.count, self.voxel = len(rows), network_voxel(float(rows["size"][0]))
        self.tensors = [torch.from_numpy(rows[name].copy()).to(device) for name in FIELDS]
        order = np.random.default_rng(0).permutation(len(rows))
        self.anywhere, shapes = rows["xyz"][order[:512]], rows["shape"][order]
        self.by_shape = [rows["xyz"][order[shapes == shape][:16]] for shape in np.flatnonzero(np.bincount(shapes))]

    def disc(self, size: int, random: np.random.Generator) -> list[float]:
        """A middle, often on a rare shape, and a squared radius."""
        places = self.by_shape[random.integers(len(self.by_shape))] if random.random() < 0.4 else self.anywhere
        middle = places[random.integers(len(places))]
        distances = np.sort(((self.anywhere[:, :2] - middle[:2]) ** 2).sum(1))
        rank = (
            int(len(distances) * size / 8 ** random.random() / self.count) + 1
        )  # small crops teach more for their cost
        return [*middle, distances[rank] if rank < len(distances) else np.inf]


@dataclass(frozen=True)
class Batch:
    """Crops one after another. Lengths are counted in the network's voxels."""

    crop: Tensor  # [N], rising
    places: Tensor  # [N, 3]
    inputs: Tensor  # [N, INPUTS]
    shapes: Tensor  # [N]
    objects: Tensor  # [N, 3]
    voxels: list[float]  # of each crop, in metres


class Lessons:
    """Crops of up to about `size` voxels, `count` to an epoch. Each draw first takes in `pace` more of `arriving`."""

    def __init__(
        self, arriving: Iterator[np.ndarray], pace: float, size: int, count: int, device: torch.device
    ) -> None:
        self.arriving, self.pace, self.size, self.count, self.device = arriving, pace, size, count, device
        self.simulated: list[_Lesson] = []
        self.real: list[_Lesson] = []
        self.due = self.real_share = 0.0

    def __len__(self) -> int:
        return self.count

    def order(self, random: np.random.Generator) -> np.ndarray:
        return random.integers(2**31, size=self.count)

    def mix_in(self, real: Iterable[np.ndarray], share: float) -> None:
        """From now on, this share of the crops comes from the rows of real clouds."""
        self.real, self.real_share = [_Lesson(rows, self.device) for rows in real], share

    def draw(self, numbers: np.ndarray, random: np.random.Generator) -> Batch:
        """Turned, mirrored and scaled, all at once so that a GPU is kept busy."""
        self.due = max(self.due + self.pace, len(numbers))
        self.simulated += [
            _Lesson(rows, self.device) for rows in islice(self.arriving, int(self.due) - len(self.simulated))
        ]
        pools = [self.real if self.real and random.random() < self.real_share else self.simulated for _ in numbers]
        chosen = [pool[number % len(pool)] for pool, number in zip(pools, numbers, strict=True)]
        xyz, measures, shapes, objects = map(torch.cat, zip(*(each.tensors for each in chosen), strict=True))
        crop = torch.repeat_interleave(torch.tensor([each.count for each in chosen], device=self.device))
        discs = xyz.new_tensor([each.disc(self.size, random) for each in chosen])[crop]
        xyz -= discs[:, :3]
        (kept,) = (xyz[:, 0] ** 2 + xyz[:, 1] ** 2 <= discs[:, 3]).nonzero(as_tuple=True)
        crop, xyz, measures, shapes, objects = (each[kept] for each in (crop, xyz, measures, shapes, objects))

        def per_crop(values: np.ndarray) -> Tensor:
            return xyz.new_tensor(values).T[crop].T

        count, voxels = len(chosen), [each.voxel for each in chosen]
        turn, mirror = random.uniform(-np.pi, np.pi, count), random.choice([-1, 1], count)
        scales = random.uniform(1 - STRETCH, 1 + STRETCH, count) / voxels
        cos, sin, flip, scale = per_crop(np.array([np.cos(turn), np.sin(turn), mirror, scales]))

        def turned(vectors: Tensor) -> Tensor:
            x, y, z = vectors.float().T * scale
            return torch.stack([flip * (cos * x - sin * y), sin * x + cos * y, z], 1)

        places = turned(xyz) + per_crop(random.uniform(0, SHIFT, (3, count))).T
        for column, recorded in zip((ECHO, INTENSITY), per_crop(random.random((2, count))) > 0.15, strict=True):
            measures[:, column] *= recorded
        return Batch(crop, places, network_inputs(measures, places), shapes.long(), turned(objects), voxels)
