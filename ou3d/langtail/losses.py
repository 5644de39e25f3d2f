"""LangTail's losses (eqs. 5-7 and 10), for the adapter and for a 3D network alike."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

LOGIT_SCALE = 10.0  # of the heads' cosines
PAPER_LOGIT_SCALE = 5.0  # LogoSP's; the paper gives none
TEMPERATURE = 0.2  # eq. 5's τ


def heads_loss(cosines: Tensor, sizes: list[int], labels: Tensor, paper: bool = False) -> Tensor:
    """Eqs. 6 and 7, summed over heads of `sizes` prototypes. `labels` is [points, heads].

    Unlike the paper's, they are balanced as eq. 5 is. Otherwise a rare class is hardly learnt, and it falls apart.
    """
    scale, loss = (PAPER_LOGIT_SCALE, F.cross_entropy) if paper else (LOGIT_SCALE, _balanced_cross_entropy)
    return torch.stack([loss(*pair) for pair in zip((scale * cosines).split(sizes, 1), labels.T, strict=True)]).sum()


def sample_entities(points: np.ndarray, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Among those that have a mask, rare and common alike; and each entity's place in the sample, or -1."""
    sampled = random.permutation(np.flatnonzero(points))[:count]
    place = np.full(len(points) + 1, -1)  # the last is for no entity
    place[sampled] = np.arange(len(sampled))
    return sampled, place


def entity_loss(cosines: Tensor, entity: Tensor) -> Tensor:
    """Eq. 5: InfoNCE against the sampled entities. -1 is left out."""
    return _balanced_cross_entropy(cosines[entity >= 0] / TEMPERATURE, entity[entity >= 0])


def _balanced_cross_entropy(logits: Tensor, label: Tensor) -> Tensor:
    """Each point is weighted by 1/√(points of its class in the batch)."""
    weight = torch.bincount(label)[label].float().rsqrt()
    return (weight * F.cross_entropy(logits, label, reduction="none")).sum() / weight.sum().clamp_min(1)
