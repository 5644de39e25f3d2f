"""Clouds in, labels out: the whole chain, for one scene at a time, with the models loaded once."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ou3d.core.errors import DamagedFile, UserError
from ou3d.core.hub import Space
from ou3d.files.atomic import check_folder
from ou3d.files.layouts import Features, PointLabels, Scene
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.openurban3d.extractor import FeatureExtractor
from ou3d.openurban3d.labeller import Labeller
from ou3d.pipeline.albums import Albums, clouds_of
from ou3d.pipeline.teacher import Extract, Teacher
from ou3d.scenes import SceneSource, read_features, write_features
from ou3d.settings import Masking

if TYPE_CHECKING:
    from ou3d.photos.seeing import Album


def weights_of(masking: Masking) -> dict[str, str | None]:
    """For a recipe, since a model's name may come to stand for other weights."""
    sam = {"sam_weights": Space.of(masking.sam_model).weights} if masking.regions == "sam" else {}
    return {"weights": Space.expected(masking.model).weights} | sam


class Segmenter:
    def __init__(
        self,
        extractor: FeatureExtractor,
        labeller: Labeller,
        features: Path | None = None,
        overwrite: bool = False,
        teacher: Teacher | None = None,
        albums: Albums | None = None,
    ) -> None:
        """Features are kept in the folder `features`, and taken from there. `overwrite` allows replacing them."""
        self.extractor, self.labeller, self.features, self.overwrite = extractor, labeller, features, overwrite
        self.settings = (extractor.planning, extractor.masking, extractor.fusing)
        self.weights, self.teacher, self.albums = weights_of(extractor.masking), teacher, albums
        self.question = digest(*self.settings, self.weights, (teacher or labeller).recipe)

    def __call__(self, source: SceneSource) -> PointLabels:
        if self.teacher:
            return self.teacher.label(source, self.extract)
        return self.labeller.label(*self.extract(source))

    def scenes(self, source: SceneSource) -> list[tuple[SceneSource, Extract]]:
        """What a teacher may learn from."""
        return [(source, self.extract)]

    def extract(self, source: SceneSource) -> tuple[Scene, Features]:
        for kept in self.kept(source):
            try:
                if self._can_reuse(source, kept):
                    return read_features(kept)
            except DamagedFile as error:
                if not self.overwrite:
                    raise UserError(f"{error} with --overwrite") from error
        scene = source.load()
        features = self.features_of(scene, self.albums.of(source) if self.albums else None)
        for kept in self.kept(source):
            kept.parent.mkdir(parents=True, exist_ok=True)
            with create_stage(kept, self._features_recipe(source)) as writer:
                write_features(writer, scene, features)
        return scene, features

    def features_of(self, scene: Scene, album: Album | None) -> Features:
        """No more than the question needs, unless they are to be kept."""
        space = Space.expected(self.extractor.masking.model)
        blank = self.labeller.without_looking(scene, space)  # bad words fail now
        if album or self.features:
            return self.extractor(scene, album)
        return blank or self.extractor(
            scene, None, not self.teacher and self.labeller.needs_only_overview(scene, space)
        )

    def recipe(self, source: SceneSource) -> str:
        """Changes with whatever decides a cloud's labels."""
        return digest(source.recipe("scene").fingerprint, source.cloud, self.question, self.photos(source))

    def photos(self, source: SceneSource) -> dict[str, object]:
        return self.albums.options(clouds_of(source)) if self.albums else {}

    def kept(self, source: SceneSource) -> list[Path]:
        """The features file that a cloud gets, if any."""
        return [self.features / source.recipe("features").default_name] if self.features else []

    def check(self, source: SceneSource) -> None:
        """Refuse before any work what could not be written during it."""
        for kept in self.kept(source):
            self._can_reuse(source, kept)

    def _can_reuse(self, source: SceneSource, kept: Path) -> bool:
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
        return replace(recipe, options=recipe.options | self.weights | self.photos(source))
