"""Time, memory and agreement of `segment` on huge, cut, moved and interrupted copies of real tiles.

    python benchmarks/scale.py [agreement] [apart] [kills] [25] [100]

A number is the millions of points to repeat `delft`, which has no colour, up to. The tiles are in $OU3D_TEST_DATA.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np
from processes import OU3D, WORDS, Cost, real_tile, repeat, run

from ou3d.files.clouds import read_labels

FOOT = 0.3048


def segment(folder: Path, source: str | Path, *options: object, output: str = "out.laz") -> Cost:
    return run(*OU3D, "segment", source, *WORDS, "-o", output, "--overwrite", *options, cwd=folder)


def save(las: laspy.LasData, xyz: np.ndarray, path: Path, rows: np.ndarray) -> None:
    """The points `rows` of `las`, at new coordinates."""
    header = laspy.LasHeader(point_format=las.point_format.id, version="1.4")
    header.scales, header.offsets = [0.001] * 3, xyz.min(axis=0).round()
    copy = laspy.LasData(header)
    copy.xyz = xyz
    for name in ("red", "green", "blue", "intensity", "return_number", "number_of_returns"):
        copy[name] = np.asarray(las[name])[rows]
    copy.write(path)


def agreement(folder: Path) -> None:
    las = laspy.read(real_tile("suburb"))
    xyz, rows = np.asarray(las.xyz), np.arange(len(las))
    segment(folder, real_tile("suburb"))
    whole = read_labels(folder / "out.laz").label
    for name, moved, options in [
        ("moved", xyz + (500_000, 5_700_000, 2500), []),
        ("in feet", xyz / FOOT, ["--unit", "foot"]),
        ("with a point 900 m up", np.vstack([xyz, xyz[0] + (0, 0, 900)]), []),
    ]:
        save(las, moved, folder / "moved.laz", np.resize(rows, len(moved)))
        segment(folder, "moved.laz", *options)
        print(f"{name}: {(read_labels(folder / 'out.laz').label[: len(rows)] != whole).mean():.2%} of labels change")

    centre = (xyz.min(axis=0) + xyz.max(axis=0))[:2] / 2
    quarter = (xyz[:, :2] > centre) @ [1, 2]
    (folder / "quarters").mkdir()
    for number in range(4):
        save(las, xyz[quarter == number], folder / f"quarters/{number}.laz", rows[quarter == number])
    for name, options in [("four files", []), ("four files in 100 m tiles", ["--tile-size", 100])]:
        segment(folder, "quarters", "--mosaic", *options, output="mosaic")
        same = np.empty(len(rows), bool)
        for number in range(4):
            same[quarter == number] = read_labels(folder / f"mosaic/{number}.laz").label == whole[quarter == number]
        near = np.abs(xyz[:, :2] - centre).min(axis=1) < 5
        print(f"{name}: {same.mean():.2%} agree with the whole, {same[near].mean():.2%} within 5 m of the cuts")


def apart(folder: Path) -> None:
    las = laspy.read(real_tile("suburb"))
    xyz = np.asarray(las.xyz)
    rows = np.flatnonzero((xyz[:, :2] < xyz[:, :2].min(axis=0) + 50).all(axis=1))
    save(las, xyz[rows], folder / "one.laz", rows)
    save(las, np.vstack([xyz[rows], xyz[rows] + (14_142, 14_142, 0)]), folder / "two.laz", np.tile(rows, 2))
    print("one 50 m patch:", segment(folder, "one.laz"), "two, 20 km apart:", segment(folder, "two.laz"))


def kills(folder: Path) -> None:
    """Twenty kills, each followed by a rerun that is itself killed; whenever one finishes first, start afresh."""
    run(*OU3D, "sample", "--size", 80, cwd=folder)
    seconds = segment(folder, "town.laz", "--tile-size", 44.8).seconds
    expected, target, draw, killed = (folder / "out.laz").read_bytes(), folder / "killed/town.laz", random.Random(0), 0
    target.parent.mkdir()
    command = [*OU3D, "segment", folder / "town.laz", *WORDS, "--tile-size", "44.8", "-o", target, "--skip-existing"]
    while killed < 20:
        task = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + draw.uniform(0.05, 0.7) * seconds
        while task.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        task.kill()
        killed += task.wait() != 0
        assert not target.exists() or target.read_bytes() == expected
        if target.exists() or killed == 20:
            run(*command)
            assert os.listdir(target.parent) == [target.name] and target.read_bytes() == expected  # noqa: PTH208
            target.unlink()
    print("20 kills: no partial output, and every rerun gave the same bytes and left nothing else")


def repeated(folder: Path, millions: int) -> None:
    """Up to 25 million points, on one core as well."""
    repeat(real_tile("delft"), round(millions * 1e6 / len(laspy.read(real_tile("delft")))), folder / "huge.laz")
    command = [*OU3D, "segment", "huge.laz", "--scheme", "asprs", "--set-classification", "--overwrite"]
    print(f"{millions} million points: {(cost := run(*command, cwd=folder))}", flush=True)
    if millions <= 25:
        alone = run("taskset", "-c", min(os.sched_getaffinity(0)), *command, cwd=folder)
        print(f"on one core: {alone}, {alone.seconds / cost.seconds:.2f} times as long")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("agreement", "apart", "kills", "25", "100"):
        with tempfile.TemporaryDirectory() as scratch:
            if part.isdigit():
                repeated(Path(scratch), int(part))
            else:
                {"agreement": agreement, "apart": apart, "kills": kills}[part](Path(scratch))
