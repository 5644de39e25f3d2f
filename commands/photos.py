from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.progress import track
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
    images: Annotated[Path | None, typer.Option(help="COLMAP's images, if they are not beside the model.")] = None,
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
    from ou3d.files.clouds import metre_converter, read_cloud
    from ou3d.files.layouts import View
    from ou3d.files.stage import StageWriter
    from ou3d.photos.album import album_digest, find_photos
    from ou3d.photos.overlay import write_overlay
    from ou3d.photos.views import photo_views
    from ou3d.scenes import SceneSource
    from ou3d.views.plan import plan_cameras
    from ou3d.views.projection import Projector
    from ou3d.views.render import render_each

    device = pick_device(computing.device)
    if overlay:
        check_folder(overlay)

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)
        cloud = source.cloud.locate()
        photos = find_photos(cloud, place, images, picking)

        def views(writer: StageWriter) -> Iterator[View]:
            if overlay:
                overlay.mkdir(parents=True, exist_ok=True)
            to_metres = metre_converter(read_cloud(cloud, source.cloud.reading), source.cloud.reading)
            scene = source.load(writer)
            projector, series = Projector(scene, device), track(photos, "photos", len(photos))
            origin, side = scene.survey.origin, picking.longest_side
            for photo, view in photo_views(projector, series, lambda xyz: to_metres(xyz) - origin, side):
                if overlay:
                    write_overlay(overlay, f"{source.cloud.stem}.{photo.name}", projector, view)
                yield view
            if picking.with_renders:
                yield from render_each(projector, plan_cameras(scene, Planning()))

        recipe = source.recipe("views", picking)
        recipe = replace(recipe, options=recipe.options | {"photos": album_digest(photos)})
        return stage_job(recipe, lambda writer: writer.write_each("views", views(writer)))

    run_each(input_paths(clouds), writing, plan)
