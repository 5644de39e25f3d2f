from pathlib import Path
from typing import Annotated

from ou3d.settings import Planning, Preparing, Reading, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    clouds: Annotated[list[str], inputs("Point clouds or scene files", "CLOUD")],
    writing: Writing,
    planning: Planning,
    reading: Reading,
    preparing: Preparing,
) -> None:
    """Plan the cameras for a cloud.

    By default these look down and obliquely at a few ground resolutions, or stand at eye level in rooms and streets.
    --preset paper gives OpenUrban3D's global and local orbits, which --grid, --angle, --radius, --aim, --anchors,
    --image-size and --seed shape.

    \b
    Example:
      ou3d poses tile.laz --preset paper --grid 3 -o poses.h5
    """
    from ou3d.scenes import SceneSource
    from ou3d.views.plan import plan_cameras

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)
        recipe = source.recipe("poses", planning)
        return stage_job(recipe, lambda out: out.write_each("cameras", plan_cameras(source.load(out), planning)))

    run_each(input_paths(clouds), writing, plan)
