"""Time every command as a whole process, beside its floor, and print Markdown tables.

    python benchmarks/speed.py [targets] [commands] [formats]

`targets` uses the real tiles in $OU3D_TEST_DATA. The others use generated towns of 0.1 and 1 million points.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from processes import OU3D, WORDS, Cost, output, real_tile, run

HERE = Path(__file__).resolve().parent
FLOOR = [sys.executable, HERE / "floors.py"]
TOWNS = {95: 1, 300: 4}  # metres on a side, and the paper's K for their photos: 8 and 68 of them
FORMATS = ("laz", "las", "ply", "csv", "npy", "bin", "pcd", "e57", "glb")
PAPERS_VIEWS = 68
CLASSES = shlex.join(WORDS)
# Each command, and its floor: the encoder's windows, or a step of floors.py.
COMMANDS = {
    "sample --size {size} --seed 7 --overwrite": "rewrite town.laz",
    f"segment town.laz {CLASSES} --overwrite": "windows",
    "prepare town.laz": "decode town.laz",
    "poses town.scene.h5": "copy town.scene.h5",
    "render town.poses.h5": "copy town.scene.h5 town.views.h5",
    "photos town.scene.h5 --from colmap -o photos.h5": "images colmap/images",
    "masks town.views.h5": "windows",
    "backproject town.masks.h5": "copy town.views.h5 town.masks.h5",
    "fuse town.hits.h5": "copy town.masks.h5 town.hits.h5",
    f"query town.features.h5 {CLASSES} --overwrite": "rewrite town.laz",
    "distill town.features.h5 --epochs 1": "network network.h5 town.scene.h5 t",
    "embed town.scene.h5 --network network.h5 -o embedded.h5": "network network.h5 town.scene.h5 f",
    "bank town.features.h5 --network network.h5 --pictures 1 --entities car,tree": "network network.h5 town.scene.h5 f",
    "cluster town.features.h5 --levels 20,8": "copy town.features.h5",
    "train town.scene.h5 --network network.h5 --bank bank.h5 --levels 20,8 --epochs 1 -o classes.h5": (
        "network network.h5 town.scene.h5 ftf"
    ),
    "tile town.laz --tile-size 179.2": "decode town.laz",
    f"segment tiles/manifest.h5 {CLASSES} -o labels": "windows",
    "merge tiles/manifest.h5 labels -o merged.laz": "rewrite town.laz",
    "preview town.labelled.laz": "decode town.labelled.laz",
    "view town.features.h5 --port 0": "copy town.features.h5",
    "export town.labelled.laz -o town.tif": "decode town.labelled.laz",
    "export town.labelled.laz -o town.gpkg": "decode town.labelled.laz",
    "eval town.labelled.laz --truth town.laz": "decode town.labelled.laz",
    "info town.laz": "decode town.laz",
    "models": "copy",
}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def targets(folder: Path, window: float) -> None:
    def best(*command: object) -> Cost:
        return min(run(*OU3D, *command, cwd=folder) for _ in range(3))

    def report(work: str, cost: Cost) -> Cost:
        row(work, cost.seconds, round(cost.seconds / window), cost.gigabytes)
        return cost

    words, tiles = ["--classes", "ground,vegetation,building", "--overwrite"], ("suburb", "stadium")
    run(*OU3D, "segment", *map(real_tile, tiles), *words, "--features", ".", "-o", "labelled", cwd=folder)
    run(*OU3D, "distill", "suburb.features.h5", "--epochs", 1, cwd=folder)
    header("Work", "Seconds", "W", "GB")
    suburb, _ = (report(f"`segment {tile}.laz`", best("segment", real_tile(tile), *words)) for tile in tiles)
    embed = best("embed", real_tile("stadium"), "--network", "network.h5", "-o", "embedded.h5", "--overwrite")
    query = best("query", "embedded.h5", *words)
    report("`embed` + `query` on stadium", Cost(embed.seconds + query.seconds, max(embed.gigabytes, query.gigabytes)))
    report("`query` on suburb, phrases seen before", best("query", "suburb.features.h5", *words))
    new = ["--classes", "bare earth,oak tree,cottage", "--overwrite"]
    report("`query` on suburb, three new phrases", run(*OU3D, "query", "suburb.features.h5", *new, cwd=folder))
    report("`--help`", best("--help"))
    report("`info` on a stage file", best("info", "stadium.features.h5"))

    view = float(output(*FLOOR, "sam"))
    print(
        f"\nSAM takes {view:.0f} s a view: {PAPERS_VIEWS} are {PAPERS_VIEWS * view / suburb.seconds:.0f} times suburb's"
    )
    for path in (folder / f"{tile}.features.h5" for tile in tiles):
        points = json.loads(output(*OU3D, "info", path, "--json"))["points"]
        print(f"{path.name}: {path.stat().st_size / points:.1f} bytes a point")


def towns(folder: Path) -> dict[int, Path]:
    for size in TOWNS:
        (folder / str(size)).mkdir()
        run(*OU3D, "sample", "--size", size, "--seed", 7, cwd=folder / str(size))
    return {size: folder / str(size) for size in TOWNS}


def commands(folder: Path, window: float) -> None:
    def floor(step: str) -> float:
        town = places[max(places)]
        if step != "windows":
            return run(*FLOOR, *step.split(), cwd=town).seconds
        plan = dict(
            line.split(None, 1) for line in output(*OU3D, "segment", town / "town.laz", "--dry-run").splitlines()
        )
        return int(plan["windows"].replace(",", "")) * window

    places = towns(folder)
    for size, town in places.items():
        run(*OU3D, "render", "town.laz", "--preset", "paper", "--grid", TOWNS[size], "-o", "orbits.h5", cwd=town)
        run(sys.executable, HERE / "write_photos.py", "orbits.h5", "colmap", cwd=town)
    header("Command", "Small, s", "Large, s", "Ratio", "Large, GB", "Floor for large, s")
    for command, step in COMMANDS.items():
        small, large = (
            run(*OU3D, *shlex.split(command.format(size=size)), cwd=town, serves=command.startswith("view"))
            for size, town in places.items()
        )
        name = re.sub(" --.*", "", command)
        row(f"`{name}`", small.seconds, large.seconds, large.seconds / small.seconds, large[1], floor(step))


def formats(folder: Path, window: float) -> None:
    places = _, largest = towns(folder).values()
    for town in places:
        run(sys.executable, HERE / "write_formats.py", "town.laz", cwd=town)
        run(*OU3D, "segment", "town.laz", *WORDS, "--features", ".", cwd=town)
    header("Format", "Small, s", "Large, s", "Large, GB", "Copying the large, s")
    reading = [(f"read .{suffix}", ["info", f"town.{suffix}"]) for suffix in FORMATS]
    writing = [(f"`query` to .{end}", ["query", "town.features.h5", *WORDS, "-o", f"out.{end}"]) for end in FORMATS[:4]]
    for name, command in reading + writing:
        small, large = (run(*OU3D, *command, cwd=town) for town in places)
        row(name, small.seconds, large.seconds, large.gigabytes, run(*FLOOR, "copy", command[-1], cwd=largest).seconds)


if __name__ == "__main__":
    unit = float(output(*FLOOR, "window"))
    print(f"W = {1000 * unit:.0f} ms")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["OU3D_CACHE"] = cache  # so that what is cached is the same in every run
        run(*OU3D, "models", "--fetch", *WORDS)
        for part in sys.argv[1:] or ("targets", "commands", "formats"):
            with tempfile.TemporaryDirectory() as scratch:
                {"targets": targets, "commands": commands, "formats": formats}[part](Path(scratch), unit)
