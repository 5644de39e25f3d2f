"""What the sparse benchmarks share: batches of real voxels, and the training step that is timed."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import torch
from torch import Tensor, nn

from ou3d.networks.grid import voxelize
from ou3d.networks.models import Network

IN_CHANNELS, OUT_CHANNELS = 3, 768
TARGET_SHARE = 10  # one voxel in this many has a teacher's feature


@dataclass(frozen=True)
class Batch:
    coordinates: Tensor  # [V, 4]: batch index, x, y, z
    features: Tensor  # [V, IN_CHANNELS]
    targets: Tensor  # [V / TARGET_SHARE, OUT_CHANNELS]


def batches(cloud: Path, size: float, voxels: int, device: str = "cpu") -> Iterator[Batch]:
    """Pairs of square crops, newly placed and turned each time so that nothing can be cached between steps."""
    points = laspy.read(cloud).xyz
    random = np.random.default_rng(0)
    while True:
        crops = []
        for index in range(2):
            centred = points - points[random.integers(len(points))]
            turned = (centred[:, 0] + 1j * centred[:, 1]) * np.exp(1j * random.uniform(0, 2 * np.pi))
            grid, _ = voxelize(torch.from_numpy(np.column_stack([turned.real, turned.imag, centred[:, 2]])), size)
            cells = grid.coordinates[:, 1:].numpy()
            cells = cells[np.abs(cells[:, :2]).max(1).argsort(kind="stable")[: voxels // 2]]
            crops.append(np.insert(cells[np.lexsort(cells.T[::-1])], 0, index, axis=1))
        coordinates = torch.from_numpy(np.concatenate(crops))
        features = random.standard_normal((len(coordinates), IN_CHANNELS), np.float32)
        targets = random.standard_normal((len(coordinates[::TARGET_SHARE]), OUT_CHANNELS), np.float32)
        yield Batch(*(torch.as_tensor(values, device=device) for values in (coordinates, features, targets)))


class FromCoordinates(nn.Module):
    """An ou3d network called as its peers are: from bare coordinates, so that its kernel maps count as its work."""

    def __init__(self, network: Network, dtype: torch.dtype, triton: bool = False) -> None:
        super().__init__()
        self.network, self.head, self.dtype, self.triton = network, network.head, dtype, triton

    def forward(self, features: Tensor, coordinates: Tensor) -> Tensor:
        grid, rows = voxelize(coordinates[:, 1:], 1, coordinates[:, 0], triton=self.triton)
        narrow = self.network(features.to(self.dtype)[rows.argsort()], grid)
        return narrow.index_select(0, rows)


def training_step(model: Any) -> Callable[[Batch], None]:
    """Forward, the cosine loss through `model.head`, backward and Adam."""
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=True)

    def step(batch: Batch) -> None:
        optimizer.zero_grad()
        narrow = model.train()(batch.features, batch.coordinates)[::TARGET_SHARE]
        (1 - torch.cosine_similarity(model.head(narrow.float()), batch.targets)).mean().backward()
        optimizer.step()

    return step


def inference_step(model: nn.Module) -> Callable[[Batch], None]:
    @torch.inference_mode()
    def step(batch: Batch) -> None:
        model.eval()(batch.features, batch.coordinates)

    return step


def race(steps: Mapping[str, Callable[[Batch], None]], source: Iterator[Batch], count: int) -> None:
    """Give each contender the same batches in turn, and print their times. The first entry is the peer."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + count):
        batch = next(source)
        for name, step in steps.items():
            start = time.perf_counter()
            step(batch)
            if batch.features.is_cuda:
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)

    medians = {name: statistics.median(values[1:]) for name, values in times.items()}
    peer = next(iter(medians.values()))
    print(f"{len(batch.coordinates):,} voxels, median of {count} steps after the first")
    for name, median in medians.items():
        print(f"  {name:28}{median:8.3f} s{peer / median:7.2f}x   first step {times[name][0]:.2f} s")
