"""What the segmenter does, for a site that is too large for one scene or comes in several files."""

import shutil
from collections.abc import Collection
from copy import copy
from functools import partial
from pathlib import Path

from ou3d.core.devices import settle_threads
from ou3d.core.progress import track
from ou3d.core.threads import import_ahead, in_order, thread_count
from ou3d.files.atomic import check_folder
from ou3d.files.layouts import PointLabels
from ou3d.files.layouts.tiles import Manifest
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by
from ou3d.pipeline.segmenter import Segmenter
from ou3d.pipeline.teacher import Extract
from ou3d.pipeline.tiling.cut import MANIFEST, cut, is_cut, tile_path
from ou3d.pipeline.tiling.merge import gather, write_tile_labels
from ou3d.pipeline.tiling.sites import TILE_POINTS, Site
from ou3d.scenes import SceneSource

CORES_PER_TILE = 4  # of the largest size, which needs about 4 GB
MOST_TILES_AT_ONCE = 8


class TiledSegmenter:
    """Labels a site's `wanted` files a tile at a time, in a folder that a killed run picks up again.

    The folder is among the kept features, if there are any. If not it is in `scratch`, shared only by runs with the
    same `output`, and is removed at the end of the `with` block.
    """

    def __init__(
        self, segmenter: Segmenter, site: Site, cutting: Recipe, wanted: Collection[Path], scratch: Path, output: Path
    ) -> None:
        self.site, self.wanted = site, [path for path in site.files if path in wanted]
        self.cutting, self.is_cut = cutting, False
        # Tasks that share a site want different files, so each has a folder of its own.
        name = digest(self.cutting.fingerprint, [site.files.index(path) for path in self.wanted])[:12]
        run = digest(name, segmenter.question, output.resolve(), [path.name for path in self.wanted])[:12]
        self.segmenter, self.folder = copy(segmenter), scratch / f".ou3d-{run}"
        if segmenter.features:
            self.segmenter.features = self.folder = segmenter.features / f"tiles-{name}"

    def __enter__(self) -> TiledSegmenter:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self.segmenter.features and kind not in (SystemExit, KeyboardInterrupt):
            shutil.rmtree(self.folder, ignore_errors=True)

    def __call__(self, source: SceneSource) -> PointLabels:
        tiles, file, count = self._tiles(source)
        sources = [SceneSource(tile_path(self.folder, number)) for number in tiles]
        due = [tile for tile in sources if not is_made_by(*self._labels_file(tile))]
        if due:
            settle_threads()  # or the encoder could be left with the share of one that prepares a tile
        prepared = in_order((partial(self._prepared, tile) for tile in due), _at_once(due), ahead=1)
        for tile in track(prepared, "tiles", len(due)):
            self._label_tile(tile)
        return gather([self._labels_file(tile)[0] for tile in sources], file, count, self.folder)

    def scenes(self, source: SceneSource) -> list[tuple[SceneSource, Extract]]:
        return [(SceneSource(tile_path(self.folder, n)), self.segmenter.extract) for n in self._tiles(source)[0]]

    def _tiles(self, source: SceneSource) -> tuple[list[int], int, int]:
        """A cloud's tiles, its number in the site, and how many points it has."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.is_cut or is_cut(self.folder / MANIFEST, self.cutting)):
            import_ahead("torch")
            lasting = bool(self.segmenter.features)  # or else compressing the tiles is not worth its time
            cut([self.site], self.cutting, self.folder, self.wanted, source.preparing.ortho, compress=lasting)
        self.is_cut = True  # so that the tiles are checked once, not for each file
        manifest, file = Stage(self.folder / MANIFEST).read("manifest", Manifest), self.site.files.index(source.path)
        return manifest.holds[manifest.holds[:, 1] == file, 0].tolist(), file, int(manifest.counts[file])

    def recipe(self, source: SceneSource) -> str:
        """Changes with a cloud's neighbours too."""
        photos = self.segmenter.albums and self.segmenter.albums.options(self.site.files)
        return digest(self.cutting.fingerprint, source.cloud, self.segmenter.question, photos)

    def kept(self, source: SceneSource) -> list[Path]:
        return []

    def check(self, source: SceneSource) -> None:
        check_folder(self.folder)

    def _labels_file(self, tile: SceneSource) -> tuple[Path, Recipe]:
        recipe = Recipe("labels", tile.cloud, (), {"question": self.segmenter.question} | self.segmenter.photos(tile))
        return self.folder / recipe.default_name, recipe

    def _prepared(self, tile: SceneSource) -> SceneSource:
        return tile if any(kept.exists() for kept in self.segmenter.kept(tile)) else tile.preload()

    def _label_tile(self, tile: SceneSource) -> None:
        labels = self.segmenter(tile)
        with create_stage(*self._labels_file(tile)) as writer:
            write_tile_labels(writer, tile.path, labels, self.segmenter.labeller.scheme, self.segmenter.question)


def _at_once(tiles: list[SceneSource]) -> int:
    """How many to prepare side by side: as many as the memory of one large tile for every few cores allows."""
    largest = max((Stage(tile.path).summary["points"] for tile in tiles), default=1)
    room = max(thread_count() // CORES_PER_TILE, 1) * TILE_POINTS // largest
    return min(room, thread_count(), len(tiles), MOST_TILES_AT_ONCE)
