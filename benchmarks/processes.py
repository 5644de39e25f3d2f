"""What the whole-process benchmarks share."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import laspy
import numpy as np

OU3D = [sys.executable, "-m", "ou3d"]
WORDS = ["--classes", "road,grass,tree,building,car,water"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def run(*command: object, cwd: Path | None = None, serves: bool = False) -> Cost:
    """Wall time and peak memory of a process, which must succeed. A server is timed until it prints its address."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, stderr=errors)
        process.stdout.readline() if serves else process.stdout.read()
        ready = time.perf_counter()
        if serves:
            os.kill(process.pid, signal.SIGTERM)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = (ready if serves else time.perf_counter()) - start
        if os.waitstatus_to_exitcode(status) != serves * (128 + signal.SIGTERM):
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed: {errors.read()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1e6)


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def repeat(source: Path, copies: int, target: Path) -> None:
    """A cloud laid out side by side with itself."""
    las = laspy.read(source)
    x, y = las.X.copy(), las.Y.copy()
    with laspy.open(target, "w", header=las.header) as writer:
        for copy in range(copies):
            row, column = divmod(copy, int(np.ceil(np.sqrt(copies))))
            las.X, las.Y = x + column * np.ptp(x), y + row * np.ptp(y)
            writer.write_points(las.points)


def real_tile(name: str) -> Path:
    if not os.environ.get("OU3D_TEST_DATA"):
        sys.exit("set OU3D_TEST_DATA to the folder that holds urban/suburb.laz and urban/stadium.laz")
    return Path(os.environ["OU3D_TEST_DATA"], "urban", f"{name}.laz").resolve()
