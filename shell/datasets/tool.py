"""The steps of the benchmark scripts that are not ou3d commands. Lists of paths come on stdin and go to stdout."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Literal

import numpy as np
import typer

from ou3d.commands import console
from ou3d.commands.jobs import input_paths
from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.evaluation import submissions
from ou3d.evaluation.pairs import pair_with_truth
from ou3d.files.clouds import write_cloud
from ou3d.files.clouds.fields import RGB, XYZ, stacked
from ou3d.files.clouds.nuscenes import versions
from ou3d.files.clouds.sources import open_source
from ou3d.language.scheme import read_scheme

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
MEANS = {"mIoU": "miou", "mAcc": "macc", "OA": "oa"}


@app.command()
def rooms(data: Path, out: Path) -> None:
    """Copy each S3DIS room to OUT/Area_N_ROOM.ply, since the areas repeat the rooms' names."""
    found = [folder.parent for folder in sorted(data.glob("Area_*/*/Annotations"))]
    if not found:
        raise UserError(f"{data} has no Area_*/*/Annotations; give the folder Stanford3dDataset_v1.2")
    out.mkdir(parents=True, exist_ok=True)
    for room in track(found, "rooms", len(found)):
        if not (target := out / f"{room.parent.name}_{room.name}.ply").exists():
            source = open_source(room)
            table = next(source.tables(source.count))
            write_cloud(target, stacked(table, XYZ), stacked(table, RGB), table["class"])
        print(target)


@app.command()
def scans(data: Path, validation: Path, out: Path) -> None:
    """List nuScenes' key frames in OUT/train.txt, val.txt and test.txt. The largest labelled version is taken."""
    labelled = [tables for tables in versions(data) if tables.folder.name != "v1.0-test"][-1:]
    if not labelled:
        raise UserError(f"{data} has no v1.0-trainval or v1.0-mini tables; give nuScenes' root")
    held_out, splits = validation.read_text().split(), dict.fromkeys(("train", "val", "test"), "")
    for tables in *labelled, *(tables for tables in versions(data) if tables.folder.name == "v1.0-test"):
        names = {row["token"]: row["name"] for row in tables.read("scene")}
        scenes = {row["token"]: names[row["scene_token"]] for row in tables.read("sample")}
        for frame in tables.frames.values():
            if "/LIDAR_TOP/" in frame["filename"]:
                split = "val" if scenes[frame["sample_token"]] in held_out else "train"
                splits[split if tables in labelled else "test"] += f"{data / frame['filename']}\n"
    if not (splits["train"] and splits["val"]):
        raise UserError(f"{validation} names none or all of the scenes; list the validation ones, such as scene-0103")
    for split, paths in splits.items():
        (out / f"{split}.txt").write_text(paths)


@app.command()
def areas(meshes: Path) -> None:
    """Print SUM's area-weighted report on the labelled samples of MESHES."""
    from ou3d.evaluation.areas import score_by_area

    print(json.dumps(score_by_area(pair_with_truth(input_paths(["-"]), meshes), read_scheme("sum"))))


@app.command()
def submit(benchmark: Literal["sensaturban", "scannet", "nuscenes"], report: Path, archive: Path, data: Path) -> None:
    """Pack labelled test clouds, with their classes matched as they were in REPORT."""
    labelled, (match,) = input_paths(["-"]), json.loads(report.read_text())["matches"]
    tables = [data] if benchmark == "nuscenes" else []
    submissions.write_archive(archive, getattr(submissions, benchmark)(labelled, match, *tables))
    print(f"Submission: {archive}")


@app.command()
def table(benchmarks: str, reports: list[Path], preset: str = "best", options: str = "") -> None:
    """Print the paper's scores beside ours. Several BENCHMARKS, or reports of one name, are averaged as folds."""
    published = tomllib.loads(Path(__file__).with_name("published.toml").read_text())
    scheme = read_scheme(benchmarks.partition("-")[0])
    names = [each.name for each in scheme.classes if each.codes]
    folds = [fold for benchmark in benchmarks.split() for fold in published[benchmark].items()]
    notes = {}
    for path in reports:
        report, title = json.loads(path.read_text()), f"ours ({preset}), {path.stem}"
        ious = [report["classes"].get(name, {}).get("iou", np.nan) for name in names]
        folds.append((title, [*(report[key] for key in MEANS.values()), *ious]))
        if report["fitted_on"]:
            notes[title] = "{protocol} match of {predicted_classes} classes, fitted on {fitted_on}".format(**report)
    titles = list(dict.fromkeys(title for title, _ in folds))
    columns = [np.ma.masked_invalid([row for each, row in folds if each == title]).mean(axis=0) for title in titles]
    print(f"\n{benchmarks}\n{'':20}", *titles, sep="  ")
    for name, *scores in zip([*MEANS, *names], *columns, strict=True):
        cells = ("-" if score is np.ma.masked else f"{score:.1f}" for score in scores)
        print(f"{name:20}", *(cell.rjust(len(title)) for cell, title in zip(cells, titles, strict=True)), sep="  ")
    print(f"ours ({preset}): --preset {preset}", *(["with", options.rstrip("; ")] if options else []))
    for title, note in notes.items():
        print(f"{title}: {note}")


if __name__ == "__main__":
    console.attach()
    try:
        app()
    except (UserError, OSError) as error:
        console.complain(error)
        sys.exit(1)
