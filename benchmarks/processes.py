"""What the whole-process benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

OU3D = [sys.executable, "-m", "ou3d"]
WORDS = ["--classes", "road,grass,tree,building,car,water"]
WINDOW_TIMER = """
import time, torch, transformers
transformers.logging.set_verbosity_error()
best = []
for dtype in torch.bfloat16, torch.float32:
    model = transformers.SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224", dtype=dtype)
    for _ in range(3 if not best else 2):
        start = time.perf_counter()
        with torch.inference_mode():
            model(torch.randn(16, 3, 224, 224, dtype=dtype))
        best.append((time.perf_counter() - start) / 16)
print(min(best))
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def run(*command: object, cwd: Path | None = None) -> Cost:
    """Wall time and peak memory of a process, which must succeed."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed: {errors.read()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1e6)


def window_seconds() -> float:
    """W: one 224 px window through SigLIP 2 base in plain transformers, at batch 16, in the faster precision."""
    return float(subprocess.run([sys.executable, "-c", WINDOW_TIMER], capture_output=True, check=True).stdout)


def real_tile(name: str) -> Path:
    if not os.environ.get("OU3D_TEST_DATA"):
        sys.exit("set OU3D_TEST_DATA to the folder that holds urban/suburb.laz and urban/stadium.laz")
    return Path(os.environ["OU3D_TEST_DATA"], "urban", f"{name}.laz").resolve()
