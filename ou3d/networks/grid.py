"""Occupied voxels, their coarser levels, and the kernel maps between them.

Voxels are sorted along a Z-order curve. So neighbours in space lie close in memory, the children of a coarser voxel
are consecutive, and a voxel's neighbours are found among the children of its parent's neighbours, with no search.
"""

from functools import cache, cached_property

import torch
from torch import Tensor

from ou3d.core.errors import UserError
from ou3d.networks.cpu_map import CpuKernelMap
from ou3d.networks.kernel_map import ABSENT, KernelMap, TorchKernelMap, block_rows

# Up to this stride, the coarser levels of a cloud stay in place whatever its bounds are.
_ALIGNMENT = 256
_KEY_BITS = 63


def kernel_offsets(size: int) -> Tensor:
    """The xyz offsets [size³, 3] of a kernel's taps, in MinkowskiEngine's order: x fastest, odd sizes centred."""
    steps = torch.arange(size) - (size - 1) // 2
    return torch.cartesian_prod(steps, steps, steps).flip(1)


class Grid:
    """The occupied voxels of a batch at one stride. Everything derived from them is computed once, when first used."""

    def __init__(self, coordinates: Tensor, keys: Tensor, stride: int, depth: int, map_type: type[KernelMap]) -> None:
        self.coordinates = coordinates  # [V, 4]: batch index and low corner, counted in the finest voxels
        self.stride = stride
        self._keys = keys  # [V], ascending: the batch index, then three bits for each of `depth` halvings
        self._depth = depth
        self._map_type = map_type
        self._maps: dict[int, KernelMap] = {}

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def parents(self) -> Tensor:
        """The row [V] of the coarser grid that holds each voxel."""
        return torch.unique_consecutive(self._keys >> 3, return_inverse=True)[1]

    @cached_property
    def coarser(self) -> Grid:
        """The grid at twice the stride."""
        child = self._children.amax(1)
        coordinates = self.coordinates[child]
        coordinates[:, 1:] -= self.stride * kernel_offsets(2).to(child.device)[self._octants[child]]
        return Grid(coordinates, self._keys[child] >> 3, 2 * self.stride, self._depth - 1, self._map_type)

    @cached_property
    def neighbours(self) -> Tensor:
        """`window(3)`, kept because the finer grid and interpolation need it too."""
        if self._depth > 0:
            return self.window(3)
        # Each cloud of the batch has shrunk to a single voxel.
        return self._one_tap(27, 13, torch.arange(len(self), device=self._keys.device))

    def window(self, size: int) -> Tensor:
        """The rows [V, size³] at `kernel_offsets(size)` from each voxel, or ABSENT."""
        # An absent uncle, -1, is shifted onto a first row of absent children.
        children = torch.nn.functional.pad(self._children, (0, 0, 1, 0), value=ABSENT)
        uncles = self.coarser.neighbours + 1
        places = _places_among_cousins(size).to(children.device)
        table = children.new_empty(len(self), size**3)
        step = block_rows(table.device)
        for parents, octants, block in zip(
            self.parents.split(step), self._octants.split(step), table.split(step), strict=True
        ):
            cousins = children.index_select(0, uncles.index_select(0, parents).flatten()).view(len(block), -1)
            torch.gather(cousins, 1, places.index_select(0, octants), out=block)
        return table

    def same_map(self, size: int) -> KernelMap:
        """The map of a stride-1 convolution of size 3 or 5."""
        if size not in self._maps:
            self._maps[size] = self._map_type(self.neighbours if size == 3 else self.window(size))
        return self._maps[size]

    @cached_property
    def down_map(self) -> KernelMap:
        """The map of a 2³ stride-2 convolution from this grid to the coarser one."""
        return self._map_type(self._children)

    @cached_property
    def up_map(self) -> KernelMap:
        """The map of a transposed 2³ stride-2 convolution from the coarser grid to this one."""
        return self._map_type(self._one_tap(8, self._octants, self.parents))

    @cached_property
    def _octants(self) -> Tensor:
        return self._keys & 7

    @cached_property
    def _children(self) -> Tensor:
        table = self._keys.new_full((int(self.parents[-1]) + 1, 8), ABSENT, dtype=torch.int32)
        table[self.parents, self._octants] = torch.arange(len(self), dtype=torch.int32, device=table.device)
        return table

    def _one_tap(self, taps: int, tap: Tensor | int, sources: Tensor) -> Tensor:
        table = sources.new_full((len(self), taps), ABSENT, dtype=torch.int32)
        table[torch.arange(len(self), device=table.device), tap] = sources.int()
        return table


