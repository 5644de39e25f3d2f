"""The phrases of an entity bank: the user's, those that the shape network knows, and a model's (§3.1)."""

import logging
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ou3d.core.errors import UserError
from ou3d.core.progress import track
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.sources import shares_of
from ou3d.files.layouts import PHOTO, Survey
from ou3d.files.stage import Stage
from ou3d.langtail.entities import Lister, choose_pictures, spread, vocabulary
from ou3d.langtail.viewing import views_of
from ou3d.language.knowledge import RELATED, Knowledge, read_concepts
from ou3d.language.scheme import MOST_CLASSES, plain_name, typed_scheme
from ou3d.settings.langtail import Banking
from ou3d.settings.profiles import PROFILES

log = logging.getLogger(__name__)

PICTURES = 32


def list_entities(stages: Sequence[Stage], banking: Banking, text: Phrases, device: torch.device) -> list[str]:
    """One list serves all views, so the model need see only a few."""
    own = [plain_name(name) for name in typed_scheme(banking.entities).names] if banking.entities else []
    answers = list(map(Lister(banking.vlm, device), _pictures(stages, banking))) if banking.pictures != 0 else []
    further = vocabulary(answers)
    if banking.with_priors and not (own and banking.pictures == 0):
        kinds = list(dict.fromkeys(stage.read("scene/survey", Survey).kind for stage in stages))
        known = [word for kind in kinds for word in shape_words(kind)]
        further = without_repeats([*known, *further], own, Knowledge(text, kinds[0]))
    phrases = list(dict.fromkeys([*own, *further]))[:MOST_CLASSES]
    if len(phrases) < 2:
        raise UserError(
            f"{f'only {phrases[0]!r} was' if phrases else 'no entities were'} found in {len(answers)} pictures; "
            "give more --pictures, or name at least two things with --entities"
        )
    log.info(f"{len(phrases)} phrases from {len(answers)} pictures")
    return phrases


def shape_words(scene_kind: str) -> list[str]:
    """For each shape of that network, the first concept that has no other. A small model overlooks floors and roads."""
    words: dict[int, str] = {}
    for concept in read_concepts(scene_kind):
        shares = shares_of(concept, PROFILES[scene_kind].shapes)
        if shares.sum() == shares.max() == 1:
            words.setdefault(int(shares.argmax()), concept.words[0])
    return list(words.values())


def without_repeats(phrases: list[str], own: list[str], knowledge: Knowledge) -> list[str]:
    """One phrase for each concept, or eq. 5 would push cupboards away from cabinets. The user's `own` come first."""
    meanings = map(knowledge.meaning, own)
    kept, taken = [], {each.concept.name for each in meanings if each.listed and not each.narrower}
    for phrase, meaning in zip(phrases, map(knowledge.meaning, phrases), strict=True):
        if meaning.similarity < RELATED:
            kept.append(phrase)
        elif meaning.concept.name not in taken:
            kept.append(phrase)
            taken.add(meaning.concept.name)
    return kept


def _pictures(stages: Sequence[Stage], banking: Banking) -> Iterator[np.ndarray]:
    count = banking.pictures or (sys.maxsize if banking.preset == "paper" else PICTURES)
    chosen = spread([stage for stage in stages if not banking.with_priors or _is_legible(stage)], count)
    for number, stage in enumerate(track(chosen, "pictures of clouds", len(chosen))):
        yield from choose_pictures(views_of(stage), (count + number) // len(chosen))


def _is_legible(stage: Stage) -> bool:
    """In painted renders of the outdoors, a model sees such things as book covers."""
    painted = stage.read("scene/painted", bool) and stage.read("scene/survey", Survey).profile.outdoors
    return not painted or any(view.source == PHOTO for view in views_of(stage))
