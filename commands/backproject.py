from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ou3d.core.progress import track
from ou3d.settings import Computing, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(masks: Annotated[list[str], inputs("Masks files", "MASKS")], writing: Writing, computing: Computing) -> None:
    """Find which points each region sees, after the depth test.

    \b
    Example:
      ou3d backproject masks.h5 -o hits.h5
    """
    import numpy as np

    from ou3d.core.devices import pick_device
    from ou3d.features.backproject import backproject
    from ou3d.features.fuse import report_coverage
    from ou3d.files.layouts import Hits, Masks, Scene, View
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.views.projection import Projector

    device = pick_device(computing.device)

    def plan(path: Path) -> Job:
        stage = Stage(path, "masks")

        def fill(writer: StageWriter) -> None:
            scene = stage.read("scene", Scene)
            projector, seen = Projector(scene, device), np.zeros(len(scene.xyz), bool)

            def series() -> Iterator[Hits]:
                pairs = zip(stage.each("views", View), stage.each("masks", Masks), strict=True)
                for view, regions in track(pairs, "views", stage.count("masks")):
                    hits = backproject(scene, projector, view, regions)
                    seen[hits.voxel] = True
                    yield hits

            writer.write_each("hits", series())
            writer.summary["seen"] = report_coverage(scene, seen)

        return stage_job(stage.child("hits"), fill)

    run_each(input_paths(masks), writing, plan)
