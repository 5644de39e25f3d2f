from pathlib import Path
from typing import Annotated

import typer

from ou3d.core.errors import UserError
from ou3d.files.atomic import check_target
from ou3d.settings import Writing

from .jobs import Job, run_one

PIXEL = 0.3  # metres


def run(
    writing: Writing,
    size: Annotated[float, typer.Option(help="Metres on a side.", min=40, max=2000)] = 120,
    seed: Annotated[int, typer.Option(help="Seed for the layout.", min=0)] = 0,
    photo: Annotated[
        Path | None, typer.Option(help="Leave the points without colour, and write this PNG with its world file.")
    ] = None,
) -> None:
    """Generate a small labelled town to try things on.

    Its classification is 1 for cars, 2 ground, 5 trees, 6 houses, 9 water and 11 roads. The default name is town.laz.

    \b
    Example:
      ou3d sample -o town.laz
    """
    from ou3d.files.clouds.writing import check_cloud_target, write_cloud
    from ou3d.pictures.orthophoto import write_orthophoto
    from ou3d.town import generate_town

    if photo and photo.suffix != ".png":
        raise UserError(f"the photo cannot be written as {photo.name}; end the name in .png")
    for extra in (photo, photo.with_suffix(".pgw")) if photo else ():
        check_target(extra)
        if extra.exists() and not writing.overwrite:
            raise UserError(f"{extra} exists; replace it with --overwrite, or choose another --photo")

    def write(path: Path) -> None:
        xyz, rgb, codes = generate_town(size, seed)
        write_cloud(path, xyz, None if photo else rgb, codes)
        if photo:
            write_orthophoto(photo, xyz, rgb, PIXEL)

    run_one(Job("town.laz", [], write, check=check_cloud_target), writing)
