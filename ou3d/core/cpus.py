"""How many CPUs this process may keep busy."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def cpu_count() -> int:
    """Under SLURM, taskset or a container's quota, they are fewer than the machine's."""
    return min(visible_cpus(), cpu_quota() or visible_cpus())


def visible_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest limit on the CPU time of this process's control groups, in whole CPUs; see cgroups(7)."""
    limits = []
    for group in _control_groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is "max" in one and -1 in the other
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                limits += [-(-quota // period)] if quota > 0 else []
    return min(limits, default=None)


def _control_groups(root: Path) -> Iterator[Path]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                mount, own = root / "sys/fs/cgroup" / ("cpu" if controllers else ""), Path(path.lstrip("/"))
                yield from (mount / group for group in (own, *own.parents))
