"""Words, an optional student and a cache of questions: what `query` and `segment` put to each scene."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.hub import Space
from ou3d.encoders.phrases import Phrases
from ou3d.files.layouts import Features, PointLabels, Scene
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.language.scheme import asked_scheme
from ou3d.openurban3d.query import Question
from ou3d.settings import Computing, Querying, Wording
from ou3d.settings.training import Blending

if TYPE_CHECKING:
    from ou3d.scenes import SceneSource


class Labeller:
    def __init__(
        self,
        wording: Wording,
        querying: Querying = Querying(),
        blending: Blending = Blending(),
        computing: Computing = Computing(),
        model: str | None = None,
        scene_kind: str = "aerial",
    ) -> None:
        """`model` is where a moved encoder is now. `scene_kind` says which things --ask may choose from."""
        self.scheme, self.hybrid = asked_scheme(wording, scene_kind, computing.device), None
        if blending.network:
            from ou3d.openurban3d.hybrid import Hybrid

            self.hybrid = Hybrid(blending, computing)
        self.recipe = digest(self.scheme, querying, self.hybrid and (self.hybrid.link, blending.alpha, blending.rule))

        @cache
        def question(space: Space, scene_kind: str) -> Question:
            return Question(self.scheme, Phrases(space, computing.device, model), scene_kind, querying)

        self.question = question

    def check(self, source: "SceneSource") -> None:
        Stage(source.path, "features")

    def __call__(self, source: "SceneSource") -> PointLabels:
        return self.label(source.load(), Stage(source.path).read("features", Features))

    def label(self, scene: Scene, features: Features) -> PointLabels:
        question = self.question(features.space, scene.survey.kind)
        if self.hybrid:
            features = self.hybrid(scene, features, np.stack([sense.vector for sense in question.senses]))
        return question(scene, features).per_point(scene)
