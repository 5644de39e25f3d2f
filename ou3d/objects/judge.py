"""A second look at whatever can be counted: each object is judged as a whole, against all else that it might be."""

import logging
from dataclasses import replace

import numpy as np

from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Answer, Question
from ou3d.evidence.sources import Clues, shape_fits
from ou3d.evidence.weights import Weights
from ou3d.files.clouds.model import DOUBTED
from ou3d.language.knowledge import Meaning
from ou3d.language.qualifiers import COLOURS
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense
from ou3d.objects.candidates import Candidates
from ou3d.objects.details import details
from ou3d.objects.fit import PER_DOUBLING, fit_of_qualifier, fit_of_size
from ou3d.objects.links import LINKS, without_links
from ou3d.objects.pictured import is_flown_apart, outlines, usual_sides
from ou3d.objects.verdicts import RARE, SURE, lookalikes, verdicts
from ou3d.settings import Querying

log = logging.getLogger(__name__)

# Log-odds at which candidates are cut out. A thing that ran into its surroundings at one gets another look at the next.
LEVELS = 0, 1, 2, 3
SMALL = 20.0  # metres
LEAST = 3  # voxels along the smallest thing that can be told by its size


class Judge(Question):
    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        super().__init__(scheme, phrases, scene_kind, querying)
        self.said: set[str] = set()
        self.counted = [pair for pair in zip(self.prompts, self.senses, strict=False) if _is_counted(*pair, scheme)]
        self.is_told_by_shape &= not self.counted  # the overview is too coarse to judge those by

    def log_odds(self, clues: Clues, weights: Weights) -> np.ndarray:
        logits = super().log_odds(clues, weights)
        judged: dict[int, np.ndarray] = {}  # a class scores as the best of its prompts
        for prompt, sense in zip(self.prompts, self.senses, strict=False):
            self._explain(prompt, sense, clues)
            own = logits[:, prompt.label]
            if prompt.meaning.concept.detail and prompt.meaning.trust == 1 and not sense.described:
                own = np.delete(logits, prompt.label, axis=1).max(1) + _as_detail(prompt, clues)
            elif not self.scheme.exhaustive:
                own = logits[:, 0] + self._searched(prompt, sense, own - logits[:, 0], clues, weights)
            elif prompt.qualifiers and (chosen := own > logits.max(1) - 1).any():
                own, found = own.copy(), Candidates(clues, chosen)
                own[found.grain] += _narrowed(prompt, found, np.ones(found.count)).clip(-SURE)[found.object]
            judged[prompt.label] = np.maximum(judged.get(prompt.label, -np.inf), own)
        for label, own in judged.items():
            logits[:, label] = own
        return logits

    def _reviewed(self, answer: Answer, clues: Clues, weights: Weights) -> Answer:
        """In a forced choice a bin may have no better name than "car". It keeps the name, but is not to be counted.

        Only what is small and seen from the air is seen whole; from a street, half a car is no less a car.
        """
        if not self.scheme.exhaustive or clues.scene.survey.profile.reach:
            return answer
        score = answer.score.copy()
        for prompt, sense in self.counted:
            if (chosen := answer.label == prompt.label).any() and (found := Candidates(clues, chosen)).count:
                doubted = (verdicts(prompt.meaning, sense, found, self.knowledge, weights) < 0)[found.object]
                score[found.grain[doubted]] = DOUBTED
        return replace(answer, score=score)

    def _searched(self, prompt: Prompt, sense: Sense, margin: np.ndarray, clues: Clues, weights: Weights) -> np.ndarray:
        """Each grain's log-odds against the background, once its object is judged."""
        meaning, judged, left = prompt.meaning, np.minimum(margin, -1), np.ones(len(margin), bool)
        if sense.described or (meaning.listed and not meaning.size):  # it cannot be counted
            if not (prompt.qualifiers and (margin > 0).any()):
                return margin
            found = Candidates(clues, margin > 0)
            judged[found.grain] = _narrowed(prompt, found, np.full(found.count, SURE))[found.object]
            return judged

        def judge(chosen: np.ndarray, doubt: float = 0) -> None:
            if chosen.any() and (found := Candidates(clues, chosen)).count:
                verdict = verdicts(meaning, sense, found, self.knowledge, weights) - doubt
                judged[found.grain] = _narrowed(prompt, found, verdict)[found.object]
                left[found.grain[verdict[found.object] > 0]] = False

        proposals = [margin > level for level in LEVELS]
        if meaning.trust and "top" in meaning.size:  # what stands up is proposed by its shape as well
            proposals[0] |= shape_fits(sense, clues.scene.survey.profile.shapes, weights) @ clues.shapes > 0.5
        for chosen in proposals:
            judge(chosen & left)
        for lowest, narrowest in LINKS if meaning.trust and meaning.concept.shapes == ("building",) else ():
            pieces = without_links(clues, proposals[0] & (judged <= 0), lowest, narrowest)
            judge(pieces, RARE * meaning.narrower)  # among many pieces, some have the size of a church by chance
        sides = usual_sides(self.scheme.classes[prompt.label - 1].name, clues.scene.survey)
        if sides and meaning.listed and meaning.concept.drives and is_flown_apart(clues.scene):
            outline = outlines(clues, left & lookalikes(meaning, clues, self.knowledge), sides)
            if outline.any():
                found = Candidates(clues, outline > 0, outline)
                in_plan = {side: usual for side, usual in meaning.size.items() if side != "top"}
                judged[found.grain] = _narrowed(prompt, found, SURE + fit_of_size(in_plan, found))[found.object]
        return judged

    def _explain(self, prompt: Prompt, sense: Sense, clues: Clues) -> None:
        """Say, once, how a phrase was understood and why it may find nothing."""
        meaning, scene, notes = prompt.meaning, clues.scene, []
        name = " ".join([*prompt.qualifiers, prompt.text])
        if meaning.trust and not meaning.literal:
            notes.append(f'"{prompt.text}" is taken as {"" if meaning.listed else "something like "}{meaning.word}')
        if unknown := not (meaning.trust or sense.described):
            notes.append(f'"{prompt.text}" is like nothing that ou3d knows, so only its appearance counts')
        if (unknown and not clues.has_looks) or (scene.painted and COLOURS.keys() & set(prompt.qualifiers)):
            notes.append(f'"{name}" cannot be told without colour; give --ortho, or --examples')
        if meaning.trust and not _resolves(clues, meaning):
            notes.append(f'"{name}" is too small for points that lie {scene.survey.voxel:.1f} m apart')
        for note in notes:
            if note not in self.said:
                log.info(note)
        self.said.update(notes)


