"""The entity bank (§3.1): phrases, their masks in 3D, and a vector for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.evidence.weights import weights_for
from ou3d.features.embed import embed
from ou3d.features.masks import Masker
from ou3d.files.layouts import PARTS, Features, Scene
from ou3d.files.layouts.langtail import Bank, EntityMasks
from ou3d.files.stage import Stage, StageWriter
from ou3d.geometry.groups import group_any
from ou3d.langtail.cluster import masks_name
from ou3d.langtail.superpoints import mean_features
from ou3d.langtail.viewing import viewed, views_of
from ou3d.langtail.vocabulary import list_entities
from ou3d.language.scheme import named_scheme
from ou3d.scenes import common_space
from ou3d.settings import DEFAULT_MODEL, Masking, Querying
from ou3d.settings.langtail import Banking
from ou3d.training.student import Student

# The chance granted to a phrase whose shape is not known. A user's phrase gets more, but a small model's is often not
# there at all, and then takes whatever is plain, as "paper" takes walls.
GUESSED = 0.03

Locator = Callable[[Stage, Scene], np.ndarray]  # the phrase of each voxel, or -1


def write_bank(
    writer: StageWriter, stages: Sequence[Stage], student: Student | None, banking: Banking, device: torch.device
) -> None:
    """From views files, or from text-aligned features files that were made from them."""
    featured = [stage for stage in stages if stage.recipe.kind == "features"]
    text = Phrases(common_space(featured) if featured else Space.of(DEFAULT_MODEL), device.type)
    text(["object"])  # features that cannot be compared with text are refused before the slow work
    phrases = list_entities(stages, banking, text, device)
    locate = _sam3(banking.sam3, phrases, device) if banking.sam3 else _regions(phrases, text, banking.with_priors)

    width = student.network.head.out_features if student else 0
    sums, points = np.zeros((len(phrases) + 1, width)), np.zeros(len(phrases) + 1, np.int64)  # first, no entity
    for stage in track(stages, "clouds", len(stages)):
        scene = stage.read("scene", Scene)
        entity = locate(stage, scene)
        writer.write(masks_name(stage.cloud), EntityMasks(entity.astype(np.int16)))
        points += np.bincount(np.append(entity + 1, 0)[scene.voxel_of_point], minlength=len(points))
        if student:
            present, local, voxels = np.unique(entity + 1, return_inverse=True, return_counts=True)
            sums[present] += voxels[:, None] * mean_features(local, embed(scene, student))  # eq. 3

    vectors, points = normalised(sums[1:]), points[1:]
    if (found := points > 0).sum() < 2:
        raise UserError(
            f"{'only one entity was' if found.any() else 'no entities were'} found in the clouds; "
            "check the views with `ou3d preview`, or name what is there with --entities"
        )
    if banking.aligned:
        centred = normalised(text(phrases) - text(phrases)[found].mean(0))
        if student:
            vectors[found] = align(vectors[found], centred[found])
        else:
            vectors = centred
    space = student.space if student else text.space
    writer.write("bank", Bank(space, tuple(phrases), vectors.astype(np.float32), points))
    writer.summary["entities"] = {phrases[n]: int(points[n]) for n in np.argsort(-points, kind="stable")}


def align(features: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Eq. 4, solved exactly: of all E that minimise |E Eᵀ - T Tᵀ|, the nearest to `features` [entities, width].

    Any rotation of the best factor of T Tᵀ is a minimum, and orthogonal Procrustes picks the rotation.
    """
    left, singular, _ = np.linalg.svd(text, full_matrices=False)
    factor = (left * singular)[:, : features.shape[1]]
    left, _, right = np.linalg.svd(factor.T @ features, full_matrices=False)
    return normalised(factor @ left @ right)


def _regions(phrases: list[str], text: Phrases, priors: bool) -> Locator:
    """Regions do not overlap, and each takes its likeliest phrase once its views have been pooled."""
    scheme, querying = named_scheme(phrases), Querying(priors=priors)
    question = cache(lambda scene_kind: Question(scheme, text, scene_kind, querying))
    masker = cache(lambda: Masker(Masking(text.space.locate()), torch.device(text.device)))

    def locate(stage: Stage, scene: Scene) -> np.ndarray:
        featured = stage.recipe.kind == "features"
        features = stage.read("features", Features) if featured else viewed(scene, masker(), views_of(stage))
        weights = replace(weights_for(scene, features), unknown=GUESSED) if priors else None
        answer = question(scene.survey.kind)(scene, features, weights)
        part = scene.superpoints[PARTS]
        seen = priors | group_any(part, features.seen)[part]  # shape needs no view, but borrowed features say little
        return np.where(seen, answer.label[answer.place_of_voxel].astype(np.int32) - 1, -1)

    return locate


def _sam3(model: str, phrases: list[str], device: torch.device) -> Locator:
    from ou3d.langtail.sam3 import Sam3, lift

    segment = Sam3(model, phrases, device)

    return lambda stage, scene: lift(scene, ((it, *segment(it.rgb)) for it in views_of(stage)), len(phrases), device)
