from functools import cache
from pathlib import Path
from typing import Annotated

from ou3d.core.progress import track
from ou3d.settings import Computing, Masking, Writing

from .jobs import Job, input_paths, run_each, stage_job
from .options import inputs


def run(
    views: Annotated[list[str], inputs("Views files", "VIEWS")],
    writing: Writing,
    masking: Masking,
    computing: Computing,
) -> None:
    """Find the regions of each view, and a text-aligned feature for each.

    \b
    Example:
      ou3d masks views.h5 -o masks.h5
    """
    from ou3d.core.devices import pick_device
    from ou3d.files.layouts import Scene, View
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.openurban3d.masks import Masker

    load_masker = cache(lambda: Masker(masking, pick_device(computing.device)))

    def plan(path: Path) -> Job:
        stage = Stage(path, "views")

        def fill(writer: StageWriter) -> None:
            scene, masker = stage.read("scene", Scene), load_masker()
            series = track(stage.each("views", View), "views", stage.count("views"))
            writer.write("space", masker.encoder.space)
            writer.write_each("masks", (masker(scene, view) for view in series))

        return stage_job(stage.child("masks", masking), fill)

    run_each(input_paths(views), writing, plan)
