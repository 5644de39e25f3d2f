"""Time every command as a whole process, beside its floor, and print Markdown tables.

    python benchmarks/speed.py [pdal] [targets] [features] [commands] [formats]

`pdal` and `targets` use the real tiles in $OU3D_TEST_DATA. The others use generated towns of 0.1 and 1 million points.
"""

import re
import shlex
import sys
import tempfile
import uuid
from pathlib import Path

import laspy
from processes import OU3D, WORDS, output, real_tile, repeat, run

HERE = Path(__file__).resolve().parent
FLOOR = [sys.executable, HERE / "floors.py"]
TOWNS = {95: 1, 300: 4}  # metres on a side, and the paper's K for their photos: 8 and 68 of them
FORMATS = ("laz", "las", "ply", "csv", "npy", "bin", "pcd", "e57", "glb")
INDOORS = ["--classes", "wall,floor,ceiling,door,window,table,chair,bed,sofa,cabinet"]
FEATURES = (
    "segment bare.laz --classes ground,tree,building,car -o out.laz",
    "export out.laz -o terrain.tif --raster terrain",
    "export out.laz -o objects.gpkg",
    "segment bare.laz --classes ground,tree,building,car --objects",
    "segment bare.laz --classes ground,tree,building,car --examples spots.csv",
    "segment bare.laz --classes ground,tree,building,car --ortho photo.png",
    "segment bare.laz --classes ground,tree,building,car --scene street",
    "ou3d.segment('bare.laz', 'ground,tree,building,car')",
    "ou3d.segment('bare.laz', 'ground,tree,building,car', examples='spots.csv')",
)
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


def pdal(folder: Path, window: float) -> None:
    """Turn and turn about, so that both meet the same load on the machine."""
    repeat(real_tile("delft"), 4, folder / "in.laz")
    ours = [*OU3D, "segment", "in.laz", "-o", "ours.laz", "--scheme", "asprs", "--set-classification", "--overwrite"]
    theirs = shlex.split("pdal translate in.laz theirs.laz smrf hag_nn approximatecoplanar --filters.smrf.window=33")
    header("Turn", "ou3d, s", "GB", "PDAL, s", "GB", "Speed")
    for turn in range(3):
        one, other = run(*ours, cwd=folder), run(*theirs, cwd=folder)
        row(turn + 1, *one, *other, other.seconds / one.seconds)


def targets(folder: Path, window: float) -> None:
    def report(work: str, *command: object) -> None:
        cost = run(*OU3D, *command, cwd=folder)
        row(work, cost.seconds, round(cost.seconds / window), cost.gigabytes)

    words = ["--classes", "ground,vegetation,building", "--overwrite"]
    run(*OU3D, "segment", real_tile("suburb"), *words, "--features", ".", cwd=folder)
    rooms = sorted((real_tile("suburb").parents[1] / "rooms").glob("*[048]0.laz"))
    header("Work", "Seconds", "W", "GB")
    for tile in ("suburb", "stadium"):
        report(f"`segment {tile}.laz`", "segment", real_tile(tile), *words)
    report(f"`segment` on {len(rooms)} rooms", "segment", *rooms, "--scene", "indoor", *INDOORS, "-o", "rooms")
    report("`query` on suburb, phrases seen before", "query", "suburb.features.h5", *words)
    report("`query` on suburb, a new phrase", "query", "suburb.features.h5", "--find", uuid.uuid4().hex, "--overwrite")
    report("`--help`", "--help")


def features(folder: Path, window: float) -> None:
    places = towns(folder)
    for size, town in places.items():
        run(*OU3D, "sample", "--size", size, "--seed", 7, "--photo", "photo.png", "-o", "bare.laz", cwd=town)
        cloud = laspy.read(town / "bare.laz")
        spots = [(*cloud.xyz[cloud.classification == code][0], name) for code, name in ((6, "building"), (5, "tree"))]
        (town / "spots.csv").write_text("\n".join(["x,y,z,class", *(",".join(map(str, spot)) for spot in spots)]))
    header("Work", "Small, s", "Large, s", "Large, GB")
    for work in FEATURES:
        python = [sys.executable, "-c", f"import ou3d; {work}"]
        command = python if work.startswith("ou3d.") else [*OU3D, *shlex.split(work), "--overwrite"]
        small, large = (run(*command, cwd=town) for town in places.values())
        row(f"`{work}`", small.seconds, *large)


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
    for words in (WORDS, [*INDOORS, "--scene", "indoor"]):
        run(*OU3D, "models", "--fetch", *words)
    parts = {part.__name__: part for part in (pdal, targets, features, commands, formats)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), unit)
