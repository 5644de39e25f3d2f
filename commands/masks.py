from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.files.atomic import check_folder
from ou3d.settings import Computing, Masking, Writing

from .jobs import Job, input_paths, inputs, run_each, stage_job


def run(
    views: Annotated[list[str], inputs("Views files", "VIEWS")],
    writing: Writing,
    masking: Masking,
    computing: Computing,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only write the views there as PNG, for an outside model.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option("--import", metavar="DIR", help="Take the masks that it saved there as .npz files.")
    ] = None,
) -> None:
    """Find the regions of each view, and a text-aligned feature for each.

    For --import, each NAME.png needs a NAME.npz that holds `masks` (bool, masks x height x width) or `region`
    (integers, height x width, -1 for none). It may hold `features` too, a row for each mask; DIR/model.txt then names
    the encoder that they belong to.

    \b
    Examples:
      ou3d masks views.h5 -o masks.h5
      ou3d masks views.h5 --regions sam -o masks.h5
      ou3d masks views.h5 --export exchange/
      ou3d masks views.h5 --import exchange/ -o masks.h5
    """
    from ou3d.core.devices import pick_device
    from ou3d.files.layouts import Scene, View
    from ou3d.files.stage import Stage, StageWriter
    from ou3d.openurban3d import exchange
    from ou3d.pipeline.segmenter import weights_of

    def plan_export(path: Path) -> Job:
        stage = Stage(path, "views")
        name = f"{stage.cloud.stem}.views.txt"
        return Job(name, [path], partial(exchange.export_views, stage), partial(exchange.is_exported, stage))

    if export:
        if answers or writing.output:
            raise UserError("--export only writes images into its folder; leave out -o and --import")
        paths = input_paths(views)
        check_folder(export)
        export.mkdir(parents=True, exist_ok=True)
        return run_each(paths, replace(writing, output=export), plan_export)

    from ou3d.features.masks import Masker

    masking = exchange.imported_masking(answers, masking) if answers else masking
    load_masker = cache(lambda: Masker(masking, pick_device(computing.device)))

    def plan(path: Path) -> Job:
        stage = Stage(path, "views")
        recipe, imported = stage.child("masks", masking), exchange.Answers(answers, stage) if answers else None
        recipe.options.update(weights_of(masking))
        if imported:
            recipe.options.update(regions="imported", imported=imported.fingerprint)

        def fill(writer: StageWriter) -> None:
            masker = load_masker()
            if imported:
                series = imported.masks(masker)
            else:
                scene = stage.read("scene", Scene)
                series = (masker(scene, view) for view in stage.each("views", View))
            writer.write("space", masker.encoder.space)
            writer.write_each("masks", track(series, "views", stage.count("views")))

        return stage_job(recipe, fill)

    return run_each(input_paths(views), writing, plan)
