"""Settings of the whole process, which a library must leave to its host."""

import ctypes
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # mallopt(3)


def tune_process() -> None:
    # Idle threads that spin for long slow a run many times over when its cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if sys.platform == "linux":
        # Freed arrays are kept for reuse. Handed back, their pages would have to be faulted in again.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 << 20)
