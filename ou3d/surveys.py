"""Labelling surveys of any size: whole where they fit in one scene, and otherwise a tile at a time."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from ou3d.core.fingerprint import fingerprint
from ou3d.core.progress import track
from ou3d.files.atomic import check_folder
from ou3d.files.layouts import PointLabels
from ou3d.files.layouts.tiles import Manifest
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by
from ou3d.scenes import SceneSource
from ou3d.segmenter import Segmenter
from ou3d.settings import Preparing
from ou3d.settings.tiling import Tiling
from ou3d.tiling.cut import MANIFEST, cut, manifest_recipe, tile_path
from ou3d.tiling.merge import gather, write_tile_labels
from ou3d.tiling.sites import Site, needs_tiles


class Surveys:
    """Labels the `wanted` clouds of some sites. Used in a `with` block, it removes the tiles that it spilled."""

    def __init__(
        self,
        segmenter: Segmenter,
        sites: Sequence[Site],
        wanted: Collection[Path],
        preparing: Preparing,
        tiling: Tiling,
        features: Path | None,
    ) -> None:
        """Features are kept in the folder `features`, and tiles then stay there too."""
        self.segmenter, self.features = segmenter, features
        sites = [site for site in sites if any(path in wanted for path in site.files) and needs_tiles(site, tiling)]
        runs = [TiledRun(site, wanted, preparing, tiling) for site in sites]
        self.run_of = {path: run for run in runs for path in run.wanted}
        self.spills: dict[Path, Path] = {}

    def __enter__(self) -> "Surveys":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind not in (SystemExit, KeyboardInterrupt):  # once pre-empted, the next run picks up the finished tiles
            for folder in set(self.spills.values()):
                shutil.rmtree(folder, ignore_errors=True)

    def recipe(self, source: SceneSource) -> str:
        """Changes with whatever decides a cloud's labels, its neighbours included."""
        run = self.run_of.get(source.path)
        return digest((run.recipe if run else source.recipe("scene")).fingerprint, source.cloud, self.segmenter.recipe)

    def spill(self, source: SceneSource, scratch: Path, output: Path) -> None:
        """Say where a cloud's tiles may go. Runs with the same `output` share them, and no others."""
        if run := self.run_of.get(source.path):
            name = digest(run.name, self.segmenter.recipe, output.resolve())[:12]
            self.spills[source.path] = scratch / f".ou3d-{name}"

    def kept(self, source: SceneSource) -> list[Path]:
        """The features file that a cloud gets, if it is kept and not tiled."""
        whole = source.path not in self.run_of
        return [self.features / source.recipe("features").default_name] if self.features and whole else []

    def check(self, source: SceneSource) -> None:
        """Refuse before any work what could not be written during it."""
        if source.path in self.run_of:
            check_folder(self.features or self.spills[source.path])
        for path in self.kept(source):
            self.segmenter.can_reuse(source, path)

    def labels(self, source: SceneSource) -> PointLabels:
        if not (run := self.run_of.get(source.path)):
            return self.segmenter(source, self.features)
        folder = self.features / f"tiles-{run.name}" if self.features else self.spills[source.path]
        return run.labels(source.path, self.segmenter, folder, keep=bool(self.features))


def is_cut(manifest: Path, recipe: Recipe) -> bool:
    """Whether a manifest was made by `recipe`, and its tiles are all there as they were written."""
    if not is_made_by(manifest, recipe):
        return False
    written = Stage(manifest).read("manifest", Manifest).fingerprints
    tiles = ((tile_path(manifest.parent, number), known.decode()) for number, known in enumerate(written))
    return all(tile.is_file() and fingerprint(tile) == known for tile, known in tiles)


class TiledRun:
    """One site's tiles and their labels, in a folder that a killed run picks up again."""

    def __init__(self, site: Site, wanted: Collection[Path], preparing: Preparing, tiling: Tiling) -> None:
        self.site, self.wanted = site, [path for path in site.files if path in wanted]
        self.recipe = manifest_recipe([site], preparing, tiling)
        self.cut_in: Path | None = None  # so that the tiles are checked once, not for each cloud
        # Tasks that share a site want different files, so each has a folder of its own.
        self.name = digest(self.recipe.fingerprint, [site.files.index(path) for path in self.wanted])[:12]

    def labels(self, cloud: Path, segmenter: Segmenter, folder: Path, keep: bool) -> PointLabels:
        folder.mkdir(parents=True, exist_ok=True)
        if folder != self.cut_in and not is_cut(folder / MANIFEST, self.recipe):
            cut([self.site], self.recipe, folder, self.wanted)
        self.cut_in = folder
        manifest, file = Stage(folder / MANIFEST).read("manifest", Manifest), self.site.files.index(cloud)
        tiles, done = manifest.holds[manifest.holds[:, 1] == file, 0], []
        for number in track(tiles, "tiles", len(tiles)):
            source = SceneSource(tile_path(folder, number))
            recipe = Recipe("labels", source.cloud, (), {"question": segmenter.recipe})
            done.append(folder / recipe.default_name)
            if not is_made_by(done[-1], recipe):
                labels = segmenter(source, folder if keep else None)
                with create_stage(done[-1], recipe) as writer:
                    write_tile_labels(writer, source.path, labels, segmenter.labeller.scheme, segmenter.recipe)
        return gather(done, file, int(manifest.counts[file]), folder)
