"""The entity bank (§3.1): phrases, their masks in 3D, and a vector for each beside a network's features."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import torch

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import same_content
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.features.backproject import backproject
from ou3d.features.embed import embed
from ou3d.features.fuse import fuse
from ou3d.features.masks import Masker
from ou3d.files.layouts import PARTS, Features, Scene, View
from ou3d.files.layouts.langtail import Bank, EntityMasks
from ou3d.files.stage import Stage, StageWriter
from ou3d.geometry.groups import group_any
from ou3d.langtail.cluster import masks_name
from ou3d.langtail.entities import Lister, choose_pictures, spread, vocabulary
from ou3d.langtail.superpoints import mean_features
from ou3d.language.scheme import MOST_CLASSES, named_scheme, plain_name, typed_scheme
from ou3d.scenes import common_space
from ou3d.settings import DEFAULT_MODEL, Fusing, Masking, Querying
from ou3d.settings.langtail import Banking
from ou3d.training.student import Student
from ou3d.views.projection import Projector

log = logging.getLogger(__name__)

Locator = Callable[[Stage, Scene], np.ndarray]  # the phrase of each voxel, or -1


def write_bank(writer: StageWriter, stages: Sequence[Stage], student: Student, banking: Banking) -> None:
    """From views files, or from text-aligned features files that were made from them."""
    featured = [stage for stage in stages if stage.recipe.kind == "features"]
    text = Phrases(common_space(featured) if featured else Space.of(DEFAULT_MODEL), student.device.type)
    text(["object"])  # features that cannot be compared with text are refused before the slow work
    phrases = list_entities(stages, banking, student.device)
    embeddings = text(phrases)
    locate = _sam3(banking.sam3, phrases, student.device) if banking.sam3 else _regions(phrases, text, banking.priors)

    sums = np.zeros((len(phrases) + 1, student.network.head.out_features))  # the first row is for no entity
    points = np.zeros(len(phrases) + 1, np.int64)
    for stage in track(stages, "clouds", len(stages)):
        scene = stage.read("scene", Scene)
        entity = locate(stage, scene)
        writer.write(masks_name(stage.cloud), EntityMasks(entity.astype(np.int16)))
        present, local, voxels = np.unique(entity + 1, return_inverse=True, return_counts=True)
        sums[present] += voxels[:, None] * mean_features(local, embed(scene, student))  # eq. 3
        points += np.bincount(np.append(entity + 1, 0)[scene.voxel_of_point], minlength=len(points))

    vectors, points = normalised(sums[1:]), points[1:]
    if (found := points > 0).sum() < 2:
        raise UserError(
            f"{'only one entity was' if found.any() else 'no entities were'} found in the clouds; "
            "check the views with `ou3d preview`, or name what is there with --entities"
        )
    if banking.align:
        vectors[found] = align(vectors[found], normalised(embeddings[found] - embeddings[found].mean(0)))
    writer.write("bank", Bank(student.space, tuple(phrases), vectors.astype(np.float32), points))
    writer.summary["entities"] = {phrases[n]: int(points[n]) for n in np.argsort(-points, kind="stable")}


def align(features: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Eq. 4, solved exactly: of all E that minimise |E Eᵀ - T Tᵀ|, the nearest to `features` [entities, width].

    Any rotation of the best factor of T Tᵀ is a minimum, and orthogonal Procrustes picks the rotation.
    """
    left, singular, _ = np.linalg.svd(text, full_matrices=False)
    factor = (left * singular)[:, : features.shape[1]]
    left, _, right = np.linalg.svd(factor.T @ features, full_matrices=False)
    return normalised(factor @ left @ right)


def list_entities(stages: Sequence[Stage], banking: Banking, device: torch.device) -> list[str]:
    """The user's phrases, then the model's. One list serves all views, so the model need see only a few."""
    own = [plain_name(name) for name in typed_scheme(banking.entities).names] if banking.entities else []
    chosen = spread(stages, banking.pictures)
    pictures = [
        picture
        for number, stage in enumerate(chosen)
        for picture in choose_pictures(_views(stage), (banking.pictures + number) // len(chosen))
    ]
    answers = list(map(Lister(banking.vlm, device), track(pictures, "pictures", len(pictures)))) if pictures else []
    phrases = list(dict.fromkeys([*own, *vocabulary(answers)]))[:MOST_CLASSES]
    if len(phrases) < 2:
        raise UserError(
            f"{f'only {phrases[0]!r} was' if phrases else 'no entities were'} found in {len(answers)} pictures; "
            "give more --pictures, or name at least two things with --entities"
        )
    log.info(f"{len(phrases)} phrases from {len(answers)} pictures")
    return phrases


def _views(stage: Stage) -> Iterator[View]:
    """Features from `embed` descend from views too, but from those of the clouds that taught the network."""
    if not same_content(stage.holder("views").cloud.fingerprint, stage.cloud.fingerprint):
        raise UserError(f"{stage.path} was not made from views of its cloud; give those, from `render` or `photos`")
    return stage.each("views", View)


def _regions(phrases: list[str], text: Phrases, priors: bool) -> Locator:
    """Regions do not overlap, and each takes its likeliest phrase once its views have been pooled."""
    scheme, querying = named_scheme(phrases), Querying(priors=priors)
    question = cache(lambda scene_kind: Question(scheme, text, scene_kind, querying))
    masker = cache(lambda: Masker(Masking(text.space.locate()), torch.device(text.device)))

    def text_aligned(stage: Stage, scene: Scene) -> Features:
        if stage.recipe.kind == "features":
            return stage.read("features", Features)
        project = Projector(scene, torch.device(text.device))
        masked = ((view, masker()(scene, view)) for view in _views(stage))
        pairs = ((masks, backproject(scene, project, view, masks)) for view, masks in masked)
        return fuse(scene, text.space, pairs, Fusing())

    def locate(stage: Stage, scene: Scene) -> np.ndarray:
        features = text_aligned(stage, scene)
        answer = question(scene.survey.kind)(scene, features)
        part = scene.superpoints[PARTS]
        seen = group_any(part, features.seen)[part]  # the others' features are only borrowed
        return np.where(seen, answer.label[answer.place_of_voxel].astype(np.int32) - 1, -1)

    return locate


def _sam3(model: str, phrases: list[str], device: torch.device) -> Locator:
    from ou3d.langtail.sam3 import Sam3, lift

    segment = Sam3(model, phrases, device)

    return lambda stage, scene: lift(scene, ((it, *segment(it.rgb)) for it in _views(stage)), len(phrases), device)
