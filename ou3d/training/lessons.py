"""What the shape network learns from: measured voxels, each with a shape that a simulator or the network gave it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ou3d.geometry.measures import ECHO, INTENSITY, MEASURES, measure, network_voxel
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.points import Points
from ou3d.geometry.recognise import network_inputs
from ou3d.geometry.survey import measure_survey
from ou3d.geometry.voxels import voxelise
from ou3d.settings.traits import SHAPES
from ou3d.town.rays import Scan
from ou3d.town.world import Kind
from ou3d.training.crops import SHIFT, STRETCH, Crop

UNSURE = 255  # in place of a shape
ROW = np.dtype([("xyz", "f4", 3), ("measures", "i1", MEASURES), ("shape", "u1"), ("size", "f2")])
SHAPE_OF_KIND = np.array(
    [SHAPES.index("ground" if kind <= Kind.PAVEMENT else kind.name.lower().replace("_", " ")) for kind in Kind]
)


def points_of(scan: Scan) -> Points:
    optional = (values if values.any() else None for values in (scan.intensity, scan.echo))
    return Points(scan.xyz, np.ones(len(scan.xyz), bool), scan.rgb, *optional)


def lesson(points: Points, kind: str, shapes: np.ndarray) -> np.ndarray:
    """A ROW for each voxel, which takes the shape of any one of its points."""
    voxels, voxel_of_point = voxelise(points, measure_survey(points, kind))
    measures = measure(voxels, find_neighbourhoods(voxels.xyz, voxels.size))
    rows = np.empty(len(measures), ROW)
    rows["xyz"], rows["measures"], rows["size"] = voxels.xyz, measures, voxels.size
    rows["shape"][voxel_of_point[points.usable]] = shapes[points.usable]
    return rows


@dataclass(frozen=True)
class LabelledCrop(Crop):
    shapes: np.ndarray
    voxel: float  # metres in one unit of xyz


class Lessons:
    """Crops of at most `size` voxels from the lessons at `paths`. An epoch has `count` of them."""

    def __init__(self, paths: Sequence[Path], size: int, count: int) -> None:
        self.paths, self.size, self.count = paths, size, count

    def __len__(self) -> int:
        return self.count

    def order(self, random: np.random.Generator) -> np.ndarray:
        return np.resize(random.permutation(len(self.paths)), self.count)

    def draw(self, number: int, inputs: str, random: np.random.Generator) -> LabelledCrop:
        """Turned, mirrored and scaled, and often centred on a rare shape."""
        rows = np.load(self.paths[number], "r")
        xyz, shapes = np.array(rows["xyz"]), np.array(rows["shape"])
        wanted = np.flatnonzero(shapes == random.choice(np.flatnonzero(np.bincount(shapes))))
        centre = xyz[random.choice(wanted) if random.random() < 0.4 else random.integers(len(xyz))]
        distance = (xyz[:, 0] - centre[0]) ** 2 + (xyz[:, 1] - centre[1]) ** 2
        count = min(int(self.size / 6 ** random.random()), len(rows))  # many small crops teach more than a few large
        chosen = np.flatnonzero(distance <= np.partition(distance, count - 1)[count - 1])
        rows, voxel = np.asarray(rows).take(chosen), network_voxel(float(rows["size"][0]))
        turn = Rotation.from_euler("z", random.uniform(-np.pi, np.pi)).as_matrix() * (random.choice([-1, 1]), 1, 1)
        scale = random.uniform(1 - STRETCH, 1 + STRETCH) / voxel
        places = (rows["xyz"] - centre) @ (scale * turn).astype(np.float32) + random.uniform(0, SHIFT, 3).astype("f4")
        for column in (ECHO, INTENSITY):
            if random.random() < 0.15:
                rows["measures"][:, column] = 0
        return LabelledCrop(number, chosen, places, network_inputs(rows["measures"], places), rows["shape"], voxel)
