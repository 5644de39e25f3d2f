"""Words, an optional student and a cache of questions: what `query` and `segment` put to each scene."""

import numpy as np

from ou3d.core.hub import Space
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question, Taught
from ou3d.evidence.weights import weights_for
from ou3d.files.layouts import Features, PointLabels, Scene
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.language.ask import asked_scheme
from ou3d.language.scheme import Scheme
from ou3d.objects.judge import Judge
from ou3d.scenes import SceneSource, read_features
from ou3d.settings import Computing, Querying, Wording
from ou3d.settings.training import Blending


class Labeller:
    def __init__(
        self,
        wording: Wording | Scheme,
        querying: Querying = Querying(),
        blending: Blending = Blending(),
        computing: Computing = Computing(),
        model: str | None = None,
        scene_kind: str = "aerial",
        phrases: Phrases | None = None,
    ) -> None:
        """`model` is where a moved encoder is now, and `scene_kind` says which things --ask may choose from."""
        self.scheme = wording if isinstance(wording, Scheme) else asked_scheme(wording, scene_kind, computing.device)
        self.querying, self.computing, self.model, self.phrases = querying, computing, model, phrases
        self.questions: dict[tuple[Space, str], Question] = {}
        self.hybrid = None
        if blending.network:
            from ou3d.openurban3d.hybrid import Hybrid

            self.hybrid = Hybrid(blending, computing)
        self.recipe = digest(self.scheme, querying, self.hybrid and (self.hybrid.link, blending.alpha, blending.rule))

    def question(self, space: Space, scene_kind: str) -> Question:
        if (space, scene_kind) not in self.questions:
            phrases = self.phrases or Phrases(space, self.computing.device, self.model)
            self.questions[space, scene_kind] = Judge(self.scheme, phrases, scene_kind, self.querying)
        return self.questions[space, scene_kind]

    def without_looking(self, scene: Scene, space: Space) -> Features | None:
        """What will do for the scene's features, if renders of it could not change the answer."""
        question = self.question(space, scene.survey.kind)
        if scene.shows_only_shape and question.priors and not self.hybrid:
            return Features.blank(scene, space)
        question.read_words()
        return None

    def needs_only_overview(self, scene: Scene, space: Space) -> bool:
        has_one = any(sheet.overview for sheet in scene.survey.profile.sheets)
        return has_one and self.question(space, scene.survey.kind).is_told_by_shape and not self.hybrid

    def check(self, source: SceneSource) -> None:
        Stage(source.path, "features")

    def __call__(self, source: SceneSource) -> PointLabels:
        return self.label(*read_features(source.path))

    def label(self, scene: Scene, features: Features, taught: Taught | None = None) -> PointLabels:
        question, features = self._ready(scene, features)
        return question(scene, features, taught=taught).per_point(scene)

    def log_odds(self, scene: Scene, features: Features) -> np.ndarray:
        """What the words alone make of each grain."""
        question, features = self._ready(scene, features)
        return question.log_odds(question.clues(scene, features), weights_for(scene, features))

    def _ready(self, scene: Scene, features: Features) -> tuple[Question, Features]:
        question = self.question(features.space, scene.survey.kind)
        if self.hybrid:
            features = self.hybrid(scene, features, np.stack([sense.vector for sense in question.senses]))
        return question, features
