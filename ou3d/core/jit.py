"""How inner loops are compiled."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# With OpenMP, numba would load the system's runtime ahead of torch's own, which then runs at under half speed.
numba.config.THREADING_LAYER = "workqueue"  # type: ignore[attr-defined]
_WORKQUEUE = threading.Lock()  # it aborts the process if two threads use it at once


class _OptionalCache(FunctionCache):
    """A folder at its quota costs only time. numba's own cache lets the error through."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            with suppress(OSError):  # the index is written first, and may now point at the code of an older source
                Path(self.cache_path, f"{self._impl.filename_base}.nbi").unlink()


def jit(function: Callable, parallel: bool = False) -> Any:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", parallel=parallel)(function)
    with suppress(RuntimeError):  # nowhere to keep the result, as on a node with a read-only home
        compiled._cache = _OptionalCache(function)
    return compiled


def parallel_jit(function: Callable) -> Any:
    """For calls from Python. Each uses every core, so threads lose nothing by taking turns."""
    compiled = jit(function, parallel=True)

    @wraps(function)
    def in_turn(*arguments: Any, **named: Any) -> Any:
        with _WORKQUEUE:
            return compiled(*arguments, **named)

    return in_turn
