"""The sum of the evidence, and the label that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ou3d.core.vectors import softmax
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.marking import Marked
from ou3d.evidence.sources import SOURCES, Clues, shape_tells_apart
from ou3d.evidence.weights import Weights, weights_for
from ou3d.files.layouts import GRAINS, Features, PointLabels, Scene
from ou3d.language.knowledge import Knowledge
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense, literal_senses, prompts_of, senses
from ou3d.settings import Querying
from ou3d.settings.profiles import PROFILES

FIND_THRESHOLD = 0.5
CONTACT_ROUNDS = 5
BATCH = 64  # senses at a time, so that memory does not grow with their number

Taught = Callable[[np.ndarray], tuple[np.ndarray, Marked]]  # what examples make of the log-odds; see examples.py


@dataclass(frozen=True)
class Answer:
    """A label and a score for each place: a grain, or a unit of the features."""

    place_of_voxel: np.ndarray
    label: np.ndarray  # uint16; 0 for none
    score: np.ndarray  # float32, 0-1: the chance of the likeliest class asked for, chosen or not

    def per_point(self, scene: Scene) -> PointLabels:
        def spread(per_place: np.ndarray, place_of_voxel: np.ndarray) -> np.ndarray:
            return np.pad(per_place[place_of_voxel], (0, 1))[scene.voxel_of_point]  # unusable points get the 0

        height = spread(scene.traits["height"], scene.superpoints[GRAINS])
        return PointLabels(spread(self.label, self.place_of_voxel), spread(self.score, self.place_of_voxel), height)

    def keeping(self, marked: Marked) -> Answer:
        """With one more place for each label that the user gave to voxels, whatever their grains are."""
        given, which = np.unique(marked.label.astype(np.uint16), return_inverse=True)
        place_of_voxel = self.place_of_voxel.copy()
        place_of_voxel[marked.voxel] = len(self.label) + which
        return Answer(place_of_voxel, np.append(self.label, given), np.append(self.score, given > 0))


class Question:
    """Classes made ready to be put to any number of scenes."""

    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        self.scheme, self.space, self.priors = scheme, phrases.space, querying.with_priors
        self.threshold = FIND_THRESHOLD * (not scheme.exhaustive) if querying.min_score is None else querying.min_score
        self.prompts: list[Prompt] = []
        self.senses: list[Sense] = []
        self.knowledge = Knowledge(phrases, scene_kind)
        if self.priors or not scheme.exhaustive:
            self.prompts = prompts_of(scheme, self.knowledge)
            self.senses = senses(self.prompts, scheme, self.knowledge)
        if not self.priors:
            background = [sense for sense in self.senses if not sense.label]
            self.senses = literal_senses(scheme, self.knowledge) + background
        self.is_told_by_shape = self.priors and shape_tells_apart(scheme, self.prompts, PROFILES[scene_kind].shapes)

    def __call__(
        self, scene: Scene, features: Features, weights: Weights | None = None, taught: Taught | None = None
    ) -> Answer:
        self.space.require(features.space)
        if not self.priors:
            return self._by_cosine(features, weights or Weights())
        clues, weights = self.clues(scene, features), weights or weights_for(scene, features)
        logits = self.log_odds(clues, weights)
        logits, marked = taught(logits) if taught else (logits, None)
        answer = self._answer(scene.superpoints[GRAINS], logits)
        return answer.keeping(marked) if marked else self._reviewed(answer, clues, weights)

    def clues(self, scene: Scene, features: Features) -> Clues:
        """Where the overview is enough, it alone is used, so that `segment` need not draw the rest."""
        return Clues(scene, features.coarse(scene) if self.is_told_by_shape else features)

    def _reviewed(self, answer: Answer, clues: Clues, weights: Weights) -> Answer:
        return answer

    def read_words(self) -> None:
        """Have the encoder read now all that judging appearance will need."""
        self.knowledge.phrases([word for sense in self.senses for word in sense.words])
        if self.prompts:
            self.knowledge.vagueness(self.senses[0].vector)

    def log_odds(self, clues: Clues, weights: Weights) -> np.ndarray:
        """[grains, 1 + classes]: every source, summed and then smoothed."""
        logits = smoothed = self._best(lambda batch: sum(source(clues, batch, weights) for source in SOURCES))
        for _ in range(CONTACT_ROUNDS):  # mean-field inference in a Potts model over touching grains
            smoothed = logits + weights.contacts * (clues.scene.contacts @ softmax(smoothed))
        return smoothed / weights.temperature

    def _by_cosine(self, features: Features, weights: Weights) -> Answer:
        """OpenUrban3D's eq. 18: appearance alone, for each unit of the features."""

        def evidence(batch: Sequence[Sense]) -> np.ndarray:
            products = features.row_products(np.stack([sense.vector for sense in batch]))
            return weights.renders * (features.weights @ products).T

        return self._answer(features.unit_of_voxel, self._best(evidence) / weights.temperature)

    def _best(self, evidence: Callable) -> np.ndarray:
        """Log-odds [places, 1 + classes]: a class, and the background, scores as the best of its senses."""
        best: dict[int, np.ndarray] = {}
        for start in range(0, len(self.senses), BATCH):
            batch = self.senses[start : start + BATCH]
            for sense, logits in zip(batch, evidence(batch), strict=True):
                best[sense.label] = np.maximum(best.get(sense.label, -np.inf), logits)
        best.setdefault(0, np.full_like(best[1], -np.inf))
        return np.stack([best.pop(label) for label in sorted(best)]).T

    def _answer(self, place_of_voxel: np.ndarray, logits: np.ndarray) -> Answer:
        chance = softmax(logits)[:, 1:]
        score = chance.max(axis=1)
        label = (chance.argmax(axis=1) + 1) * (score >= self.threshold)
        return Answer(place_of_voxel, label.astype(np.uint16), np.minimum(score, 1))
