from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.files.atomic import check_folder
from ou3d.settings import (
    Computing,
    Fusing,
    Masking,
    Picking,
    Planning,
    Preparing,
    Querying,
    Reading,
    Recoding,
    Wording,
    Writing,
)
from ou3d.settings.delivery import Showing
from ou3d.settings.teaching import Teaching
from ou3d.settings.tiling import Tiling, parse_shard
from ou3d.settings.training import Blending

from .jobs import Job, input_paths, inputs, output_folder, run_each

if TYPE_CHECKING:
    from ou3d.pipeline.tiling.sites import Site


def run(
    clouds: Annotated[list[str], inputs("Point clouds, folders of them, or the output of `ou3d tile`", "CLOUD")],
    writing: Writing,
    wording: Wording,
    querying: Querying,
    teaching: Teaching,
    recoding: Recoding,
    reading: Reading,
    preparing: Preparing,
    picking: Picking,
    tiling: Tiling,
    masking: Masking,
    planning: Planning,
    fusing: Fusing,
    blending: Blending,
    computing: Computing,
    photos: Annotated[
        Path | None, typer.Option(help="Posed photos, as for `ou3d photos --from`. Renders show what they do not.")
    ] = None,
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
      ou3d segment tile.laz --ortho photo.tif -o labelled.laz --find "swimming pool"
    """
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.provenance import digest
    from ou3d.openurban3d.extractor import FeatureExtractor
    from ou3d.openurban3d.labeller import Labeller
    from ou3d.pipeline.albums import albums_for
    from ou3d.pipeline.recoding import Recoder
    from ou3d.pipeline.segmenter import Segmenter
    from ou3d.pipeline.teacher import teacher_for
    from ou3d.pipeline.tiled import TiledSegmenter
    from ou3d.pipeline.tiling.cut import manifest_recipe
    from ou3d.pipeline.tiling.sites import find_sites, needs_tiles
    from ou3d.scenes import SceneSource, preparing_options, scene_kind

    from .labelled import labelled_job

    paths, own = _share(input_paths(clouds, CLOUD_SUFFIXES), shard)
    if dry_run:
        looks = bool(preparing.ortho or photos or features or not querying.with_priors)
        _print_estimate(find_sites(paths, reading, tiling.mosaic), preparing, planning, tiling, looks)
        return
    if writing.output and not writing.output.exists():  # now, since planning a site reads all of it
        check_folder(writing.output)
    for folder in filter(None, (features, scratch)):
        if not folder.is_dir():  # one that is there need only be read, if all the work is done
            check_folder(folder)
    kind = "aerial" if wording.ask is None else scene_kind(paths, preparing, reading)  # only --ask needs it yet
    labeller = Labeller(wording, querying, blending, computing, scene_kind=kind)
    extractor = FeatureExtractor(planning, masking, fusing, computing)
    settings = (reading, preparing_options(preparing), photos, picking, tiling, planning, masking, fusing)
    teacher = teacher_for(teaching, labeller, paths, settings, writing)
    if shard and teacher and not teacher.is_saved:
        raise UserError("each shard would learn from other examples; learn once with --save-lesson, and give that file")
    segmenter = Segmenter(extractor, labeller, features, writing.overwrite, teacher, albums_for(photos, picking))
    recoder = Recoder(labeller.scheme, recoding, preparing.scene)
    several = len(paths) > 1 or any(Path(name).is_dir() for name in clouds)
    output, wanted = writing.output or Path(), set(own)
    scratch = scratch or output_folder(output, several) or output.parent
    with ExitStack() as spills:
        tiled: dict[Path, TiledSegmenter] = {}
        for site in find_sites(paths, reading, tiling.mosaic):
            if wanted.intersection(site.files) and needs_tiles(site, tiling):
                cutting = manifest_recipe([site], preparing, tiling)
                by_tiles = TiledSegmenter(segmenter, site, cutting, wanted, scratch, output)
                tiled |= dict.fromkeys(site.files, spills.enter_context(by_tiles))
        if teacher:

            def scenes(path: Path) -> list:
                return tiled.get(path, segmenter).scenes(SceneSource(path, reading, preparing))

            spills.enter_context(teacher.learning_from(scenes, scratch))

        def plan(path: Path) -> Job:
            source, chosen = SceneSource(path, reading, preparing), tiled.get(path, segmenter)
            if source.stage:
                source.cloud.locate()
            if preview and source.is_tile:
                raise UserError("a tile's labels are not a cloud yet; leave out --preview, and draw the merged cloud")
            recipe = digest(chosen.recipe(source), recoding)
            used = [path, *filter(None, [blending.network, teaching.examples])]
            job = labelled_job(source.cloud, recipe, recoder, lambda _: chosen(source), used, segmenter.question)
            job = replace(job, check_extras=partial(chosen.check, source), extras=lambda _: chosen.kept(source))
            if not preview:
                return job
            drawn = _Previewed(job, preview, several, writing.overwrite, reading, Showing(scheme=wording.scheme))
            return replace(job, check=drawn.check, write=drawn.write, extras=drawn.extras)

        run_each(own, writing, plan, several)


@dataclass(frozen=True)
class _Previewed:
    """A job, and a picture of the cloud that it writes."""

    job: Job
    place: Path
    several: bool
    overwrite: bool
    reading: Reading
    showing: Showing

    def extras(self, cloud: Path) -> list[Path]:
        return [*self.job.extras(cloud), self.place / f"{cloud.stem}.png" if self.several else self.place]

    def check(self, cloud: Path) -> None:
        from ou3d.pictures.preview import check_picture

        self.job.check(cloud)
        if self.several:
            check_folder(self.place)
            self.place.mkdir(parents=True, exist_ok=True)
        check_picture(picture := self.extras(cloud)[-1])
        if picture.exists() and not self.overwrite:
            raise UserError(f"{picture} exists; replace it with --overwrite, or choose another --preview")

    def write(self, cloud: Path) -> None:
        from ou3d.pictures.preview import preview

        self.job.write(cloud)
        reading = Reading(self.reading.unit, self.reading.crs, up=self.reading.up)
        preview(cloud, self.extras(cloud)[-1], showing=self.showing, reading=reading)


def _share(paths: list[Path], shard: str | None) -> tuple[list[Path], list[Path]]:
    """All the inputs, with a manifest standing for its tiles, and those of them that are this task's."""
    from ou3d.files.stage import Stage, is_stage
    from ou3d.pipeline.tiling.cut import tile_path

    if len(paths) == 1 and is_stage(paths[0]) and (stage := Stage(paths[0])).recipe.kind == "manifest":
        tiles = [tile_path(paths[0].parent, number) for number in range(stage.summary["tiles"])]
        part, parts = parse_shard(shard, stage.summary["shards"]) if shard else (0, 1)
        return tiles, tiles[part::parts]
    part, parts = parse_shard(shard) if shard else (0, 1)
    return paths, paths[len(paths) * part // parts : len(paths) * (part + 1) // parts]  # neighbours share tiles


def _print_estimate(sites: list[Site], preparing: Preparing, planning: Planning, tiling: Tiling, looks: bool) -> None:
    from ou3d.pipeline.tiling.census import SECONDS_TO_START, estimate, take_census

    costs = []
    for site in sites:
        census = take_census(site, preparing.scene)
        costs.append(estimate(census, planning, tiling.tile_size, looks or site.appearances[0].has_colour))
    print(f"surveys  {len(sites):,}")
    for count in ("points", "tiles", "windows"):
        print(f"{count:8} {sum(getattr(cost, count) for cost in costs):,}")
    print(f"time     about {SECONDS_TO_START + sum(cost.seconds for cost in costs):,.0f} s on two cores")
    print(f"memory   about {max(cost.memory for cost in costs) / 1e9:.1f} GB")
