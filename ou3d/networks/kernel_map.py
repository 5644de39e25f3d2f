"""Kernel maps: the two inner products that every sparse convolution and its gradients reduce to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

ABSENT = -1


class KernelMap(Protocol):
    """Built from a table [targets, K] of the source row that each target sees through each tap, or ABSENT."""

    def __init__(self, table: Tensor) -> None: ...

    def convolve(self, features: Tensor, kernel: Tensor) -> Tensor:
        """result[t] = Σ_k features[table[t, k]] @ kernel[k], for features [sources, I] and a kernel [K, I, O]."""

    def correlate(self, features: Tensor, gradient: Tensor) -> Tensor:
        """result[k] = Σ_t features[table[t, k]] ⊗ gradient[t], summed in float32 or better."""


def block_rows(device: torch.device) -> int:
    """How many voxels to handle at once: a CPU wants them to stay in cache, a GPU wants few launches."""
    return 16_384 if device.type == "cpu" else 1 << 20


@dataclass(frozen=True)
class _Tap:
    """The pairs of one tap within a block, padded with row 0."""

    index: int
    pairs: int
    sources: Tensor
    targets: Tensor


class _Block:
    """The pairs of a run of targets, grouped by tap for multiplying and by target for summing."""

    def __init__(self, table: Tensor) -> None:
        targets, taps = (table != ABSENT).nonzero().unbind(1)
        counts = torch.bincount(taps, minlength=table.shape[1])
        sizes = [_padded(count) for count in counts.tolist()]
        padding = counts.new_tensor(sizes) - counts

        order = taps.to(torch.uint8).argsort(stable=True)
        ranks = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
        slots = ranks + (padding.cumsum(0) - padding).index_select(0, taps)

        def by_tap(rows: Tensor) -> tuple[Tensor, ...]:
            return table.new_zeros(sum(sizes)).scatter_(0, slots, rows).split(sizes)

        sources = table.flatten().index_select(0, targets * table.shape[1] + taps)
        groups = zip(range(len(sizes)), counts.tolist(), by_tap(sources), by_tap(targets.int()), strict=True)
        self.taps = [_Tap(*group) for group in groups if group[1] > 0]
        self.sizes = [size for size in sizes if size > 0]
        self.slots = slots.int()
        self.bounds = torch.nn.functional.pad(torch.bincount(targets, minlength=len(table)).cumsum(0), (1, 0)).int()


def _padded(count: int) -> int:
    """Round up to one of a few sizes, as oneDNN compiles a bfloat16 product anew for every shape it meets."""
    step = 1 << max(5, count.bit_length() - 3)
    return -(-count // step) * step


class TorchKernelMap:
    """Gather, multiply and sum in plain PyTorch, on any device. Each target sums its own pairs in a fixed order."""

    def __init__(self, table: Tensor) -> None:
        self._table, self._step = table, block_rows(table.device)

    @cached_property
    def _blocks(self) -> list[_Block]:
        return [_Block(rows) for rows in self._table.split(self._step)]

    def convolve(self, features: Tensor, kernel: Tensor) -> Tensor:
        result = features.new_empty(len(self._table), kernel.shape[2])
        scratch = features.new_empty(max(sum(block.sizes) for block in self._blocks), kernel.shape[2])
        weights = kernel.unbind()
        for block, rows in zip(self._blocks, result.split(self._step), strict=True):
            products = scratch[: sum(block.sizes)]
            for tap, product in zip(block.taps, products.split(block.sizes), strict=True):
                torch.mm(features.index_select(0, tap.sources), weights[tap.index], out=product)
            # Several times faster than index_add, and it accumulates bfloat16 in float32.
            rows.copy_(embedding_bag(block.slots, products, block.bounds, mode="sum", include_last_offset=True))
        return result

    def correlate(self, features: Tensor, gradient: Tensor) -> Tensor:
        dtype = torch.promote_types(features.dtype, torch.float32)
        result = features.new_zeros(self._table.shape[1], features.shape[1], gradient.shape[1], dtype=dtype)
        sums = result.unbind()
        for block, rows in zip(self._blocks, gradient.split(self._step), strict=True):
            for tap in block.taps:
                gathered = features.index_select(0, tap.sources)
                gathered[tap.pairs :].zero_()
                sums[tap.index].add_(gathered.T @ rows.index_select(0, tap.targets))
        return result
