"""A sparse convolution for one core, which gathers, multiplies and sums in one pass."""

import numpy as np
import torch
from torch import Tensor

from ou3d.core.jit import jit
from ou3d.networks.kernel_map import TorchKernelMap
from ou3d.networks.lanes import LANES, add_scaled, load, store

RUN = 256  # targets at a time, so that their sums stay in cache while the taps go by


class CpuKernelMap(TorchKernelMap):
    """PyTorch is faster except in float32 on one thread, as when several blocks share the cores."""

    def convolve(self, features: Tensor, kernel: Tensor) -> Tensor:
        if features.dtype != torch.float32 or kernel.shape[2] % LANES or torch.get_num_threads() > 1:
            return super().convolve(features, kernel)
        sums = features.new_zeros(len(self._table), kernel.shape[2])
        _convolve(*(each.detach().contiguous().numpy() for each in (self._table, features, kernel, sums)))
        return sums


@jit
def _convolve(table: np.ndarray, features: np.ndarray, kernel: np.ndarray, sums: np.ndarray) -> None:
    """Adds to `sums`, whose width is a multiple of LANES. Negative entries of the table are absent."""
    taps, narrow, wide = kernel.shape
    targets = np.empty(RUN + 1, np.intp)
    for first in range(0, len(table), RUN):
        for tap in range(taps):
            count = 0
            for target in range(first, min(first + RUN, len(table))):
                targets[count] = target
                count += table[target, tap] >= 0
            # Four pairs share each load of the weights. The last is repeated to fill up, and stores the same again.
            for pair in range(0, count, 4):
                a, b = targets[pair], targets[min(pair + 1, count - 1)]
                c, d = targets[min(pair + 2, count - 1)], targets[min(pair + 3, count - 1)]
                of_a, of_b = features[table[a, tap]], features[table[b, tap]]
                of_c, of_d = features[table[c, tap]], features[table[d, tap]]
                for out in range(0, wide, LANES):
                    sum_a, sum_b = load(sums, a * wide + out), load(sums, b * wide + out)
                    sum_c, sum_d = load(sums, c * wide + out), load(sums, d * wide + out)
                    for i in range(narrow):
                        weights = load(kernel, (tap * narrow + i) * wide + out)
                        sum_a, sum_b = add_scaled(sum_a, of_a[i], weights), add_scaled(sum_b, of_b[i], weights)
                        sum_c, sum_d = add_scaled(sum_c, of_c[i], weights), add_scaled(sum_d, of_d[i], weights)
                    store(sums, a * wide + out, sum_a)
                    store(sums, b * wide + out, sum_b)
                    store(sums, c * wide + out, sum_c)
                    store(sums, d * wide + out, sum_d)
