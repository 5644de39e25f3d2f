"""How inner loops are compiled."""

import numba

# With OpenMP, numba would load the system's runtime ahead of torch's own, which then runs at under half speed.
numba.config.THREADING_LAYER = "workqueue"  # type: ignore[attr-defined]

jit = numba.njit(cache=True, nogil=True, error_model="numpy")
parallel_jit = numba.njit(cache=True, nogil=True, error_model="numpy", parallel=True)
