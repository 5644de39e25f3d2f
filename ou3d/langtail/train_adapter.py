"""Learning by clustering (§3.3) on a sample of superpoints, which takes seconds. No true label is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import linalg, sparse

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.core.vectors import normalised
from ou3d.files.layouts import GRAINS, PARTS, Features, Scene, Survey
from ou3d.files.layouts.langtail import Adapter, Bank, Prototypes
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.geometry.groups import group_mean, group_sums
from ou3d.langtail.adapter import adapt, forward
from ou3d.langtail.bank import align
from ou3d.langtail.cluster import BankFile, cluster, named
from ou3d.langtail.losses import entity_loss, heads_loss, sample_entities
from ou3d.langtail.prototypes import discover, pseudo_labels, require_enough
from ou3d.langtail.superpoints import CUES, describe, grain_shapes, sample_superpoints
from ou3d.scenes import common_space
from ou3d.settings.langtail import Clustering, Learning
from ou3d.training.loop import DECAY_POWER

COMPONENTS, HIDDEN = 96, 256  # principal ones that are kept of the 2D features; the adapter's hidden width
SHAPE_WEIGHT = 0.6  # the spread of the shapes' chances, beside that of the 2D features
STEPS, BATCH = 100, 1024  # in an epoch; superpoints in a step
CLUSTERED = 6000  # superpoints, in every clustering but the last


class Sample(NamedTuple):
    inputs: np.ndarray  # [parts, width of the 2D features + shapes]
    cues: np.ndarray  # [parts, CUES]
    entity: np.ndarray  # [parts]; -1 for none


def learn_adapter(
    stages: Sequence[Stage], bank: BankFile | None, clustering: Clustering, learning: Learning
) -> tuple[Adapter, Prototypes]:
    """From features files, to an adapter and the clusters of what it gives."""
    source = common_space(stages)
    require_enough(sum(stage.summary["superpoints"][PARTS] for stage in stages), clustering)
    surveys = [stage.read("scene/survey", Survey) for stage in stages]
    every_shape = dict.fromkeys(name for survey in surveys for name in survey.profile.shapes)
    # The cues are made for towns. In streets and rooms they only blur what the shapes tell apart.
    cued = all(survey.kind == "aerial" for survey in surveys)
    shapes = tuple(every_shape) if clustering.with_priors and not cued else ()
    clustering = replace(clustering, priors=clustering.priors and cued)

    sample = _sample(stages, bank, shapes, learning.seed)
    adapter = _untrained(sample.inputs, source, shapes, learning.seed)
    adapter = _train(adapter, sample, bank.bank if bank else None, clustering, learning.settled())
    weights = [each.sum(1).tolist() for each in (adapter.projection, adapter.narrow)]
    adapter = replace(adapter, space=replace(source, identity=digest(source.identity, weights)))

    def adapted(number: int, scene: Scene) -> Features:
        return adapt(scene, stages[number].read("features", Features), adapter)

    prototypes, labels = cluster(stages, adapted, adapter.space, clustering)
    return adapter, named(prototypes, labels, bank) if bank else prototypes


def _sample(stages: Sequence[Stage], bank: BankFile | None, shapes: tuple[str, ...], seed: int) -> Sample:
    def rows(number: int) -> np.ndarray:
        scene = stages[number].read("scene", Scene)
        described, part = describe(scene, stages[number].read("features", Features)), scene.superpoints[PARTS]
        chances = [group_mean(part, column[scene.superpoints[GRAINS]]) for column in grain_shapes(scene, shapes).T]
        entity = bank.entities(number, len(part)) + 1 if bank else np.zeros_like(part)
        commonest = sparse.csr_array((np.ones(len(part)), (part, entity))).toarray().argmax(axis=1) - 1
        return np.column_stack([described[:, :-CUES], *chances, described[:, -CUES:], commonest]).astype(np.float32)

    kept = sample_superpoints(map(rows, track(range(len(stages)), "clouds", len(stages))), seed)
    return Sample(kept[:, : -CUES - 1], kept[:, -CUES - 1 : -1], kept[:, -1].astype(np.int64))


def _untrained(inputs: np.ndarray, source: Space, shapes: tuple[str, ...], seed: int) -> Adapter:
    """It gives the 2D features' principal components beside the shapes, so it needs no warm-up."""
    mean = inputs.mean(0)
    seen, chances = np.hsplit(inputs - mean, [len(mean) - len(shapes)])
    axes = np.linalg.eigh(seen.T @ seen)[1][:, ::-1][:, :COMPONENTS]

    def spread(values: np.ndarray) -> float:
        return max(float(np.sqrt(values.var(0).sum())), 1e-3)

    blocks = axes / spread(seen @ axes), np.eye(len(shapes)) * SHAPE_WEIGHT / spread(chances)
    projection = linalg.block_diag(*blocks).astype(np.float32)
    width = projection.shape[1]
    first = np.random.default_rng(seed).uniform(-1, 1, (width + 1, HIDDEN)) / np.sqrt(width)
    widen, bias, narrow = first[1:].astype("f4"), first[0].astype("f4"), np.zeros((HIDDEN, width), np.float32)
    return Adapter(source, source, shapes or None, mean, projection, widen, bias, narrow)


