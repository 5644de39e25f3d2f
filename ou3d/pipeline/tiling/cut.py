"""Cutting sites into tile files, with a manifest that says how to put them back."""

import json
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import fingerprint
from ou3d.files.layouts import Survey
from ou3d.files.layouts.tiles import MANIFEST, Manifest, Origins, Tile
from ou3d.files.provenance import Link
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by, options_of
from ou3d.geometry.drape import Draper
from ou3d.geometry.groups import group_cells, group_members
from ou3d.geometry.points import Points
from ou3d.geometry.voxels import whole_millimetres
from ou3d.pipeline.tiling.census import margin, take_census
from ou3d.pipeline.tiling.sites import Site
from ou3d.scenes import preparing_options
from ou3d.settings import Preparing
from ou3d.settings.tiling import Tiling

MOST_TILES = 99_999
ROW = np.dtype(
    [("xyz", "i4", 3), ("rgb", "u1", 3), ("echo", "?"), ("intensity", "f4"), ("file", "i4"), ("index", "i8")]
)


def tile_path(folder: Path, number: int) -> Path:
    return folder / f"tile-{number:05}.h5"


def manifest_recipe(sites: Sequence[Site], preparing: Preparing, tiling: Tiling, shards: int | None = None) -> Recipe:
    clouds = tuple(Link(path, fingerprint(path)) for site in sites for path in site.files)
    options = options_of(sites[0].reading, tiling) | preparing_options(preparing) | {"shards": shards}
    return Recipe("manifest", None, clouds, options)


def cut(
    sites: Sequence[Site],
    recipe: Recipe,
    folder: Path,
    wanted: Collection[Path] = (),
    ortho: Path | None = None,
    compress: bool = True,
) -> None:
    """Write the tiles, and last the manifest. With `wanted`, only the tiles that answer for those clouds."""
    counts: list[int] = []
    holds: list[tuple[int, int]] = []
    fingerprints: list[str] = []
    needed = {number for number, cloud in enumerate(recipe.parents) if not wanted or cloud.path in wanted}
    for site in sites:
        census = take_census(site, recipe.options["scene"])
        side = census.tile_size(recipe.options["tile_size"])
        if side and len(fingerprints) + len(census.tile_populations(side)[1]) > MOST_TILES:
            raise UserError(f"there would be more than the limit of {MOST_TILES:,} tiles; give a larger --tile-size")
        draper = Draper(Path(ortho), site.coordinates, census.survey) if ortho else None
        if draper and not draper.reaches(census.cells):
            raise draper.missed(site.files[0])
        for tile in tiles_of(site, census.survey, side, len(counts), needed, folder / ".spill"):
            if draper:
                tile = replace(tile, drape=draper(tile.millimetres[:, :2] / 1000))
            path = tile_path(folder, len(fingerprints))
            with create_stage(path, Recipe("tile", None, (), {"cut": recipe.fingerprint})) as writer:
                writer.write("tile", tile, compress)
                writer.summary |= {"points": len(tile.echo), "core": tile.core}
            holds += [(len(fingerprints), file) for file in np.unique(tile.origins.file[tile.origins.index >= 0])]
            fingerprints.append(fingerprint(path))
        counts += census.counts.tolist()
    shards = min(recipe.options["shards"] or MOST_TILES, len(fingerprints))
    reading = json.dumps(asdict(sites[0].reading))
    with create_stage(folder / MANIFEST, recipe) as writer:
        arrays = np.array(counts), np.array(fingerprints, "S"), np.array(holds, np.int32)
        writer.write("manifest", Manifest(reading, *arrays, shards))
        writer.summary |= {"points": sum(counts), "tiles": len(fingerprints), "shards": shards}


def is_cut(manifest: Path, recipe: Recipe) -> bool:
    """Whether a manifest was made by `recipe`, and its tiles are all there as they were written."""
    if not is_made_by(manifest, recipe):
        return False
    written = Stage(manifest).read("manifest", Manifest).fingerprints
    tiles = ((tile_path(manifest.parent, number), known.decode()) for number, known in enumerate(written))
    return all(tile.is_file() and fingerprint(tile) == known for tile, known in tiles)


def tiles_of(
    site: Site, survey: Survey, side: float | None, first: int, needed: set[int], spill: Path
) -> Iterator[Tile]:
    """Deal the points into one raw file per tile, and then read each back."""
    shutil.rmtree(spill, ignore_errors=True)
    spill.mkdir()
    try:
        answering = set()
        for file, start, points in site.chunks():
            rows = _rows(points, survey, first + file, start)
            coloured, lit = points.rgb is not None, points.intensity is not None
            for square, part in _deal(rows, side) if len(rows) else ():
                with (spill / str(square)).open("ab") as stream:
                    stream.write(part.data)
                if first + file in needed and part["index"].max() >= 0:
                    answering.add(square)
        for i, j in sorted(answering):
            rows = np.fromfile(spill / str((i, j)), ROW)
            (spill / str((i, j))).unlink()
            core = (i * side, j * side, (i + 1) * side, (j + 1) * side) if side else None
            rgb, intensity = rows["rgb"] if coloured else None, rows["intensity"] if lit else None
            yield Tile(survey, core, rows["xyz"], rgb, intensity, rows["echo"], Origins(rows["file"], rows["index"]))
    finally:
        shutil.rmtree(spill, ignore_errors=True)


def _rows(points: Points, survey: Survey, file: int, start: int) -> np.ndarray:
    used = points.used
    rows = np.zeros(points.usable.sum(), ROW)
    rows["xyz"] = whole_millimetres(points.xyz[used] - survey.origin).clip(-2e9, 2e9)
    rows["file"], rows["index"] = file, start + np.flatnonzero(points.usable)
    for name in ("rgb", "intensity", "echo"):
        if (values := getattr(points, name)) is not None:
            rows[name] = values[used]
    return rows


def _deal(rows: np.ndarray, side: float | None) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    """Each point goes to its own square, and as margin to up to three others."""
    if side is None:
        yield (0, 0), rows
        return
    place = np.ascontiguousarray(rows["xyz"].T[:2]) / (1000 * side)
    own = np.floor(place).astype(np.int64)
    within, reach = place - own, margin(side) / side
    towards = (within > 1 - reach).astype(np.int8) - (within < reach)
    for across in np.array(list(np.ndindex(2, 2)), np.int8)[..., None]:
        lent = np.flatnonzero(((towards != 0) | (across == 0)).all(axis=0))
        square = (own.take(lent, 1) + towards.take(lent, 1) * across).T
        for members in group_members(group_cells(square)) if len(lent) else ():
            part = rows.take(lent[members])
            if across.any():
                part["index"] = -1
            yield tuple(square[members[0]].tolist()), part
