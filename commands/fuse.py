from pathlib import Path
from typing import Annotated

from ou3d.settings import Fusing, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(hits: Annotated[list[str], inputs("Hits files", "HITS")], writing: Writing, fusing: Fusing) -> None:
    """Fuse the views into features of the cloud, and draw the balanced training sample.

    Features are pooled over superpoints; --preset paper keeps each point's own mean over the views in which it was
    sampled. Points with no view borrow from their neighbours. The files before this one may then be deleted.

    \b
    Example:
      ou3d fuse hits.h5 -o features.h5
    """
    from ou3d.core.hub import Space
    from ou3d.features.fuse import fuse, report_coverage
    from ou3d.files.layouts import Hits, Masks, Scene
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.scenes import write_features

    def plan(path: Path) -> Job:
        stage = Stage(path, "hits")

        def fill(writer: StageWriter) -> None:
            scene = stage.read("scene", Scene)
            pairs = zip(stage.each("masks", Masks), stage.each("hits", Hits), strict=True)
            features = fuse(scene, stage.read("space", Space), pairs, fusing)
            write_features(writer, scene, features)
            writer.summary["seen"] = report_coverage(scene, features.seen)

        return stage_job(stage.child("features", fusing), fill)

    run_each(input_paths(hits), writing, plan)