def _train(adapter: Adapter, sample: Sample, bank: Bank | None, clustering: Clustering, learning: Any) -> Adapter:
    """Eq. 10. The parameters share the adapter's arrays, which so learn in place."""
    layers = [torch.from_numpy(each).requires_grad_() for each in (adapter.widen, adapter.bias, adapter.narrow)]
    widen, bias, narrow = layers
    optimiser, random = torch.optim.AdamW(layers, learning.rate), np.random.default_rng(learning.seed)
    warm, total = torch.from_numpy((sample.inputs - adapter.mean) @ adapter.projection), learning.epochs * STEPS
    if bank and learning.entity_weight:
        masked = np.bincount(sample.entity + 1, minlength=len(bank.phrases) + 1)[1:]
        entities = torch.from_numpy(entity_vectors(normalised(warm.numpy()), sample.entity, bank))

    for step in track(range(total), "steps", total):
        if step % (learning.recluster * STEPS) == 0:
            described = np.hstack([forward(sample.inputs, adapter), sample.cues])
            prototypes = discover(described, adapter.space, clustering, CLUSTERED)
            heads, sizes = torch.from_numpy(prototypes.vectors), np.bincount(prototypes.head).tolist()
            labels = torch.from_numpy(pseudo_labels(described, prototypes)).long()
        chosen = random.integers(len(warm), size=BATCH)
        features = torch.nn.functional.normalize(warm[chosen] + (warm[chosen] @ widen + bias).relu() @ narrow)
        loss = heads_loss(features @ heads.T, sizes, labels[chosen]) / len(clustering.counts)
        if bank and learning.entity_weight:
            sampled, place = sample_entities(masked, learning.entity_batch, random)
            own = torch.from_numpy(place[sample.entity[chosen]])
            loss = loss + learning.entity_weight * entity_loss(features @ entities[sampled].T, own)
        if not loss.isfinite():
            raise UserError(f"the loss is not finite at step {step + 1}; check the features, or lower --rate")
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = learning.rate * (1 - step / total) ** DECAY_POWER
        optimiser.step()
    return adapter


def entity_vectors(features: np.ndarray, entity: np.ndarray, bank: Bank) -> np.ndarray:
    """Eq. 3; then eq. 4, with the angles between the bank's own vectors, if it has any."""
    vectors = normalised(group_sums(entity + 1, features, len(bank.phrases) + 1)[1:])
    if bank.vectors.size and (found := vectors.any(axis=1)).any():
        vectors[found] = align(vectors[found], bank.vectors[found])
    return vectors
