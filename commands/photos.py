from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ou3d.files.atomic import check_folder
from ou3d.settings import Computing, Picking, Planning, Preparing, Reading, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    clouds: Annotated[list[str], inputs("Point clouds or scene files", "CLOUD")],
    writing: Writing,
    picking: Picking,
    reading: Reading,
    preparing: Preparing,
    computing: Computing,
    place: Annotated[
        Path | None,
        typer.Option(
            "--from",
            help="A ScanNet export or .sens file, a COLMAP model, nuScenes' root, or a folder with one for each cloud "
            "(by default, those beside the cloud).",
        ),
    ] = None,
    with_renders: Annotated[
        bool, typer.Option("--with-renders", help="Also render the cloud, for what no photo sees.")
    ] = False,
    overlay: Annotated[
        Path | None, typer.Option(help="A folder in which to draw the cloud over each photo, to check the poses.")
    ] = None,
) -> None:
    """Make a views file from posed photographs, in place of renders or beside them.

    Poses are in the cloud's own coordinates and unit. Photos without a pose, or that do not see the cloud, are skipped.
    Where there are no depth images, depth is rendered from the cloud.

    \b
    Examples:
      ou3d photos room.ply --from frames/ --scene indoor --every 20 -o views.h5
      ou3d photos dense/fused.ply --from dense/ --overlay check/
    """
    from ou3d.core.devices import pick_device
    from ou3d.files.layouts import View
    from ou3d.files.stage import StageWriter
    from ou3d.photos.overlay import write_overlay
    from ou3d.photos.seeing import album_views
    from ou3d.pipeline.albums import Albums, clouds_of
    from ou3d.scenes import SceneSource
    from ou3d.views.projection import Projector

    device, albums = pick_device(computing.device), Albums(place, picking)
    if overlay:
        check_folder(overlay)

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)

        def views(writer: StageWriter) -> Iterator[View]:
            if overlay:
                overlay.mkdir(parents=True, exist_ok=True)
            album, scene = albums.of(source), source.load(writer)
            projector = Projector(scene, device)
            for photo, view in album_views(scene, projector, album, Planning() if with_renders else None):
                if overlay and photo:
                    write_overlay(overlay, f"{source.cloud.stem}.{photo.name}", projector, view)
                yield view

        recipe, options = source.recipe("views"), albums.options(clouds_of(source)) | {"with_renders": with_renders}
        recipe = replace(recipe, options=recipe.options | options)
        return stage_job(recipe, lambda writer: writer.write_each("views", views(writer)))

    run_each(input_paths(clouds), writing, plan)
