"""Random crops of any number of scenes, of which only a few are in memory at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from ou3d.files.layouts import Scene
from ou3d.training.student import COLOURED, point_inputs

SCENES_AT_ONCE = 8
SCENES_KEPT = SCENES_AT_ONCE + 4  # at least, as a batch can straddle two groups
VOXELS_KEPT = 5_000_000  # a data set of no more is read only once
TILT, STRETCH = np.pi / 64, 0.1
SHIFT = 100.0  # metres; moves the crop against the coarsest grid
COLOUR_JITTER = 0.2  # in the units of the inputs, which are 64 levels


@dataclass(frozen=True)
class Crop:
    scene: int
    voxels: np.ndarray  # [points], of that scene
    xyz: np.ndarray  # [points, 3], augmented
    inputs: np.ndarray  # [points, channels], augmented


class Crops:
    """`load` gives a scene by its number, and `sizes` counts the voxels of each. A crop has at most `size` of them."""

    def __init__(self, load: Callable[[int], Scene], sizes: Sequence[int], size: int) -> None:
        self.kept = max(SCENES_KEPT, len(sizes) * (sum(sizes) <= VOXELS_KEPT))
        self.scene, self.size = lru_cache(self.kept)(load), size
        self.inputs = lru_cache(self.kept)(lambda number, inputs: point_inputs(self.scene(number), inputs))
        self.counts = -(-np.array(sizes) // size)

    def __len__(self) -> int:
        """Crops in an epoch: as many as would cover every scene once."""
        return int(self.counts.sum())

    def order(self, random: np.random.Generator) -> np.ndarray:
        """The scene of each crop of an epoch. Scenes are mixed within groups, so that each is read only once."""
        scenes = random.permutation(len(self.counts))
        groups = np.split(scenes, range(SCENES_AT_ONCE, len(scenes), SCENES_AT_ONCE))
        return np.concatenate([random.permutation(np.repeat(group, self.counts[group])) for group in groups])

    def draw(self, number: int, inputs: str, random: np.random.Generator) -> Crop:
        """The voxels nearest in plan to a random one: turned, tilted, mirrored, scaled, shifted and tinted."""
        scene = self.scene(number)
        centre = scene.xyz[random.integers(len(scene.xyz))]
        distance = (scene.xyz[:, 0] - centre[0]) ** 2 + (scene.xyz[:, 1] - centre[1]) ** 2
        count = min(self.size, len(distance))
        voxels = np.sort(np.argpartition(distance, count - 1)[:count])

        turn = Rotation.from_euler("zxy", random.uniform(-1, 1, 3) * (np.pi, TILT, TILT)).as_matrix()
        scale = random.uniform(1 - STRETCH, 1 + STRETCH) * np.array([random.choice([-1, 1]), 1, 1])
        xyz = (scene.xyz[voxels] - centre) @ (turn * scale) + random.uniform(0, SHIFT, 3)
        values = self.inputs(number, inputs)(voxels)
        if inputs in COLOURED:
            values[:, 1:4] += COLOUR_JITTER * (random.normal() + random.normal(size=3) / 3)
        return Crop(number, voxels, xyz, values)
