from dataclasses import replace
from pathlib import Path
from typing import Annotated

from ou3d.settings import Reading, Writing
from ou3d.settings.delivery import Framing, Showing

from .jobs import Job, input_paths, inputs, run_each


def run(
    files: Annotated[list[str], inputs("Clouds, labelled clouds, stage files, or folders of clouds", "FILE")],
    writing: Writing,
    showing: Showing,
    framing: Framing,
    reading: Reading,
) -> None:
    """Draw a picture (.png or .jpg) of a cloud or a stage file.

    A labelled cloud is drawn beside its colours, with a legend and a scale bar; one from --find, as a heat map. Poses
    give cameras over the scene, views a contact sheet, masks their regions, hits the coverage, and features their
    principal components, or the answer to --find or --classes. No GPU or display is needed.

    \b
    Examples:
      ou3d preview labelled.laz -o picture.png
      ou3d preview features.h5 --find "solar panel" -o panels.png
      ou3d preview labelled.laz --truth tile.laz --dip 45 -o errors.png
    """
    from ou3d.evaluation.pairs import pair_with_truth
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.provenance import CloudLink, digest
    from ou3d.language.scheme import read_scheme
    from ou3d.pictures.preview import check_picture, has_recipe, preview

    scheme = showing.scheme and read_scheme(showing.scheme)

    def plan(path: Path) -> Job:
        sources = pair_with_truth([path], showing.truth)[0] if showing.truth else (path,)
        links = [CloudLink.to(source, reading) for source in sources]
        recipe = digest(links, framing, replace(showing, truth=None), scheme)
        return Job(
            name=f"{links[0].stem}.png",
            inputs=sources,
            write=lambda target: preview(path, target, framing, showing, reading, recipe),
            is_current=lambda target: has_recipe(target, recipe),
            check=check_picture,
        )

    run_each(input_paths(files, CLOUD_SUFFIXES), writing, plan)
