"""Clouds in, labels out: the whole chain, for one scene at a time, with the models loaded once."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ou3d.core.background import in_background
from ou3d.core.errors import DamagedFile, UserError
from ou3d.core.hub import Space
from ou3d.files.atomic import check_folder
from ou3d.files.layouts import PointLabels
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.openurban3d.labeller import Labeller
from ou3d.scenes import SceneSource, scene_kind, write_features
from ou3d.settings import Computing, Fusing, Masking, Planning

if TYPE_CHECKING:
    from ou3d.openurban3d.extractor import FeatureExtractor


def weights_of(masking: Masking) -> dict[str, str | None]:
    """For a recipe, since a model's name may come to stand for other weights."""
    sam = {"sam_weights": Space.of(masking.sam_model).weights} if masking.regions == "sam" else {}
    return {"weights": Space.of(masking.model).weights} | sam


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
        self.weights = weights_of(masking)
        self.recipe = digest(*self.settings, self.weights, labeller.recipe)

    def __call__(self, source: SceneSource, keep: Path | None = None) -> PointLabels:
        """Features are kept in the folder `keep`, and taken from there if they already are."""
        recipe = self._features_recipe(source)
        kept = keep and keep / recipe.default_name
        if kept and self.can_reuse(source, kept):
            try:
                return self.labeller(SceneSource(kept))
            except DamagedFile as error:
                if not self.overwrite:
                    raise UserError(f"{error} with --overwrite") from error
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

    def can_reuse(self, source: SceneSource, kept: Path) -> bool:
        """Whether `kept` holds the features of `source`. If not, and they may not go there, that is an error."""
        cause = "is damaged, or not a features file"
        with suppress(UserError):
            if Stage(kept, "features").link.fingerprint == self._features_recipe(source).fingerprint:
                return True
            cause = "was made from other inputs or options, or by another version of ou3d"
        if kept.exists() and kept.samefile(source.path):
            raise UserError(f"{kept} is an input; give another --features, or ask it questions with `ou3d query`")
        if kept.exists() and not self.overwrite:
            raise UserError(f"{kept} {cause}; give another --features, or --overwrite")
        check_folder(kept.parent)
        return False

    def _features_recipe(self, source: SceneSource) -> Recipe:
        recipe = source.recipe("features", *self.settings)
        return replace(recipe, options=recipe.options | self.weights)

    @cached_property
    def _extract(self) -> "FeatureExtractor":
        from ou3d.openurban3d.extractor import FeatureExtractor

        return FeatureExtractor(*self.settings, self.computing)
