import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.files.atomic import check_folder
from ou3d.settings import Computing, Fusing, Masking, Planning, Preparing, Querying, Reading, Recoding, Wording, Writing
from ou3d.settings.delivery import Showing
from ou3d.settings.tiling import Tiling, parse_shard
from ou3d.settings.training import Blending

from .jobs import Job, input_paths, run_each
from .options import inputs

if TYPE_CHECKING:
    from ou3d.files.layouts import PointLabels
    from ou3d.tiling.sites import Site


def run(
    clouds: Annotated[list[str], inputs("Point clouds, folders of them, or the output of `ou3d tile`", "CLOUD")],
    writing: Writing,
    wording: Wording,
    querying: Querying,
    recoding: Recoding,
    reading: Reading,
    preparing: Preparing,
    tiling: Tiling,
    masking: Masking,
    planning: Planning,
    fusing: Fusing,
    blending: Blending,
    computing: Computing,
    preview: Annotated[Path | None, typer.Option(help="Also draw the result: a PNG, or a folder for several.")] = None,
    features: Annotated[Path | None, typer.Option(help="A folder to keep features in, for later questions.")] = None,
    scratch: Annotated[Path | None, typer.Option(help="Where large clouds spill (default: beside the output).")] = None,
    shard: Annotated[str | None, typer.Option(help="Do part I of N, counted from 0.", metavar="I/N")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print tiles, windows, time and memory.")] = False,
) -> None:
    """Label clouds from words: the whole chain at once.

    The output is the input with two more fields: ou3d_label (0 for none, i for the i-th class) and ou3d_score. Clouds
    of any size are taken a tile at a time. Files that abut and declare the same CRS are treated as one survey.

    \b
    Examples:
      ou3d segment tile.laz -o labelled.laz --classes "ground,vegetation,building,car"
      ou3d segment city/ -o labelled/ --scheme asprs --set-classification
    """
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.provenance import digest
    from ou3d.files.stage import is_stage
    from ou3d.labelling import Recoder
    from ou3d.openurban3d.labeller import Labeller
    from ou3d.scenes import SceneSource, scene_kind
    from ou3d.segmenter import Segmenter
    from ou3d.surveys import Surveys
    from ou3d.tiling.sites import find_sites

    from .labelled import labelled_job

    paths, own = _share(input_paths(clouds, CLOUD_SUFFIXES), shard)
    if dry_run:
        _print_estimate(find_sites(paths, reading, tiling.mosaic), preparing, planning, tiling)
        return
    if writing.output and not writing.output.exists():  # now, since planning a survey reads all of it
        check_folder(writing.output)
    for folder in filter(None, (features, scratch)):
        if not folder.is_dir():  # one that is there need only be read, if all the work is done
            check_folder(folder)
    labeller = Labeller(wording, querying, blending, computing, scene_kind=scene_kind(paths, preparing))
    segmenter = Segmenter(labeller, planning, masking, fusing, computing, writing.overwrite)
    recoder = Recoder(labeller.scheme, recoding)
    surveys = Surveys(segmenter, find_sites(paths, reading, tiling.mosaic), set(own), preparing, tiling, features)
    several = len(paths) > 1 or any(Path(name).is_dir() for name in clouds)

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)
        if source.stage:
            source.cloud.locate()

        def label(_: Path) -> "PointLabels":
            labels = surveys.labels(source)
            if not is_stage(path):  # a tile's margin would be counted too
                _print_counts(labels, recoder.scheme.names)
            return labels

        def enter(target: Path) -> None:
            surveys.spill(source, scratch or target.parent, target.parent if several else target)

        recipe = digest(surveys.recipe(source), recoding)
        job = labelled_job(
            source.cloud, recipe, recoder, label, [path, *filter(None, [blending.network])], segmenter.recipe
        )

        def check(target: Path, check_output: Callable[[Path], None] = job.check) -> None:
            check_output(target)
            surveys.check(source)

        job = replace(job, check=check, extras=lambda _: surveys.kept(source))
        if preview and is_stage(source.cloud.path):
            raise UserError(
                "a tile's labels are not a cloud yet; leave out --preview, and draw what `ou3d merge` gives"
            )
        if preview:
            job = _previewed(job, preview, several, writing, reading, Showing(scheme=wording.scheme))
        return replace(job, enter=enter)

    with surveys:
        run_each(own, writing, plan, several)


def _share(paths: list[Path], shard: str | None) -> tuple[list[Path], list[Path]]:
    """All the inputs, with a manifest standing for its tiles, and those of them that are this task's."""
    from ou3d.files.stage import Stage, is_stage
    from ou3d.tiling.cut import tile_path

    if len(paths) == 1 and is_stage(paths[0]) and (stage := Stage(paths[0])).recipe.kind == "manifest":
        tiles = [tile_path(paths[0].parent, number) for number in range(stage.summary["tiles"])]
        part, parts = parse_shard(shard, stage.summary["shards"]) if shard else (0, 1)
        return tiles, tiles[part::parts]
    part, parts = parse_shard(shard) if shard else (0, 1)
    return paths, paths[len(paths) * part // parts : len(paths) * (part + 1) // parts]  # neighbours share tiles


def _previewed(job: Job, preview: Path, several: bool, writing: Writing, reading: Reading, showing: Showing) -> Job:
    from ou3d.pictures.preview import check_picture
    from ou3d.pictures.preview import preview as draw

    def picture(target: Path) -> Path:
        return preview / f"{target.stem}.png" if several else preview

    def check(target: Path) -> None:
        job.check(target)
        if several:
            check_folder(preview)
            preview.mkdir(parents=True, exist_ok=True)
        check_picture(picture(target))
        if picture(target).exists() and not writing.overwrite:
            raise UserError(f"{picture(target)} exists; replace it with --overwrite, or choose another --preview")

    def write(target: Path) -> None:
        job.write(target)
        draw(target, picture(target), showing=showing, reading=Reading(reading.unit, reading.crs, up=reading.up))

    return replace(job, check=check, write=write, extras=lambda target: [*job.extras(target), picture(target)])


def _print_counts(labels: "PointLabels", names: tuple[str, ...]) -> None:
    import numpy as np

    pieces = np.array_split(labels.label, len(labels.label) // 10_000_000 + 1)
    counts = np.sum([np.bincount(piece, minlength=len(names) + 1) for piece in pieces], axis=0)
    rows = [*zip(names, counts[1:], strict=True), *([("(none)", counts[0])] if counts[0] else [])]
    width = max(len(name) for name, _ in rows)
    for name, count in rows:
        print(f"  {name:{width}} {count:13,} {count / counts.sum():7.1%}", file=sys.stderr)


def _print_estimate(sites: list["Site"], preparing: Preparing, planning: Planning, tiling: Tiling) -> None:
    from ou3d.tiling.census import take_census
    from ou3d.tiling.estimate import SECONDS_TO_START, estimate

    costs = [estimate(take_census(site, preparing.scene), planning, tiling.tile_size) for site in sites]
    print(f"surveys  {len(sites):,}")
    for count in ("points", "tiles", "windows"):
        print(f"{count:8} {sum(getattr(cost, count) for cost in costs):,}")
    print(f"time     about {SECONDS_TO_START + sum(cost.seconds for cost in costs):,.0f} s on two cores")
    print(f"memory   about {max(cost.memory for cost in costs) / 1e9:.1f} GB")
