"""How inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

# With OpenMP, numba would load the system's runtime ahead of torch's own, which then runs at under half speed.
numba.config.THREADING_LAYER = "workqueue"  # type: ignore[attr-defined]


def jit(function: Callable, parallel: bool = False) -> Any:
    compiler = partial(numba.njit, nogil=True, error_model="numpy", parallel=parallel)
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # nowhere to keep the result, as on a node with a read-only home
        return compiler()(function)


parallel_jit = partial(jit, parallel=True)
