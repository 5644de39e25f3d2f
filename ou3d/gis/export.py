"""Labelled clouds as a raster, objects or a coloured cloud, by the output's extension."""

import filecmp
import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from ou3d.core.errors import UserError
from ou3d.files.atomic import atomic, check_target, real_path
from ou3d.files.clouds import las_new, ply_write, read_recipe
from ou3d.files.clouds.fields import RGB, XYZ, roles
from ou3d.files.clouds.model import LABEL, SCORE, Source, Table
from ou3d.gis.inputs import Inputs, ObjectFinder
from ou3d.settings import Reading
from ou3d.settings.delivery import Exporting

log = logging.getLogger(__name__)

RASTERS, LAYERS, CLOUDS = (".tif", ".tiff"), (".gpkg", ".geojson", ".shp", ".fgb", ".csv"), (".laz", ".las", ".ply")
SHAPEFILE = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj")  # its other parts, and stale indexes
# What GIS programs leave beside a file, and would trust over a new one: overviews, statistics and SQLite's journals.
SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", "-wal", "-shm", "-journal")
KEPT = (*XYZ, "intensity", "return_number", "number_of_returns", "classification")


def export(
    paths: Sequence[Path],
    target: Path,
    exporting: Exporting = Exporting(),
    reading: Reading = Reading(),
    recipe: str = "",
    objects_of: ObjectFinder | None = None,
) -> None:
    """A layer needs `objects_of`, for files that do not hold their objects."""
    check_export(target, exporting)
    inputs = Inputs(paths, exporting, reading)
    with atomic(target) as partial:
        if target.suffix.lower() in CLOUDS:
            write_coloured(inputs, partial, recipe)
        else:
            _write_map(inputs, partial, recipe, objects_of)
            for part in companions(target):
                if (new := partial.with_suffix(part.suffix)).exists():
                    shutil.move(new, part)
                else:
                    part.unlink(missing_ok=True)
            for name, ending in product((target, target.resolve()), SIDECARS):
                Path(f"{name}{ending}").unlink(missing_ok=True)


def companions(target: Path) -> list[Path]:
    """The other files that belong to `target`."""
    return [real_path(target).with_suffix(part) for part in SHAPEFILE] if target.suffix.lower() == ".shp" else []


def check_export(target: Path, exporting: Exporting = Exporting()) -> None:
    suffix = target.suffix.lower()
    if exporting.raster != "classes" and suffix not in RASTERS:
        raise UserError(f"--raster {exporting.raster} makes a GeoTIFF, not {target.name}; end the name in .tif")
    if not target.exists() and (taken := next(filter(Path.exists, companions(target)), None)):
        raise UserError(f"{taken} exists, and {target.name} needs that name too; move it, or choose another name")
    if suffix not in RASTERS + LAYERS + CLOUDS:
        raise UserError(
            f"nothing can be exported as {target.name}; end the name in .tif for a raster, "
            f"{' '.join(LAYERS)} for objects, or {' '.join(CLOUDS)} for a coloured cloud"
        )
    if suffix not in CLOUDS and not all(map(find_spec, ("pyogrio", "rasterio", "shapely"))):
        raise UserError(f'writing {suffix} needs the gis extra; run `pip install ".[gis]"` in your clone of ou3d')
    check_target(target)


def is_current(
    paths: Sequence[Path],
    target: Path,
    exporting: Exporting,
    reading: Reading,
    recipe: str,
    objects_of: ObjectFinder | None = None,
) -> bool:
    """Whether `target` was made from the same inputs and options."""
    check_export(target)
    suffix = target.suffix.lower()
    if suffix in CLOUDS:
        return read_recipe(target) == recipe
    if suffix in (".csv", ".shp", ".fgb"):  # they have no room for a recipe
        with TemporaryDirectory() as folder:
            export(paths, again := Path(folder, target.name), exporting, reading, objects_of=objects_of)
            pairs = zip([target, *companions(target)], [again, *companions(again)], strict=True)
            return all(old.exists() and filecmp.cmp(old, new, shallow=False) for old, new in pairs if new.exists())
    from ou3d.gis import layers, raster

    return (raster if suffix in RASTERS else layers).read_recipe(target) == recipe


def _write_map(inputs: Inputs, path: Path, recipe: str, objects_of: ObjectFinder | None) -> None:
    from ou3d.gis.mosaic import Mosaic

    with TemporaryDirectory(prefix="ou3d-") as folder:
        if path.suffix.lower() in RASTERS:
            from ou3d.gis.raster import write_raster

            write_raster(Mosaic(inputs, Path(folder)), inputs, path, recipe)
        else:
            from ou3d.gis.layers import write_objects
            from ou3d.gis.objects import find_objects

            if objects_of is None:
                raise TypeError("a layer needs objects_of")
            mosaic = Mosaic(inputs, Path(folder), objects_of)
            objects = find_objects(mosaic, inputs)
            write_objects(objects, inputs.names, mosaic.grid, path, recipe)
            counts = Counter(objects.label.tolist())
            log.info("objects: " + ", ".join(f"{inputs.names[i - 1]} {counts[i]:,}" for i in inputs.wanted[:20]))


def write_coloured(inputs: Inputs, path: Path, recipe: str) -> None:
    """A cloud whose colours are its classes, which any viewer then shows without being set up."""
    sources = [file.source for file in inputs.files]
    kept = [name for name in KEPT if all(name in roles(source.fields) for source in sources)]

    def tables(size: int) -> Iterator[Table]:
        for file in inputs.files:
            role = roles(file.source.fields)
            for table, (_, labels) in zip(file.source.tables(size), file.chunks(size), strict=True):
                label = inputs.only(inputs.renumbered(labels).label)
                colours = dict(zip(RGB, inputs.colours[label].T, strict=True))
                yield {name: table[role[name]] for name in kept} | {SCORE: labels.score} | colours | {LABEL: label}

    count = sum(source.count for source in sources)
    merged = Source("arrays", count, (*kept, SCORE, *RGB, LABEL), tables, inputs.frame, inputs.names, recipe=recipe)
    (ply_write if path.suffix.lower() == ".ply" else las_new).write(merged, path)
