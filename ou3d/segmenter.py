"""Clouds in, labels out: the whole chain, with the models loaded once and large surveys taken a tile at a time."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.files.layouts import PointLabels
from ou3d.files.layouts.tiles import Manifest
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by
from ou3d.openurban3d.labeller import Labeller
from ou3d.scenes import SceneSource, scene_kind, write_features
from ou3d.settings import Computing, Fusing, Masking, Planning, Preparing
from ou3d.settings.tiling import Tiling
from ou3d.tiling.cut import MANIFEST, cut, manifest_recipe, tile_path
from ou3d.tiling.merge import gather, write_tile_labels
from ou3d.tiling.sites import Site

if TYPE_CHECKING:
    from ou3d.openurban3d.extractor import FeatureExtractor


class Segmenter:
    def __init__(
        self,
        labeller: Labeller,
        planning: Planning = Planning(),
        masking: Masking = Masking(),
        fusing: Fusing = Fusing(),
        computing: Computing = Computing(),
        overwrite: bool = False,
    ) -> None:
        """`overwrite` allows kept features to be replaced."""
        self.labeller, self.computing, self.overwrite = labeller, computing, overwrite
        self.settings = (planning, masking, fusing)
        self.recipe = digest(*self.settings, labeller.recipe)

    def __call__(self, source: SceneSource, keep: Path | None = None) -> PointLabels:
        """Features are kept in the folder `keep`, and taken from there if they already are."""
        recipe = source.recipe("features", *self.settings)
        kept = keep and keep / recipe.default_name
        if kept and is_made_by(kept, recipe):
            return self.labeller(SceneSource(kept))
        if kept and kept.exists() and (not self.overwrite or kept.samefile(source.path)):
            raise UserError(f"{kept} was made from other inputs or options; give another --features, or --overwrite")
        space = Space.of(self.settings[1].model)
        with ThreadPoolExecutor(1) as background:  # geometry leaves a core free, on which the models can load
            loading = background.submit(
                lambda: (self.labeller.question(space, scene_kind([source.path], source.preparing)), self._extract)
            )
            scene = source.load()
            loading.result()
        features = self._extract(scene)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            with create_stage(kept, recipe) as writer:
                write_features(writer, scene, features)
        return self.labeller.label(scene, features)

    @cached_property
    def _extract(self) -> "FeatureExtractor":
        from ou3d.openurban3d.extractor import FeatureExtractor

        return FeatureExtractor(*self.settings, self.computing)


class TiledRun:
    """One site's tiles and their labels, in a folder that a killed run picks up again."""

    def __init__(self, site: Site, wanted: Collection[Path], preparing: Preparing, tiling: Tiling) -> None:
        self.site, self.wanted = site, [path for path in site.files if path in wanted]
        self.recipe = manifest_recipe([site], preparing, tiling)
        # Tasks that share a site want different files, so each has a folder of its own.
        self.name = digest(self.recipe.fingerprint, [site.files.index(path) for path in self.wanted])[:12]

    def labels(self, cloud: Path, segmenter: Segmenter, folder: Path, keep: bool) -> PointLabels:
        folder.mkdir(parents=True, exist_ok=True)
        if not is_made_by(folder / MANIFEST, self.recipe):
            cut([self.site], self.recipe, folder, self.wanted)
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
