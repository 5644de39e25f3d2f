"""Time every command as a whole process, beside its floor, and print Markdown tables.

    python benchmarks/speed.py [targets] [commands] [formats]

`targets` uses the real tiles in $OU3D_TEST_DATA. The others use generated towns of 0.1 and 1 million points.
"""

import json
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import OU3D, WORDS, Cost, real_tile, run, window_seconds

SIZES = (95, 300)  # metres on a side
FORMATS = ("laz", "las", "ply", "csv", "npy", "bin", "pcd", "e57", "glb")
BARE_LAZ = "import sys, laspy; cloud = laspy.read(sys.argv[1]); sys.argv[2:] and cloud.write(sys.argv[2])"
BARE_COPY = "import sys, shutil, numpy; [shutil.copyfile(name, 'copied') for name in sys.argv[1:]]"
TRAINING = ("--epochs", 1, "--architecture", "Res16FPN18")

# Each command, and its floor: the encoder's passes, decoding (and encoding) the LAZ, or copying some files.
COMMANDS = [
    (("segment", "town.laz", *WORDS), "windows"),
    (("prepare", "town.laz"), "read"),
    (("poses", "town.scene.h5"), ["town.scene.h5"]),
    (("render", "town.poses.h5"), ["town.scene.h5", "town.views.h5"]),
    (("masks", "town.views.h5"), "windows"),
    (("backproject", "town.masks.h5"), ["town.views.h5", "town.masks.h5"]),
    (("fuse", "town.hits.h5"), ["town.masks.h5", "town.hits.h5"]),
    (("query", "town.features.h5", *WORDS), "rewrite"),
    (("distill", "town.features.h5", "-o", "student.h5", *TRAINING), None),
    (("embed", "town.laz", "--network", "student.h5", "-o", "embedded.h5"), "read"),
    (("cluster", "town.features.h5", "--levels", "20,8", "-o", "prototypes.h5"), ["town.features.h5"]),
    (("tile", "town.laz", "--tile-size", 179.2), "read"),
    (("segment", "tiles/manifest.h5", *WORDS, "-o", "labels"), "windows"),
    (("merge", "tiles/manifest.h5", "labels", "-o", "merged.laz"), "rewrite"),
    (("preview", "town.labelled.laz", "-o", "town.png"), "read"),
    (("export", "town.labelled.laz", "-o", "town.tif"), "read"),
    (("export", "town.labelled.laz", "-o", "town.gpkg"), "read"),
]
REPORTS = [("eval", "town.labelled.laz", "--truth", "town.laz"), ("info", "town.laz"), ("models",)]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def best(*command: object, cwd: Path, tries: int = 2) -> Cost:
    """The first try also fills the caches of phrases and compiled code."""
    return min(run(*command, cwd=cwd) for _ in range(tries))


def targets(folder: Path, window: float) -> None:
    def report(work: str, cost: Cost) -> None:
        row(work, cost.seconds, round(cost.seconds / window), cost.gigabytes)

    header("Work", "Seconds", "W", "GB")
    words = ["--classes", "ground,vegetation,building", "--overwrite"]
    for tile in ("suburb", "stadium"):
        run(*OU3D, "segment", real_tile(tile), *words, "--features", ".", cwd=folder)
        report(f"`segment {tile}.laz`", run(*OU3D, "segment", real_tile(tile), *words, cwd=folder))
    report("`query` on suburb, phrases seen before", best(*OU3D, "query", "suburb.features.h5", *words, cwd=folder))
    new = [
        "--classes",
        ",".join(f"{word} {secrets.token_hex(2)}" for word in ("ground", "tree", "house")),
        "--overwrite",
    ]
    report("`query` on suburb, three new phrases", run(*OU3D, "query", "suburb.features.h5", *new, cwd=folder))
    report("`--help`", best(*OU3D, "--help", cwd=folder))
    report("`info` on a stage file", best(*OU3D, "info", "stadium.features.h5", cwd=folder))
    run(*OU3D, "distill", "suburb.features.h5", "-o", "student.h5", "--epochs", 1, cwd=folder)
    costs = [
        run(*OU3D, "embed", real_tile("stadium"), "--network", "student.h5", "-o", "embedded.h5", cwd=folder),
        run(*OU3D, "query", "embedded.h5", *words, cwd=folder),
    ]
    report("`embed` + `query` on stadium", Cost(sum(cost.seconds for cost in costs), max(cost[1] for cost in costs)))
    for tile in ("suburb", "stadium"):
        path = folder / f"{tile}.features.h5"
        points = json.loads(output("info", path, "--json"))["points"]
        print(f"\n{path.name}: {path.stat().st_size / points:.1f} bytes a point")


def output(*arguments: object) -> str:
    return subprocess.run([*OU3D, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def towns(folder: Path) -> list[Path]:
    for size in SIZES:
        (folder / str(size)).mkdir(exist_ok=True)
        run(*OU3D, "sample", "--size", size, "--seed", 7, "--overwrite", cwd=folder / str(size))
    return [folder / str(size) for size in SIZES]


def commands(folder: Path, window: float) -> None:
    def floor(kind: str | list[str] | None, town: Path) -> float | str:
        if kind == "windows":
            plan = dict(line.split(None, 1) for line in output("segment", town / "town.laz", "--dry-run").splitlines())
            return int(plan["windows"].replace(",", "")) * window
        if isinstance(kind, list):
            return run(sys.executable, "-c", BARE_COPY, *kind, cwd=town).seconds
        rewritten = ["copied.laz"] * (kind == "rewrite")
        return run(sys.executable, "-c", BARE_LAZ, "town.laz", *rewritten, cwd=town).seconds if kind else "-"

    small, large = towns(folder)
    header("Command", "Small, s", "Large, s", "Ratio", "Large, GB", "Floor for large, s")
    steps = [((*command, "--overwrite"), kind) for command, kind in COMMANDS] + [(each, "read") for each in REPORTS]
    for command, kind in steps:
        first, second = (run(*OU3D, *command, cwd=town) for town in (small, large))
        name = " ".join(str(part) for part in command[:2] + command[3:4] * (command[0] == "export"))
        row(f"`{name}`", first.seconds, second.seconds, second.seconds / first.seconds, second[1], floor(kind, large))


def formats(folder: Path, window: float) -> None:
    small, large = towns(folder)
    for town in (small, large):
        run(sys.executable, Path(__file__).with_name("write_formats.py").resolve(), "town.laz", cwd=town)
        run(*OU3D, "segment", "town.laz", *WORDS, "--features", ".", "--overwrite", cwd=town)
    header("Format", "Small, s", "Large, s", "Large, GB", "Copying the large, s")
    reading = [(f"read .{suffix}", ("info", f"town.{suffix}"), f"town.{suffix}") for suffix in FORMATS]
    writing = [
        (
            f"`query` to .{suffix}",
            ("query", "town.features.h5", *WORDS, "-o", f"out.{suffix}", "--overwrite"),
            f"out.{suffix}",
        )
        for suffix in FORMATS[:4]
    ]
    for name, command, file in reading + writing:
        first, second = (run(*OU3D, *command, cwd=town) for town in (small, large))
        row(name, first.seconds, second.seconds, second[1], run(sys.executable, "-c", BARE_COPY, file, cwd=large)[0])


if __name__ == "__main__":
    unit = window_seconds()
    print(f"W = {1000 * unit:.0f} ms")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ("targets", "commands", "formats"):
            {"targets": targets, "commands": commands, "formats": formats}[part](Path(scratch), unit)
