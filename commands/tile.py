from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Preparing, Reading, Writing
from ou3d.settings.tiling import Tiling

from .jobs import Job, input_paths, inputs, run_one


def run(
    clouds: Annotated[list[str], inputs("Point clouds, or folders of them", "CLOUD")],
    writing: Writing,
    tiling: Tiling,
    reading: Reading,
    preparing: Preparing,
    shards: Annotated[int | None, typer.Option(help="Tasks to share the tiles (default: one each).", min=1)] = None,
) -> None:
    """Cut a survey into tiles with margins, for separate tasks to label.

    Writes tile-00000.h5, tile-00001.h5 and so on, which any command takes in place of a cloud, and manifest.h5, whose
    path it prints. -o is their folder (default: tiles).

    \b
    Example:
      ou3d tile city/ -o tiles/ --shards 40
    """
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.pipeline.tiling.cut import MANIFEST, cut, is_cut, manifest_recipe
    from ou3d.pipeline.tiling.sites import find_sites

    paths = input_paths(clouds, CLOUD_SUFFIXES)
    sites = find_sites(paths, reading, tiling.mosaic)
    recipe = manifest_recipe(sites, preparing, tiling, shards)

    def write(manifest: Path) -> None:
        cut(sites, recipe, manifest.parent, ortho=preparing.ortho)

    job = Job(MANIFEST, paths, write, lambda path: is_cut(path, recipe))
    run_one(job, replace(writing, output=writing.output or Path("tiles")), into_folder=True)
