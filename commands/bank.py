from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Computing, Writing
from ou3d.settings.langtail import Banking

from .jobs import input_paths, inputs, run_one, stage_job


def run(
    views: Annotated[list[str], inputs("Views files, or text-aligned features files made from them", "VIEWS")],
    network: Annotated[Path, typer.Option(help="The warmed-up network, from `ou3d distill`.", show_default=False)],
    writing: Writing,
    banking: Banking,
    computing: Computing,
) -> None:
    """Build the entity bank of a data set: what a vision-language model sees in it, and where.

    Each phrase gets a mask in every cloud, and a vector beside the network's features. `train` learns from the bank,
    and discovered classes take their names from it. `ou3d info` lists the entities and their points.

    \b
    Example:
      ou3d bank *.views.h5 --network warm.h5 --entities "bridge,boat" -o bank.h5
    """
    from ou3d.core.devices import pick_device
    from ou3d.files.stage import Recipe, Stage, StageWriter, options_of

    given = (Stage(path, "views", "features") for path in input_paths(views))
    stages = list({stage.cloud.fingerprint: stage for stage in given}.values())

    def fill(writer: StageWriter) -> None:
        from ou3d.langtail.bank import write_bank
        from ou3d.training.student import Student

        write_bank(writer, stages, Student.read(network, pick_device(computing.device)), banking)

    parents = tuple(stage.link for stage in (*stages, Stage(network)))
    run_one(stage_job(Recipe("bank", None, parents, options_of(banking)), fill), writing)
