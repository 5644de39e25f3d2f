"""Labelling any cloud with discovered classes (§4.4)."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised, softmax
from ou3d.evidence.question import Answer
from ou3d.files.layouts import GRAINS, Features, PointLabels, Scene
from ou3d.files.layouts.langtail import Adapter, Prototypes
from ou3d.files.provenance import digest
from ou3d.files.stage import Stage
from ou3d.geometry.groups import group_sums
from ou3d.langtail.adapter import adapt
from ou3d.langtail.prototypes import closeness, merge
from ou3d.langtail.superpoints import CUES, grain_cues
from ou3d.language.scheme import LONGEST_PHRASE, Class, Scheme
from ou3d.scenes import SceneSource, common_space
from ou3d.settings import Computing, Masking, Querying

if TYPE_CHECKING:
    from ou3d.features.masks import Masker

Embedder = Callable[[SceneSource, Scene], Features]

SHARPNESS = 20.0  # log-odds per unit of cosine; it sets only the score
BLOCK = 16384  # places at a time


class Discovered:
    """The prototypes of both branches and all levels, each a class, or merged into `level` classes."""

    def __init__(self, path: Path, level: int | None, querying: Querying, computing: Computing) -> None:
        self.stage, self.querying, self.computing = Stage(path, "prototypes"), querying, computing
        self.prototypes = self.stage.read("prototypes", Prototypes)
        count = len(self.prototypes.vectors)
        if level is not None and level > count:
            raise UserError(f"{path} has only {count} prototypes; give a --level of at most that")
        self.class_of_prototype = merge(self.prototypes, level or count)
        names = class_names(self.prototypes, self.class_of_prototype)
        self.scheme = Scheme(tuple(Class(name, (name,)) for name in names))
        self.recipe = digest(self.stage.link, level, querying)

    def check(self, source: SceneSource) -> None:
        if not ({"network", "adapter"} & self.stage.names or _holds(source, self.prototypes.space)):
            raise UserError(
                f"{self.stage.path} was clustered from features of {self.prototypes.space.model} and has no network; "
                f"in place of {source.path}, give a features file made in the same way"
            )

    def __call__(self, source: SceneSource) -> PointLabels:
        scene = source.load()
        if _holds(source, self.prototypes.space):
            return self.label(scene, Stage(source.path).read("features", Features))
        return self.label(scene, self._embedder(source, scene))

    def label(self, scene: Scene, features: Features) -> PointLabels:
        """The nearest prototype of each grain; without priors, of each point's own feature."""
        if priors := self.querying.with_priors:
            place_of_voxel, cues = scene.superpoints[GRAINS], grain_cues(scene)
            weights = features.pooling(place_of_voxel) @ features.weights
        else:
            place_of_voxel, weights = features.unit_of_voxel, features.weights
            cues = np.zeros((weights.shape[0], CUES), np.float32)
        table, labels, scores = features.table.astype(np.float32), [], []
        for start in range(0, len(cues), BLOCK):
            vectors = weights[start : start + BLOCK] @ table
            vectors = normalised(vectors if features.head is None else vectors @ features.head)
            near = closeness(np.hstack([vectors, cues[start : start + BLOCK]]), self.prototypes, priors)
            labels.append(self.class_of_prototype[near.argmax(axis=1)])
            own = self.class_of_prototype == labels[-1][:, None]
            scores.append((softmax(SHARPNESS * near) * own).sum(axis=1).clip(max=1))
        score = np.concatenate(scores)
        label = (np.concatenate(labels) + 1) * (score >= (self.querying.min_score or 0))
        return Answer(place_of_voxel, label.astype(np.uint16), score).per_point(scene)

    @cached_property
    def _embedder(self) -> Embedder:
        return embedder(self.stage, self.computing)


def embedder(stage: Stage, computing: Computing) -> Embedder:
    """What a file's 3D network or adapter makes of a cloud. An adapter renders one that has no features or views."""
    if "adapter" not in stage.names:
        from ou3d.features.embed import embed
        from ou3d.training.student import Student

        student = Student.read(stage.path, pick_device(computing.device))
        return lambda _, scene: embed(scene, student)
    adapter = stage.read("adapter", Adapter)

    @cache
    def masker() -> Masker:
        from ou3d.features.masks import Masker

        return Masker(Masking(adapter.source.locate()), pick_device(computing.device))

    def adapted(source: SceneSource, scene: Scene) -> Features:
        if _holds(source, adapter.source):
            return adapt(scene, Stage(source.path).read("features", Features), adapter)
        from ou3d.langtail.viewing import viewed, views_of

        views = views_of(source.stage) if source.stage and "views" in source.stage.names else None
        return adapt(scene, viewed(scene, masker(), views), adapter)

    return adapted


def _holds(source: SceneSource, space: Space) -> bool:
    """Whether it has features of that space."""
    return bool(source.stage and "features" in source.stage.names and common_space([source.stage]).matches(space))


def class_names(prototypes: Prototypes, class_of_prototype: np.ndarray) -> list[str]:
    """Such as "cluster 3: road", after the entity whose masks cover most of the class."""
    names = [f"cluster {number + 1}" for number in range(class_of_prototype.max() + 1)]
    if prototypes.votes is None or prototypes.phrases is None:
        return names
    return [
        f"{name}: {prototypes.phrases[votes.argmax()]}"[:LONGEST_PHRASE] if votes.any() else name
        for name, votes in zip(names, group_sums(class_of_prototype, prototypes.votes, len(names)), strict=True)
    ]
