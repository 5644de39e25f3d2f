"""Learning by clustering, guided by the entity bank (§3.3). No true label is read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ou3d.core.errors import UserError
from ou3d.features.embed import embed
from ou3d.files.layouts import PARTS, Scene
from ou3d.files.layouts.langtail import Prototypes
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.langtail.cluster import BankFile, cluster, named
from ou3d.langtail.prototypes import require_enough
from ou3d.settings.langtail import Clustering, Learning
from ou3d.training import team
from ou3d.training.checkpoints import Checkpoints
from ou3d.training.crops import SCENES_KEPT, Crop, Crops
from ou3d.training.loop import Objective, Schedule, train
from ou3d.training.student import Student

LOGIT_SCALE = 10.0  # of the heads' cosines
TEMPERATURE = 0.2  # eq. 5's τ
BATCH = 4  # crops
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
    crops = Crops(lambda n: scenes[n].read("scene", Scene), [each.summary["voxels"] for each in scenes], learning.crop)
    objective = LangTailLoss(scenes, crops, student, bank, clustering, learning)
    optimiser = torch.optim.AdamW(student.network.parameters(), learning.rate, fused=True)
    train(student, objective, optimiser, crops, Schedule(learning.epochs, batch(learning), learning.seed), checkpoints)

    prototypes, labels = objective.cluster()
    # The features are no longer the teacher's, and must not be mistaken for them.
    space = replace(student.space, identity=digest(prototypes.vectors.sum(1).tolist()))
    return replace(student, space=space), replace(named(prototypes, labels, bank) if bank else prototypes, space=space)


def batch(learning: Learning) -> int:
    return learning.batch or team.even_batch(BATCH)


class LangTailLoss(Objective):
    """Eq. 10. The heads are the prototypes, which change only when the scenes are clustered again."""

    def __init__(
        self,
        scenes: Sequence[Stage],
        crops: Crops,
        student: Student,
        bank: BankFile | None,
        clustering: Clustering,
        learning: Learning,
    ) -> None:
        super().__init__()
        self.scenes, self.crops, self.student = scenes, crops, student
        self.clustering, self.learning = clustering, learning
        self.bank = bank.bank if bank and learning.entity_weight else None
        self.entities = lru_cache(SCENES_KEPT)(bank.entities) if bank else None

    def cluster(self) -> tuple[Prototypes, list[np.ndarray]]:
        """Done once for the team: on a GPU, rounding could give each process other clusters."""
        student = self.student
        return team.from_first(
            lambda: cluster(self.scenes, lambda _, scene: embed(scene, student), student.space, self.clustering)
        )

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
        loss = heads_loss(cosines, self.memory["head_sizes"].tolist(), tensor(np.concatenate(labels)).long())
        loss = loss / len(self.clustering.counts)
        if self.bank:
            sampled = sample_entities(self.bank.points, self.learning.entity_batch, random)
            place = np.full(len(self.bank.points) + 1, -1)  # the last is for no entity
            place[sampled] = np.arange(len(sampled))
            cosines = table @ (head @ tensor(self.bank.vectors[sampled]).T)
            loss = loss + self.learning.entity_weight * entity_loss(cosines, tensor(place[np.concatenate(entities)]))
        return loss


def heads_loss(cosines: Tensor, sizes: list[int], labels: Tensor) -> Tensor:
    """Eqs. 6 and 7, summed over heads of `sizes` prototypes. `labels` is [points, heads].

    They are balanced as eq. 5 is. Otherwise a rare class is hardly learnt, and its features fall apart.
    """
    logits = (LOGIT_SCALE * cosines).split(sizes, dim=1)
    return torch.stack([_balanced_cross_entropy(*pair) for pair in zip(logits, labels.T, strict=True)]).sum()


def sample_entities(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Among those that have a mask, rare and common alike."""
    return random.permutation(np.flatnonzero(points))[:count]


def entity_loss(cosines: Tensor, entity: Tensor) -> Tensor:
    """Eq. 5: InfoNCE against the sampled entities. -1 is left out."""
    return _balanced_cross_entropy(cosines[entity >= 0] / TEMPERATURE, entity[entity >= 0])


def _balanced_cross_entropy(logits: Tensor, label: Tensor) -> Tensor:
    """Each point is weighted by 1/√(points of its class in the batch)."""
    weight = torch.bincount(label)[label].float().rsqrt()
    return (weight * F.cross_entropy(logits, label, reduction="none")).sum() / weight.sum().clamp_min(1)
