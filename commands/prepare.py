from pathlib import Path
from typing import Annotated

from ou3d.settings import Preparing, Reading, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    clouds: Annotated[list[str], inputs("Point clouds", "CLOUD")],
    writing: Writing,
    reading: Reading,
    preparing: Preparing,
) -> None:
    """Measure a cloud: metres, colour, height above ground, superpoints.

    Commands that are given a raw cloud do this themselves. Run it to share one scene between several chains.

    \b
    Example:
      ou3d prepare tile.laz -o scene.h5
    """
    from ou3d.scenes import SceneSource, write_scene

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)
        return stage_job(source.recipe("scene"), lambda writer: write_scene(writer, source.load()))

    run_each(input_paths(clouds), writing, plan)
