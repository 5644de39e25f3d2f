from typing import Annotated

import typer

from ou3d.settings import Writing

from .jobs import Job, run_one


def run(
    writing: Writing,
    size: Annotated[float, typer.Option(help="Metres on a side.", min=40, max=2000)] = 120,
    seed: Annotated[int, typer.Option(help="Seed for the layout.", min=0)] = 0,
) -> None:
    """Generate a small labelled town to try things on.

    Its classification is 1 for cars, 2 ground, 5 trees, 6 houses, 9 water and 11 roads. The default name is town.laz.

    \b
    Example:
      ou3d sample -o town.laz
    """
    from ou3d.files.clouds.writing import check_cloud_target, write_cloud
    from ou3d.town import generate_town

    job = Job("town.laz", [], lambda path: write_cloud(path, *generate_town(size, seed)), check=check_cloud_target)
    run_one(job, writing)
