"""Better targets for a student: 2D features moved towards the concepts that geometry and language find there.

An image encoder calls a road a road and never ground, and it sees little in a cloud without colour. A query with priors
mends both. Putting that query once, with the built-in concepts, lets a student learn its answer. No labels take part.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.files.layouts import Features, Scene
from ou3d.geometry.groups import group_cells
from ou3d.language.knowledge import Concept, Knowledge
from ou3d.language.scheme import Class, Scheme
from ou3d.settings import Querying

RIDGE = 0.2  # the larger, the more a pull also favours phrases that are merely similar
KIND_SHARE = 0.5  # a building is only sometimes a church


class Refiner:
    def __init__(self, phrases: Phrases, scene_kind: str) -> None:
        knowledge = Knowledge(phrases, scene_kind)
        concrete = [concept for concept in knowledge.concepts if concept.competes]
        scheme = Scheme(tuple(Class(concept.name, concept.words[:1]) for concept in concrete))
        self.question = Question(scheme, phrases, scene_kind, Querying())
        self.pulls = _pulls(concrete, knowledge)

    def __call__(self, scene: Scene, features: Features) -> Features:
        answer = self.question(scene, features)
        concept = answer.label[answer.place_of_voxel].astype(np.int32) - 1
        unit_of_voxel = group_cells(np.stack([features.unit_of_voxel, concept], 1))
        voxel = np.unique(unit_of_voxel, return_index=True)[1]
        choice = sparse.eye_array(len(self.pulls), dtype=np.float32, format="csr")[concept[voxel]]
        weights = sparse.hstack([features.weights[features.unit_of_voxel[voxel]], choice], "csr")
        table = np.vstack([features.table, self.pulls.astype(np.float16)])
        return replace(features, unit_of_voxel=unit_of_voxel, weights=weights, table=table, overview=None)


def _pulls(concepts: list[Concept], knowledge: Knowledge) -> np.ndarray:
    """For each concept, a direction that favours its words and those of its broader concepts, and no others.

    Text vectors themselves would not do: that of "grass" is as close to "vegetation" as to "ground".
    """
    wanted = np.zeros((len(concepts), len(knowledge.entries)))
    for row, concept in zip(wanted, concepts, strict=True):
        shares = dict.fromkeys(concept.kinds, KIND_SHARE)
        shares |= {word: 1.0 for each in knowledge.lineage(concept) for word in each.words}
        row[:] = [shares.get(word, 0) for _, word in knowledge.entries]
    words = knowledge.phrases([word for _, word in knowledge.entries]) - knowledge.centre
    return normalised(wanted @ np.linalg.solve(words @ words.T + RIDGE * np.eye(len(words)), words))