@cache
def _places_among_cousins(size: int) -> Tensor:
    """For a voxel in each octant, where its taps [8, size³] fall among the 27 × 8 children around its parent."""
    if size not in (3, 5):
        raise ValueError(f"A stride-1 kernel map has size 3 or 5, not {size}")
    reach = kernel_offsets(2)[:, None] + kernel_offsets(size)
    uncle = ((reach >> 1) + 1) @ torch.tensor([1, 3, 9])
    return 8 * uncle + (reach & 1) @ torch.tensor([1, 2, 4])


def voxelize(points: Tensor, size: float, batch: Tensor | None = None, *, triton: bool = False) -> tuple[Grid, Tensor]:
    """The grid of voxels `floor(points / size)`, and the row [N] of each point's voxel.

    `points` is [N, 3]; give map coordinates as float64. `batch` [N] numbers the clouds from 0, and clouds never
    interact. `triton` convolves on this grid with the fused CUDA kernels.
    """
    if len(points) == 0:
        raise UserError("There are no points to voxelise. Give a cloud or crop that holds some.")
    scaled = points.T.to(torch.float64, copy=True, memory_format=torch.contiguous_format).div_(size)
    if size <= 0 or not torch.stack(scaled.aminmax()).isfinite().all():
        raise UserError(f"Points cannot be put in voxels of {size:g} m. Give finite coordinates and a positive size.")
    # A no-data value such as 3e38 must not overflow before the extent is checked.
    cells = scaled.floor_().clamp_(-(2**61), 2**61).long()
    batch = torch.zeros_like(cells[0]) if batch is None else batch.long()

    local = cells - cells.amin(1, keepdim=True) // _ALIGNMENT * _ALIGNMENT
    depth = (int(local.max()) | (_ALIGNMENT - 1)).bit_length()
    if 3 * depth + int(batch.max()).bit_length() > _KEY_BITS:
        raise UserError(
            f"The points span {int(local.max()):,} voxels of {size:g} m, too many for one grid. "
            "Remove stray points, tile the cloud, or use larger voxels."
        )
    spread = _spread_bits(torch.arange(1 << depth, device=points.device))
    x, y, z = ((spread << axis).index_select(0, local[axis]) for axis in range(3))
    keys, rows = torch.unique((batch << 3 * depth).add_(x).add_(y).add_(z), return_inverse=True)

    member = torch.empty_like(keys).scatter_(0, rows, torch.arange(len(rows), device=rows.device))
    coordinates = torch.column_stack([batch[member], cells[:, member].T])
    plain = CpuKernelMap if points.device.type == "cpu" else TorchKernelMap
    return Grid(coordinates, keys, 1, depth, _triton_map_type() if triton else plain), rows


def voxel_means(values: Tensor, rows: Tensor) -> Tensor:
    """The mean [V, C] of the points' values [N, C] in each voxel."""
    counts = torch.bincount(rows)
    sums = values.new_zeros(len(counts), values.shape[1], dtype=torch.promote_types(values.dtype, torch.float32))
    return sums.index_add(0, rows, values.to(sums.dtype)) / counts[:, None]


def _spread_bits(values: Tensor) -> Tensor:
    """Move bit i of each 21-bit value to bit 3i."""
    for shift, mask in (
        (32, 0x001F00000000FFFF),
        (16, 0x001F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        values = (values | values << shift) & mask
    return values


def _triton_map_type() -> type[KernelMap]:
    try:
        from ou3d.networks.triton_map import TritonKernelMap
    except ImportError as error:
        raise UserError("The fused kernels need Triton. Install a CUDA build of torch, or leave them off.") from error
    return TritonKernelMap
