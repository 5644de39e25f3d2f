"""Labels from features and words: eq. 18, with what is known about geometry taking part."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ou3d.core.vectors import softmax
from ou3d.encoders.phrases import Phrases
from ou3d.files.layouts import GRAINS, Features, PointLabels, Scene
from ou3d.language.expectations import Misfit
from ou3d.language.knowledge import Knowledge
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Sense, literal_senses, senses
from ou3d.settings import Querying

SHARPNESS = 250.0  # log-odds per unit of cosine
PAINTED_SHARPNESS = 80.0  # painted views mostly repeat what geometry says
PEER_SHARE, PEER_ROUNDS = 0.8, 5
CONTACT_PULL, CONTACT_ROUNDS = 10.0, 5
SCORE_TEMPERATURE = 3.0  # the cues are not independent, so their sum is overconfident
FIND_THRESHOLD = 0.5
BATCH = 64  # senses at a time, so that memory does not grow with their number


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


class Question:
    """Classes made ready to be put to any number of scenes."""

    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        self.scheme, self.space = scheme, phrases.space
        self.priors = querying.with_priors
        self.threshold = FIND_THRESHOLD * (not scheme.exhaustive) if querying.min_score is None else querying.min_score
        self.senses = senses(scheme, Knowledge(phrases, scene_kind)) if self.priors or not scheme.exhaustive else []
        if not self.priors:
            background = [replace(sense, expectations={}) for sense in self.senses if not sense.label]
            self.senses = literal_senses(scheme, phrases) + background

    def __call__(self, scene: Scene, features: Features) -> Answer:
        self.space.require(features.space)
        judge = _WithGeometry(scene, features) if self.priors else _FeaturesAlone(features)
        logits = np.full((len(self.scheme.classes) + 1, judge.count), -np.inf, np.float32)
        for start in range(0, len(self.senses), BATCH):
            batch = self.senses[start : start + BATCH]
            for sense, evidence in zip(batch, judge.evidence(batch), strict=True):
                np.maximum(logits[sense.label], evidence, out=logits[sense.label])
        chance = softmax(judge.smooth(logits.T) / SCORE_TEMPERATURE)[:, 1:]
        score = chance.max(axis=1)
        label = (chance.argmax(axis=1) + 1) * (score >= self.threshold)
        return Answer(judge.place_of_voxel, label.astype(np.uint16), np.minimum(score, 1))


def similarities(features: Features, vectors: np.ndarray) -> np.ndarray:
    """Dot products [units, vectors]. Only the table's rows meet the vectors; units just mix their results."""
    narrow = vectors.T if features.head is None else features.head @ vectors.T
    blocks = range(0, len(features.table), 16384)
    return features.weights @ np.concatenate(
        [features.table[i : i + 16384].astype(np.float32, copy=False) @ narrow for i in blocks]
    )


def pooling(group_of_voxel: np.ndarray, features: Features) -> sparse.csr_array:
    """The matrix [groups, units] that averages features over groups of voxels."""
    share = (1 / np.bincount(group_of_voxel)).astype(np.float32)[group_of_voxel]
    shape = (group_of_voxel.max() + 1, features.weights.shape[0])
    return sparse.csr_array((share, (group_of_voxel, features.unit_of_voxel)), shape)


class _FeaturesAlone:
    def __init__(self, features: Features) -> None:
        self.features, self.place_of_voxel, self.count = features, features.unit_of_voxel, features.weights.shape[0]

    def evidence(self, batch: list[Sense]) -> np.ndarray:
        return SHARPNESS * similarities(self.features, np.stack([sense.vector for sense in batch])).T

    def smooth(self, logits: np.ndarray) -> np.ndarray:
        return logits


class _WithGeometry:
    def __init__(self, scene: Scene, features: Features) -> None:
        self.scene, self.features, self.misfit = scene, features, Misfit(scene.traits)
        self.place_of_voxel, part, _ = scene.superpoints
        self.count, self.to_parts = self.misfit.count, pooling(part, features)
        self.part_of_grain = np.empty(self.count, np.int32)
        self.part_of_grain[self.place_of_voxel] = part

    def evidence(self, batch: list[Sense]) -> np.ndarray:
        own = cosines = self.to_parts @ similarities(self.features, np.stack([sense.vector for sense in batch]))
        # A patch's feature is tinged by what is around it. Look-alikes elsewhere have other surroundings,
        # while a rare thing resembles only itself and is left as it was.
        for _ in range(PEER_ROUNDS):
            cosines = (1 - PEER_SHARE) * own + PEER_SHARE * (self.scene.peers @ cosines)
        cosines = cosines - np.array([sense.baseline for sense in batch], np.float32)
        evidence = ((PAINTED_SHARPNESS if self.scene.painted else SHARPNESS) * cosines.T)[:, self.part_of_grain]
        for row, sense in zip(evidence, batch, strict=True):
            row -= sense.trust * self.misfit(sense.expectations) + sense.handicap
        return evidence

    def smooth(self, logits: np.ndarray) -> np.ndarray:
        """Mean-field inference in a Potts model over touching grains."""
        smoothed = logits
        for _ in range(CONTACT_ROUNDS):
            smoothed = logits + CONTACT_PULL * (self.scene.contacts @ softmax(smoothed))
        return smoothed
