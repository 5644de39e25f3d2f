"""How inner loops are compiled.

They stick to scalars: each expression over arrays, or assignment of a slice, adds up to seconds to the first run.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

from ou3d.core.threads import thread_count, together

RUNS, LEAST_RUN = 4, 128  # runs of a loop for each thread, so that none is left waiting; and steps in one


class _OptionalCache(FunctionCache):
    """A folder at its quota costs only time. numba's own cache lets the error through."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            with suppress(OSError):  # the index is written first, and may now point at the code of an older source
                Path(self.cache_path, f"{self._impl.filename_base}.nbi").unlink()


def jit(function: Callable, fastmath: set[str] | bool = False) -> Any:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # nowhere to keep the result, as on a node with a read-only home
        compiled._cache = _OptionalCache(function)
    return compiled


def parallel_jit(function: Callable, fastmath: set[str] | bool = False) -> Callable[..., None]:
    """For a loop over `range(start, stop)`, its first two arguments. The result takes a count in their place.

    numba's own threads take seconds longer to compile, and cannot be used by two tiles at once.
    """
    compiled = jit(function, fastmath)

    def shared_out(count: int, *arguments: Any) -> None:
        runs = np.linspace(0, count, min(RUNS * thread_count(), count // LEAST_RUN + 1) + 1, dtype=int).tolist()
        together(*(partial(compiled, start, stop, *arguments) for start, stop in pairwise(runs)))

    return shared_out
