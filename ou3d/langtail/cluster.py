"""Clustering a whole data set, of which only a few scenes are in memory at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import SHORT
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.files.layouts import PARTS, Features, Scene
from ou3d.files.layouts.langtail import Bank, EntityMasks, Prototypes
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Stage, StageWriter
from ou3d.langtail.prototypes import discover, pseudo_labels, require_enough
from ou3d.langtail.superpoints import describe, sample_superpoints
from ou3d.scenes import common_space
from ou3d.settings.langtail import Clustering

SCENES_KEPT = 64  # their superpoints' features; those of a larger data set are computed twice


def masks_name(cloud: CloudLink) -> str:
    return f"masks_{cloud.fingerprint[:SHORT]}"


class BankFile:
    def __init__(self, path: Path, scenes: Sequence[Stage]) -> None:
        self.stage, self.scenes = Stage(path, "bank"), scenes
        self.bank = self.stage.read("bank", Bank)
        if not any(masks_name(scene.cloud) in self.stage.names for scene in scenes):
            raise UserError(f"{path} was made from none of these clouds; make it from their views with `ou3d bank`")

    def entities(self, number: int, voxels: int) -> np.ndarray:
        """The entity of each voxel of a scene, or -1. A bank need not cover every cloud."""
        cloud = self.scenes[number].cloud
        if masks_name(cloud) not in self.stage.names:
            return np.full(voxels, -1, np.int16)
        entity = self.stage.read(masks_name(cloud), EntityMasks).entity
        if len(entity) != voxels:
            raise UserError(f"{cloud.path} was prepared in another way for {self.stage.path}; give the same views here")
        return entity


def cluster(
    scenes: Sequence[Stage], features_of: Callable[[int, Scene], Features], space: Space, clustering: Clustering
) -> tuple[Prototypes, list[np.ndarray]]:
    """Prototypes, and for each scene the pseudo-labels [superpoints, heads] that they give."""

    @lru_cache(SCENES_KEPT)
    def superpoints(number: int) -> np.ndarray:
        scene = scenes[number].read("scene", Scene)
        return describe(scene, features_of(number, scene))

    numbers = range(len(scenes))
    sample = sample_superpoints(map(superpoints, track(numbers, "clustering", len(scenes))), clustering.seed)
    prototypes = discover(sample, space, clustering)
    return prototypes, [pseudo_labels(superpoints(number), prototypes) for number in numbers]


def cluster_features(stages: Sequence[Stage], clustering: Clustering, bank: BankFile | None) -> Prototypes:
    space = common_space(stages)
    require_enough(sum(stage.summary["superpoints"][PARTS] for stage in stages), clustering)
    prototypes, labels = cluster(stages, lambda n, _: stages[n].read("features", Features), space, clustering)
    return named(prototypes, labels, bank) if bank else prototypes


def named(prototypes: Prototypes, labels: Sequence[np.ndarray], bank: BankFile) -> Prototypes:
    """With a count of how each prototype's members fall among the entities' masks."""
    count = len(bank.bank.phrases)
    votes = np.zeros((len(prototypes.head), count), np.int64)
    firsts = np.unique(prototypes.head, return_index=True)[1]
    for number, stage in enumerate(bank.scenes):
        part = stage.read("scene", Scene).superpoints[PARTS]
        entity = bank.entities(number, len(part))
        part, entity = part[entity >= 0], entity[entity >= 0]
        for prototype in (labels[number] + firsts).T:
            votes += np.bincount(prototype[part] * count + entity, minlength=votes.size).reshape(votes.shape)
    return replace(prototypes, phrases=bank.bank.phrases, votes=votes)


def write_prototypes(writer: StageWriter, prototypes: Prototypes) -> None:
    writer.write("prototypes", prototypes)
    writer.summary |= {
        "model": prototypes.space.model,
        "prototypes": len(prototypes.head),
        "clustered_superpoints": int(prototypes.superpoints[prototypes.head == 0].sum()),
    }
