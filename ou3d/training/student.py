"""A 3D network together with what it sees and what its output means, in memory and in a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ou3d.core.devices import fastest_dtype
from ou3d.core.hub import Space
from ou3d.files.layouts import GRAINS, Scene
from ou3d.files.layouts.network import Weights
from ou3d.files.stage import Stage, StageWriter
from ou3d.geometry.measures import STEPS, measure
from ou3d.geometry.neighbourhoods import find_neighbourhoods
from ou3d.geometry.recognise import offsets
from ou3d.geometry.voxels import Voxels
from ou3d.networks.grid import voxel_means, voxelize
from ou3d.networks.models import Network, restore_network
from ou3d.networks.shape import INPUTS

CHANNELS = {"occupancy": 1, "colour": 4, "geometry": 6, "all": 9, "measures": 4 + INPUTS}
COLOURED = ("colour", "all", "measures")


def point_inputs(scene: Scene, inputs: str) -> Callable[[np.ndarray], np.ndarray]:
    """What a network sees of any of a scene's voxels: float32 [voxels, channels], each of the order of 1."""
    if inputs == "measures":
        zoomed = Voxels.of(scene).zoomed(scene.survey.profile.zoom)
        measures = measure(zoomed, find_neighbourhoods(zoomed.xyz, zoomed.size))

    def of(voxels: np.ndarray) -> np.ndarray:
        columns = [np.ones(len(voxels))]
        if inputs in COLOURED:
            columns += list(scene.rgb[voxels].T / 64 - 2)
        if inputs == "measures":
            columns += list(measures[voxels].T / STEPS)
        if inputs in ("geometry", "all"):
            grain = scene.superpoints[GRAINS, voxels]
            trait = {name: values[grain].astype(np.float32) for name, values in scene.traits.items()}
            columns += [np.arcsinh(4 * trait["height"]) / 2, trait["slope"] / 45, trait["foliage"], trait["roof"]]
            columns.append(np.nan_to_num(trait["deck"]))
        return np.stack(columns, 1, dtype=np.float32)

    return of


@dataclass(frozen=True)
class Student:
    network: Network
    space: Space
    voxel: float  # metres
    inputs: str  # a key of CHANNELS

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Student:
        """From any stage file that holds a network, a checkpoint among them."""
        weights = Stage.holding(path, "network").read("network", Weights)
        network = restore_network(to_tensors(weights.state)).to(device)
        return cls(network, weights.space, weights.voxel, weights.inputs)

    def write(self, writer: StageWriter) -> None:
        state = to_arrays(self.network.state_dict())
        writer.write("network", Weights(self.space, self.network.name, self.voxel, self.inputs, state))
        writer.summary |= {
            "model": self.space.model,
            "architecture": self.network.name,
            "voxel_size": self.voxel,
            "inputs": self.inputs,
        }

    @property
    def device(self) -> torch.device:
        return self.network.head.weight.device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def __call__(self, xyz: Sequence[np.ndarray], inputs: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """For a batch of clouds: narrow vectors, float32 [network voxels, width], and the row of each point."""
        points, values = (self.tensor(np.concatenate(part)) for part in (xyz, inputs))
        if self.inputs == "measures":
            values = torch.cat([values, offsets(points / self.voxel)], 1)
        cloud = torch.repeat_interleave(torch.tensor([len(each) for each in xyz])).to(self.device)
        grid, rows = voxelize(points, self.voxel, cloud)
        return self.network(voxel_means(values, rows).to(fastest_dtype(self.device)), grid).float(), rows

    def factors(self, narrow: Tensor) -> tuple[Tensor, Tensor]:
        """A table [rows, width] and a head [width, width of the space] whose product is normalised features."""
        head, bias = self.network.head.weight.T, self.network.head.bias
        if bias is not None:
            narrow, head = torch.nn.functional.pad(narrow, (0, 1), value=1), torch.cat([head, bias[None]])
        squared_length = ((narrow @ (head @ head.T)) * narrow).sum(1, keepdim=True)
        return narrow * squared_length.clamp_min(1e-12).rsqrt(), head


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.as_tensor(array) for name, array in arrays.items()}
