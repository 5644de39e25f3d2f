"""Learning by clustering (§3.3) for a 3D network, guided by the entity bank. No true label is read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ou3d.core.errors import UserError
from ou3d.features.embed import embed
from ou3d.files.layouts import PARTS, Features, Scene
from ou3d.files.layouts.langtail import Prototypes
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.langtail.cluster import BankFile, cluster, named
from ou3d.langtail.losses import entity_loss, heads_loss, sample_entities
from ou3d.langtail.prototypes import require_enough
from ou3d.settings.langtail import Clustering, Learning
from ou3d.training import team
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.crops import Crop, Crops
from ou3d.training.loop import Objective, Schedule, train
from ou3d.training.student import Student

POINTS = 2048  # of a crop that enter the loss; their neighbours would say the same


def learn(
    scenes: Sequence[Stage],
    student: Student,
    bank: BankFile | None,
    clustering: Clustering,
    learning: Learning,
    checkpoints: Checkpoints | None = None,
) -> tuple[Student, Prototypes]:
    """Train the student in place, and cluster its final features."""
    require_enough(sum(scene.summary["superpoints"][PARTS] for scene in scenes), clustering)
    if bank and not bank.bank.space.matches(student.space):
        raise UserError(f"{bank.stage.path} was made for another network; make it again with this --network")
    settings = learning.settled()
    crops = Crops(lambda n: scenes[n].read("scene", Scene), [each.summary["voxels"] for each in scenes], settings.crop)
    objective = LangTailLoss(scenes, crops, student, bank, clustering, settings)
    optimiser = torch.optim.AdamW(student.network.parameters(), settings.rate, fused=True)
    train(student, objective, optimiser, crops, Schedule(settings.epochs, batch(learning), settings.seed), checkpoints)

    prototypes, labels = objective.cluster()
    # The features are no longer the teacher's, and must not be mistaken for them.
    space = replace(student.space, identity=digest(prototypes.vectors.sum(1).tolist()))
    return replace(student, space=space), replace(named(prototypes, labels, bank) if bank else prototypes, space=space)


def batch(learning: Learning) -> int:
    return learning.batch or team.even_batch(learning.settled().batch)


class LangTailLoss(Objective):
    """Eq. 10. The heads are the prototypes, which change only when the scenes are clustered again."""

    def __init__(
        self,
        scenes: Sequence[Stage],
        crops: Crops,
        student: Student,
        bank: BankFile | None,
        clustering: Clustering,
        learning: Any,
    ) -> None:
        super().__init__()
        self.scenes, self.crops, self.student = scenes, crops, student
        self.clustering, self.learning = clustering, learning
        self.bank = bank.bank if bank and learning.entity_weight else None
        self.entities = lru_cache(crops.kept)(bank.entities) if bank else None

    def cluster(self) -> tuple[Prototypes, list[np.ndarray]]:
        """Done once for the team: on a GPU, rounding could give each process other clusters."""

        def embedded(number: int, scene: Scene) -> Features:
            return embed(scene, self.student, self.crops.inputs(number, self.student.inputs))

        return team.from_first(lambda: cluster(self.scenes, embedded, self.student.space, self.clustering))

    def begin_epoch(self, epoch: int) -> None:
        if epoch % self.learning.recluster == 0:
            prototypes, labels = self.cluster()
            self.memory = {
                "prototypes": prototypes.vectors,
                "head_sizes": np.bincount(prototypes.head),
                "labels": np.concatenate(labels),
                "first_label": np.cumsum([0, *map(len, labels)]),
            }

    def forward(self, crops: list[Crop], narrow: list[Tensor], random: np.random.Generator) -> Tensor:
        tensor = self.student.tensor
        rows, labels, entities = [], [], []
        for crop, vectors in zip(crops, narrow, strict=True):
            chosen = random.permutation(len(crop.voxels))[:POINTS]
            part, voxels = self.crops.scene(crop.scene).superpoints[PARTS], crop.voxels[chosen]
            rows.append(vectors.index_select(0, tensor(chosen)))
            labels.append(self.memory["labels"][self.memory["first_label"][crop.scene] + part[voxels]])
            if self.entities:
                entities.append(self.entities(crop.scene, len(part))[voxels])
        table, head = self.student.factors(torch.cat(rows))

        cosines = table @ (head @ tensor(self.memory["prototypes"]).T)
        sizes, paper = self.memory["head_sizes"].tolist(), self.learning.preset == "paper"
        loss = heads_loss(cosines, sizes, tensor(np.concatenate(labels)).long(), paper) / len(self.clustering.counts)
        if self.bank:
            sampled, place = sample_entities(self.bank.points, self.learning.entity_batch, random)
            cosines = table @ (head @ tensor(self.bank.vectors[sampled]).T)
            loss = loss + self.learning.entity_weight * entity_loss(cosines, tensor(place[np.concatenate(entities)]))
        return loss
