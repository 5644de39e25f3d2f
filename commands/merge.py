import json
from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Reading, Recoding, Writing

from .jobs import Job, input_paths, inputs, run_each


def run(
    manifest: Annotated[Path, typer.Argument(help="The manifest from `ou3d tile`.", show_default=False)],
    labels: Annotated[list[str], inputs("The tiles' labels files, or their folder", "LABELS")],
    writing: Writing,
    recoding: Recoding,
) -> None:
    """Put the labels of tiles back into the original files, in their order.

    A cloud is written once all its tiles are there. Missing tiles are named, with the shards that would make them.

    \b
    Example:
      ou3d merge tiles/manifest.h5 labels/ -o labelled/
    """
    from ou3d.files.layouts.tiles import Manifest
    from ou3d.files.provenance import CloudLink, digest
    from ou3d.files.stage import Stage
    from ou3d.pipeline.recoding import Recoder
    from ou3d.pipeline.tiling.merge import Results, gather

    from .labelled import labelled_job

    stage = Stage(manifest, "manifest")
    cut = stage.read("manifest", Manifest)
    results = Results(cut, input_paths(labels, [".h5"]))
    recoder, reading = (
        Recoder(results.scheme, recoding, stage.recipe.options["scene"]),
        Reading(**json.loads(cut.reading)),
    )
    clouds = {link.path: (file, link) for file, link in enumerate(stage.recipe.parents)}

    def plan(path: Path) -> Job:
        file, link = clouds[path]
        tiles, cloud = results.of(file), CloudLink(path, link.fingerprint, reading)
        cloud.locate()
        recipe, count = digest([tile.link for tile in tiles], cloud, recoding), int(cut.counts[file])
        paths = [tile.path for tile in tiles]
        return labelled_job(cloud, recipe, recoder, lambda target: gather(paths, file, count, target.parent), paths)

    run_each(list(clouds), writing, plan)
