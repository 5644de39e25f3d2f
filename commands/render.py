from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.settings import Computing, Planning, Preparing, Reading, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    clouds: Annotated[list[str], inputs("Point clouds, scene files or poses files", "CLOUD")],
    writing: Writing,
    planning: Planning,
    reading: Reading,
    preparing: Preparing,
    computing: Computing,
    poses: Annotated[Path | None, typer.Option(help="Cameras from `ou3d poses`, in place of a new plan.")] = None,
) -> None:
    """Render views of a cloud: colour, depth and point index.

    \b
    Example:
      ou3d render tile.laz -o views.h5
    """
    from ou3d.core.devices import pick_device
    from ou3d.core.fingerprint import same_content
    from ou3d.files.layouts import Camera
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.scenes import SceneSource
    from ou3d.views.plan import plan_cameras
    from ou3d.views.projection import Projector
    from ou3d.views.render import render_each

    device = pick_device(computing.device)

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)
        if poses:
            if not same_content(Stage(poses, "poses").cloud.fingerprint, source.cloud.fingerprint):
                raise UserError(f"{poses} was planned for another cloud; run `ou3d poses` on {path}")
            source = SceneSource(poses, Reading(), Preparing())
        planned = source.stage if source.stage and source.stage.recipe.kind == "poses" else None

        def fill(writer: StageWriter) -> None:
            scene = source.load(writer)
            cameras = list(planned.each("cameras", Camera)) if planned else plan_cameras(scene, planning)
            writer.write_each("views", render_each(Projector(scene, device), cameras))

        job = stage_job(source.recipe("views") if planned else source.recipe("views", planning), fill)
        return replace(job, inputs=[path, *job.inputs])

    run_each(input_paths(clouds), writing, plan)