def _is_counted(prompt: Prompt, sense: Sense, scheme: Scheme) -> bool:
    """Whether it is a class to itself, of small things with a known size."""
    small = prompt.meaning.listed and "width" in prompt.meaning.size and prompt.meaning.longest <= SMALL
    return small and len(scheme.classes[prompt.label - 1].prompts) == 1 and not sense.described


def _as_detail(prompt: Prompt, clues: Clues) -> np.ndarray:
    """Each grain's log-odds against all else, for a small thing on a roof."""
    meaning, margin = prompt.meaning, np.full(clues.grains, -PER_DOUBLING, np.float32)
    if _resolves(clues, meaning) and (chosen := details(clues.scene, meaning.concept.detail == "relief")).any():
        found = Candidates(clues, chosen)
        margin[found.grain] = _narrowed(prompt, found, SURE + fit_of_size(meaning.size, found))[found.object]
    return margin


def _resolves(clues: Clues, meaning: Meaning) -> bool:
    return meaning.longest >= LEAST * clues.scene.survey.voxel


def _narrowed(prompt: Prompt, found: Candidates, verdict: np.ndarray) -> np.ndarray:
    for qualifier in prompt.qualifiers if found.count else ():
        fit = fit_of_qualifier(qualifier, found, verdict > 0)
        verdict = -np.logaddexp(np.logaddexp(-verdict, -fit), -verdict - fit)  # that both hold
    return verdict
