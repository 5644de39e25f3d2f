from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.files.atomic import check_target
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
    from ou3d.files.clouds import OUTPUT_SUFFIXES, write_cloud
    from ou3d.town import generate_town

    def check(path: Path) -> None:
        if path.suffix.lower() not in OUTPUT_SUFFIXES:
            raise UserError(f"a cloud cannot be written as {path.name}; end the name in {', '.join(OUTPUT_SUFFIXES)}")
        check_target(path)

    def write(path: Path) -> None:
        write_cloud(path, *generate_town(size, seed))

    run_one(Job("town.laz", [], write, check=check), writing)
