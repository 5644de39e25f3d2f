"""Settings of the whole process, which a library must leave to its host."""

import ctypes
import os
import sys

from ou3d.core.cpus import cpu_count, visible_cpus

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # mallopt(3)


def tune_process() -> None:
    # Idle threads that spin for long slow a run many times over when its cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if cpu_count() < visible_cpus():  # libraries start a thread for each CPU that they see, whatever the quota
        for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"):
            os.environ.setdefault(variable, str(cpu_count()))
    if sys.platform == "linux":
        # Freed arrays are kept for reuse. Handed back, their pages would have to be faulted in again.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 << 20)
