import os
import subprocess
import sys

import pytest

from ou3d.commands.app import tune_process
from ou3d.core import cpus


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "800000 100000"}, 3),
        ("4:cpu,cpuacct:/docker/1f\n0::/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_containers_quota_is_read(groups, files, expected, tmp_path):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpus.cpu_quota(tmp_path) == expected
    assert cpus.cpu_quota(tmp_path / "not linux") is None


def test_threads_follow_the_quota_unless_the_user_set_them(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", {"RAYON_NUM_THREADS": "7"})
    monkeypatch.setattr(cpus, "cpu_quota", lambda: 3)
    tune_process()
    assert (cpus.cpu_count(), os.environ["OMP_NUM_THREADS"], os.environ["RAYON_NUM_THREADS"]) == (3, "3", "7")


def run(folder, code=None):
    if code:
        (folder / "script.py").write_text(code)
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, "script.py"], cwd=folder, env=env, text=True).strip()


def test_threads_may_call_parallel_loops_at_once(tmp_path):
    code = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from ou3d.geometry.neighbourhoods import diffuse

given = np.ones(50_000, np.float32), np.zeros((50_000, 8), np.int32), np.zeros(50_000, np.int32)
print(sum(ThreadPoolExecutor(4).map(lambda _: diffuse(*given).mean(), range(8))))
"""
    assert run(tmp_path, code) == "8.0"


def test_compiled_loops_are_kept_if_there_is_room_and_are_never_stale(tmp_path):
    code = """
import os, resource
from ou3d.core.jit import jit

@jit
def answer():
    return {}

if os.path.exists("full"):  # with room for the index, but not for the code
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
print(answer(), len(answer.stats.cache_hits))
"""
    assert run(tmp_path, code.format(1)) == "1 0"
    (tmp_path / "full").touch()
    assert run(tmp_path, code.format(22)) == "22 0"
    (tmp_path / "full").unlink()
    assert [run(tmp_path) for _ in range(2)] == ["22 0", "22 1"]
