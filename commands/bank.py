from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Computing, Writing
from ou3d.settings.langtail import Banking

from .jobs import input_paths, inputs, run_one, stage_job


def run(
    views: Annotated[list[str], inputs("Views files, or text-aligned features files made from them", "VIEWS")],
    writing: Writing,
    banking: Banking,
    computing: Computing,
    network: Annotated[Path | None, typer.Option(help="A warmed-up 3D network, from `ou3d distill`.")] = None,
) -> None:
    """Build the entity bank of a data set: what there is in it, and where.

    The phrases are what a vision-language model sees, and the things that the shape network knows. Each gets a mask in
    every cloud. `train` learns from the bank, given the same --network or none, and discovered classes take their names
    from it. `ou3d info` lists the entities and their points.

    \b
    Example:
      ou3d bank *.views.h5 --entities "bridge,boat" -o bank.h5
    """
    from ou3d.core.devices import pick_device
    from ou3d.files.stage import Recipe, Stage, StageWriter, options_of

    given = (Stage(path, "views", "features") for path in input_paths(views))
    stages = list({stage.cloud.fingerprint: stage for stage in given}.values())

    def fill(writer: StageWriter) -> None:
        from ou3d.langtail.bank import write_bank
        from ou3d.training.student import Student

        device = pick_device(computing.device)
        write_bank(writer, stages, Student.read(network, device) if network else None, banking, device)

    parents = tuple(stage.link for stage in (*stages, *([Stage(network)] if network else [])))
    run_one(stage_job(Recipe("bank", None, parents, options_of(banking)), fill), writing)
