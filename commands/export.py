from typing import Annotated

from ou3d.settings import Reading, Writing
from ou3d.settings.delivery import Exporting

from .jobs import Job, input_paths, inputs, run_one


def run(
    labelled: Annotated[list[str], inputs("Labelled clouds, or folders of them", "LABELLED")],
    writing: Writing,
    exporting: Exporting,
    reading: Reading,
) -> None:
    """Export labelled clouds as objects, a class raster or a coloured cloud.

    The extension of -o chooses. Objects (.gpkg, the default; .geojson in WGS 84; .csv) each have a class, position,
    area in m², height in metres, point count and score. A raster (.tif) has the CRS and a colour table. A cloud (.laz,
    .las, .ply) is coloured by class. All inputs go into one output, where an object that crosses files counts once.
    With no CRS, and no --crs, coordinates are local.

    \b
    Examples:
      ou3d export labelled.laz --only car -o cars.gpkg
      ou3d export labelled/ --cell 0.5 --crs EPSG:2154 -o classes.tif
    """
    from ou3d.files.clouds import OUTPUT_SUFFIXES
    from ou3d.files.provenance import CloudLink, digest
    from ou3d.gis.export import check_export, export, is_current
    from ou3d.language.scheme import read_scheme

    paths = input_paths(labelled, OUTPUT_SUFFIXES)
    links = [CloudLink.to(path, reading) for path in paths]
    recipe = digest(links, exporting, exporting.scheme and read_scheme(exporting.scheme))
    job = Job(
        name=f"{links[0].stem.removesuffix('.labelled')}.objects.gpkg" if len(paths) == 1 else "objects.gpkg",
        inputs=paths,
        write=lambda target: export(paths, target, exporting, reading, recipe),
        is_current=lambda target: is_current(paths, target, exporting, reading, recipe),
        check=check_export,
    )
    run_one(job, writing)
