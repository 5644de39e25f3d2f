from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Computing, Preparing, Reading, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    clouds: Annotated[list[str], inputs("Point clouds, folders of them, or scene files", "CLOUD")],
    network: Annotated[Path, typer.Option(help="A network from `ou3d distill` or `ou3d train`.", show_default=False)],
    writing: Writing,
    reading: Reading,
    preparing: Preparing,
    computing: Computing,
) -> None:
    """Give a cloud features from a 3D network, with no rendering.

    The result is a features file like that of `fuse`, ready for `query`. An adapter from `train` takes the place
    of a network, but needs views or their features, and renders a cloud that has neither.

    \b
    Example:
      ou3d embed tile.laz --network student.h5 | ou3d query - --classes "ground,tree,building" -o labelled.laz
    """
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.scenes import SceneSource, write_features

    def load() -> Callable:
        from ou3d.langtail.predict import embedder

        return embedder(stage, computing)

    if "adapter" not in (stage := Stage(network)).names:
        Stage.holding(network, "network")
    link, loading = stage.link, ThreadPoolExecutor(1).submit(load)  # while a cloud is prepared

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)

        def fill(writer: StageWriter) -> None:
            scene = source.load()
            write_features(writer, scene, loading.result()(source, scene))

        recipe = source.recipe("features")
        return stage_job(replace(recipe, parents=(*recipe.parents, link)), fill)

    run_each(input_paths(clouds, CLOUD_SUFFIXES), writing, plan)
