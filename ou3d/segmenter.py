"""Clouds in, labels out: the whole chain, for one scene at a time, with the models loaded once."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ou3d.core.background import in_background
from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.files.layouts import PointLabels
from ou3d.files.provenance import digest
from ou3d.files.stage import create_stage, is_made_by
from ou3d.openurban3d.labeller import Labeller
from ou3d.scenes import SceneSource, scene_kind, write_features
from ou3d.settings import Computing, Fusing, Masking, Planning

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
        space, kind = Space.of(self.settings[1].model), scene_kind([source.path], source.preparing)
        loading = in_background(lambda: (self.labeller.question(space, kind), self._extract))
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
