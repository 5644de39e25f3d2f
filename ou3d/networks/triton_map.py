"""A kernel map whose gathers and products are fused in Triton, for CUDA.

Neither kernel uses atomics, so results repeat exactly. Tile sizes are fixed, as tuning them costs a minute a layer.
"""

from functools import cached_property

import torch
import triton
import triton.language as tl
from torch import Tensor

from ou3d.networks.kernel_map import ABSENT

_TARGETS_PER_TILE = 128
_PAIRS_PER_TILE = 64
_PAIRS_PER_PROGRAM = 4096


@triton.jit
def _load_rows(matrix: tl.tensor, rows: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> tl.tensor:
    """A tile of a contiguous matrix, with zeros for negative rows and for columns past its width."""
    inside = (rows >= 0)[:, None] & (columns < WIDTH)[None, :]
    return tl.load(matrix + rows.to(tl.int64)[:, None] * WIDTH + columns[None, :], inside, other=0.0)


@triton.jit
def _store_rows(matrix: tl.tensor, rows: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr, tile: tl.tensor) -> None:
    inside = (rows >= 0)[:, None] & (columns < WIDTH)[None, :]
    tl.store(matrix + rows.to(tl.int64)[:, None] * WIDTH + columns[None, :], tile.to(matrix.dtype.element_ty), inside)


@triton.jit
def _convolve(
    features: tl.tensor,
    kernel: tl.tensor,
    result: tl.tensor,
    targets: tl.tensor,
    sources: tl.tensor,
    tile_taps: tl.tensor,
    tile_bounds: tl.tensor,
    IN: tl.constexpr,
    OUT: tl.constexpr,
    ROW_TILE: tl.constexpr,
    IN_TILE: tl.constexpr,
    OUT_TILE: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """One program sums one tile of the result over the taps that any of its targets uses."""
    tile = tl.program_id(0)
    lanes = tl.arange(0, ROW_TILE)
    outputs = tl.program_id(1) * OUT_TILE + tl.arange(0, OUT_TILE)
    slices: tl.constexpr = (IN + IN_TILE - 1) // IN_TILE
    total = tl.zeros((ROW_TILE, OUT_TILE), tl.float32)
    # One flat loop over taps and channel slices lets the compiler load ahead across taps.
    for step in range(tl.load(tile_bounds + tile) * slices, tl.load(tile_bounds + tile + 1) * slices):
        visit = step // slices
        inputs = step % slices * IN_TILE + tl.arange(0, IN_TILE)
        gathered = _load_rows(features, tl.load(sources + visit * ROW_TILE + lanes), inputs, IN)
        weights = _load_rows(kernel, tl.where(inputs < IN, tl.load(tile_taps + visit) * IN + inputs, -1), outputs, OUT)
        total = tl.dot(gathered, weights, total, input_precision=PRECISION)
    _store_rows(result, tl.load(targets + tile * ROW_TILE + lanes), outputs, OUT, total)


@triton.jit
def _correlate(
    features: tl.tensor,
    gradient: tl.tensor,
    partial_sums: tl.tensor,
    sources: tl.tensor,
    targets: tl.tensor,
    bounds: tl.tensor,
    IN: tl.constexpr,
    OUT: tl.constexpr,
    ROW_TILE: tl.constexpr,
    IN_TILE: tl.constexpr,
    OUT_TILE: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """One program sums one tile of a tap's weight gradient over one run of that tap's pairs."""
    run = tl.program_id(0)
    inputs = tl.program_id(1) * IN_TILE + tl.arange(0, IN_TILE)
    outputs = tl.program_id(2) * OUT_TILE + tl.arange(0, OUT_TILE)
    end = tl.load(bounds + run + 1)
    total = tl.zeros((IN_TILE, OUT_TILE), tl.float32)
    for start in range(tl.load(bounds + run), end, ROW_TILE):
        pairs = start + tl.arange(0, ROW_TILE)
        left = _load_rows(features, tl.load(sources + pairs, pairs < end, other=-1), inputs, IN)
        right = _load_rows(gradient, tl.load(targets + pairs, pairs < end, other=-1), outputs, OUT)
        total = tl.dot(tl.trans(left), right, total, input_precision=PRECISION)
    _store_rows(partial_sums, tl.where(inputs < IN, run * IN + inputs, -1), outputs, OUT, total)


def _tile(channels: int, largest: int) -> int:
    return min(max(triton.next_power_of_2(channels), 16), largest)


def _precision() -> str:
    """How float32 is multiplied, following torch's own setting."""
    return "tf32" if torch.backends.cuda.matmul.allow_tf32 else "ieee"


class TritonKernelMap:
    """Takes float16, bfloat16 and float32, and sums in float32."""

    def __init__(self, table: Tensor) -> None:
        self._table = table

    @cached_property
    def _tiles(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Targets in tiles; the sources and the tap of each visit of a tile to a tap; each tile's range of visits."""
        count, taps = self._table.shape
        # Targets that use the same taps share a tile, which then skips the other taps.
        sorted_taps = min(taps, 31)
        bits = torch.arange(sorted_taps, dtype=torch.int32, device=self._table.device)
        middle = self._table.narrow(1, (taps - sorted_taps) // 2, sorted_taps)
        order = ((middle != ABSENT).int() << bits).sum(1, dtype=torch.int32).argsort(stable=True)

        padding = -count % _TARGETS_PER_TILE
        targets = torch.nn.functional.pad(order.int(), (0, padding), value=ABSENT)
        tiles = torch.nn.functional.pad(self._table[order], (0, 0, 0, padding), value=ABSENT)
        tiles = tiles.view(-1, _TARGETS_PER_TILE, taps).transpose(1, 2)
        visited = tiles.amax(2) != ABSENT
        tile, tap = visited.nonzero().unbind(1)
        bounds = torch.nn.functional.pad(visited.sum(1).cumsum(0), (1, 0))
        return targets, tiles[tile, tap].contiguous(), tap.int(), bounds

    @cached_property
    def _runs(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The sources and targets of all pairs, tap by tap; the bounds of runs of pairs; each tap's number of runs."""
        present = (self._table != ABSENT).T
        tap, targets = present.nonzero().unbind(1)
        starts: list[int] = []
        lengths, end = [], 0
        for count in present.sum(1).tolist():
            runs = range(end, end + count, _PAIRS_PER_PROGRAM)
            starts += runs
            lengths.append(len(runs))
            end += count
        return self._table[targets, tap], targets.int(), tap.new_tensor([*starts, end]), tap.new_tensor(lengths)

    def convolve(self, features: Tensor, kernel: Tensor) -> Tensor:
        _, inputs, outputs = kernel.shape
        result = features.new_empty(len(self._table), outputs)
        out_tile = _tile(outputs, 128)
        programs = triton.cdiv(len(result), _TARGETS_PER_TILE), triton.cdiv(outputs, out_tile)
        shape = inputs, outputs, _TARGETS_PER_TILE, _tile(inputs, 32), out_tile
        with torch.cuda.device_of(features):
            _convolve[programs](features, kernel.contiguous(), result, *self._tiles, *shape, _precision())
        return result

    def correlate(self, features: Tensor, gradient: Tensor) -> Tensor:
        sources, targets, bounds, lengths = self._runs
        inputs, outputs = features.shape[1], gradient.shape[1]
        partial_sums = features.new_empty(len(bounds) - 1, inputs, outputs, dtype=torch.float32)
        in_tile, out_tile = _tile(inputs, 256 // features.element_size()), _tile(outputs, 128)
        programs = len(partial_sums), triton.cdiv(inputs, in_tile), triton.cdiv(outputs, out_tile)
        shape = inputs, outputs, _PAIRS_PER_TILE, in_tile, out_tile
        with torch.cuda.device_of(features):
            _correlate[programs](features, gradient, partial_sums, sources, targets, bounds, *shape, _precision())
        return torch.segment_reduce(partial_sums, "sum", lengths=lengths, initial=0, unsafe=True)
