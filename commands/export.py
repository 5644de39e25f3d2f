from typing import Annotated

from ou3d.settings import Reading, Writing
from ou3d.settings.delivery import Exporting

from .jobs import Job, input_paths, inputs, run_one


def run(
    labelled: Annotated[list[str], inputs("Labelled or classified clouds, or folders of them", "LABELLED")],
    writing: Writing,
    exporting: Exporting,
    reading: Reading,
) -> None:
    """Export labelled or classified clouds as objects, a raster or a coloured cloud.

    The extension of -o chooses. Objects (.gpkg, the default; .shp; .fgb; .geojson in WGS 84; .csv) each have a class,
    position, area, size and heading; buildings get squared footprints, with eave and ridge heights. A raster (.tif)
    holds what --raster says. A cloud (.laz, .las, .ply) is coloured by class. All inputs go into one output, where an
    object that crosses files counts once. Edits to the classification since --set-classification are used. With no
    CRS, and no --crs, coordinates are local.

    \b
    Examples:
      ou3d export labelled.laz --only car -o cars.gpkg
      ou3d export labelled/ --cell 0.5 --crs EPSG:2154 -o classes.tif
      ou3d export labelled.laz --raster terrain -o terrain.tif
    """
    from ou3d.files.clouds import OUTPUT_SUFFIXES
    from ou3d.files.provenance import CloudLink, digest
    from ou3d.gis.export import check_export, companions, export, is_current
    from ou3d.language.scheme import read_scheme
    from ou3d.pipeline.objects import objects_of

    paths = input_paths(labelled, OUTPUT_SUFFIXES)
    links = [CloudLink.to(path, reading) for path in paths]
    recipe = digest(links, exporting, exporting.scheme and read_scheme(exporting.scheme))
    name = "objects.gpkg" if exporting.raster == "classes" else f"{exporting.raster}.tif"
    job = Job(
        name=f"{links[0].stem.removesuffix('.labelled')}.{name}" if len(paths) == 1 else name,
        inputs=paths,
        write=lambda target: export(paths, target, exporting, reading, recipe, objects_of),
        is_current=lambda target: is_current(paths, target, exporting, reading, recipe, objects_of),
        check=lambda target: check_export(target, exporting),
        extras=companions,
    )
    run_one(job, writing)
