"""A second look at whatever can be counted: each object is judged as a whole, against all else that it might be."""

import logging

import numpy as np

from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.evidence.sources import Clues, shape_fits
from ou3d.evidence.weights import Weights
from ou3d.language.knowledge import Knowledge, Meaning
from ou3d.language.qualifiers import COLOURS
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense, prompts_of
from ou3d.objects.candidates import Candidates
from ou3d.objects.fit import fit_of_qualifier, fit_of_size
from ou3d.settings import Querying

log = logging.getLogger(__name__)

SURE = 3.0  # log-odds at most, for an object of a usual size
LEAST = 3  # voxels along the smallest thing that can be told by its size
P = dict(look=100.0, rare=1.0, loose=0.5, px=10, doubt=0.02, bonus=0.0, abs=0.02, thin=1.0, kind=0.0)
DEBUG = None


class Judge(Question):
    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        super().__init__(scheme, phrases, scene_kind, querying)
        self.prompts: list[Prompt] = []
        self.said: set[str] = set()
        if self.priors:
            self.knowledge = Knowledge(phrases, scene_kind)
            self.prompts = prompts_of(scheme, self.knowledge)

    def log_odds(self, clues: Clues, weights: Weights) -> np.ndarray:
        logits = super().log_odds(clues, weights)
        judged: dict[int, np.ndarray] = {}  # a class scores as the best of its prompts
        for prompt, sense in zip(self.prompts, self.senses, strict=False):
            self._explain(prompt, sense, clues, weights)
            own = logits[:, prompt.label]
            if not self.scheme.exhaustive:
                own = logits[:, 0] + self._searched(prompt, sense, own - logits[:, 0], clues, weights)
            elif prompt.qualifiers and (chosen := own > logits.max(1) - 1).any():
                own, found = own.copy(), Candidates(clues, chosen)
                own[found.grain] += _narrowed(prompt, found, np.ones(found.count)).clip(-SURE)[found.object]
            judged[prompt.label] = np.maximum(judged.get(prompt.label, -np.inf), own)
        for label, own in judged.items():
            logits[:, label] = own
        return logits

    def _searched(self, prompt: Prompt, sense: Sense, margin: np.ndarray, clues: Clues, weights: Weights) -> np.ndarray:
        """Each grain's log-odds against the background, once its object is judged."""
        meaning, chosen = prompt.meaning, margin > 0
        countable = not sense.described and (bool(meaning.size) or not meaning.listed)
        if countable and meaning.trust and "top" in meaning.size:  # what stands up is proposed by its shape as well
            chosen |= shape_fits(clues, [Sense(0, sense.vector, meaning.concept)], weights)[0] @ clues.shapes > 0.5
        if not ((countable or prompt.qualifiers) and chosen.any()):
            return margin
        found, margin = Candidates(clues, chosen), np.minimum(margin, -1)
        if found.count:
            verdict = self._verdict(meaning, sense, found, weights) if countable else np.full(found.count, SURE)
            margin[found.grain] = _narrowed(prompt, found, verdict)[found.object]
        return margin

    def _verdict(self, meaning: Meaning, sense: Sense, found: Candidates, weights: Weights) -> np.ndarray:
        clues, knowledge = found.clues, self.knowledge
        entries = [(concept, word) for concept, word in knowledge.entries if not concept.abstract]
        vectors = knowledge.phrases([word for _, word in entries])
        senses = [sense, *(Sense(0, vector, concept) for (concept, _), vector in zip(entries, vectors, strict=True))]
        listed = meaning.listed
        own_size = meaning.size if meaning.trust == 1 else {"length": (P["px"] * clues.scene.survey.voxel, np.inf)}
        sizes = [own_size, *(concept.sizes.get(word, concept.sizes[""]) for concept, word in entries)]
        cosines = found.cosines(np.stack([each.vector for each in senses]))
        shapes = np.stack([found.mean(each) for each in clues.shapes])
        visible = found.mean(clues.visible)
        sharp = P["look"] * visible * clues.has_looks
        sh = np.log(shape_fits(clues, senses, weights) @ shapes + P["doubt"]).T
        sz = np.stack([fit_of_size(size, found) for size in sizes], 1)
        sz[:, 0] *= 1 if listed else P["loose"]
        scores = sharp[:, None] * cosines + sh + sz
        whole = listed and not meaning.narrower and meaning.word not in meaning.concept.sizes
        ours = np.array(
            [meaning.concept in knowledge.lineage(c) and (whole or (listed and w == meaning.word)) for c, w in entries]
        )
        broader = knowledge.lineage(meaning.concept)
        # A shed is also a building, and has a roof.
        neutral = np.array(
            [
                listed
                and not c.sizes.get(w)
                and (
                    c in broader
                    and w in c.words
                    or c is not meaning.concept
                    and meaning.concept in knowledge.lineage(c)
                )
                for c, w in entries
            ],
            bool,
        )
        own = np.maximum(scores[:, 0], scores[:, 1:][:, ours].max(1, initial=-np.inf))
        rivals = np.where(ours | neutral, -np.inf, scores[:, 1:])
        out = np.minimum(own - rivals.max(1) + P["bonus"], SURE + sz[:, 0])
        if not listed:
            thin = (visible < 0.5) & (meaning.trust == 1)
            out = np.where(
                thin, out + P["thin"], np.minimum(out, sharp * (cosines[:, 0] - P["abs"]) + sz[:, 0]) - P["rare"]
            )
        if DEBUG is not None:
            r = rivals.argmax(1) + 1
            n = np.arange(found.count)
            DEBUG.append(
                (
                    found,
                    out,
                    [entries[i - 1][1] for i in r],
                    100 * (cosines[:, 0] - cosines[n, r]),
                    sh[:, 0] - sh[n, r],
                    sz[:, 0],
                    sz[n, r],
                    100 * cosines[:, 0],
                )
            )
        return out

    def _explain(self, prompt: Prompt, sense: Sense, clues: Clues, weights: Weights) -> None:
        """Say, once, how a phrase was understood and why it may find nothing."""
        meaning, scene, notes = prompt.meaning, clues.scene, []
        name = " ".join([*prompt.qualifiers, prompt.text])
        if meaning.trust and not meaning.literal:
            notes.append(f'"{prompt.text}" is taken as {"" if meaning.listed else "something like "}{meaning.word}')
        if not (meaning.trust or sense.described):
            notes.append(f'"{prompt.text}" is like nothing that ou3d knows, so only its appearance counts')
        if (
            not clues.has_looks
            and not (meaning.trust or sense.described)
            or scene.painted
            and COLOURS.keys() & {*prompt.qualifiers}
        ):
            notes.append(f'"{name}" cannot be told without colour; give --ortho, or --examples')
        if meaning.trust and meaning.size.get("length", (0, np.inf))[1] < LEAST * scene.survey.voxel:
            notes.append(f'"{name}" is too small for points that lie {scene.survey.voxel:.1f} m apart')
        for note in notes:
            if note not in self.said:
                log.info(note)
        self.said.update(notes)


def _narrowed(prompt: Prompt, found: Candidates, verdict: np.ndarray) -> np.ndarray:
    for qualifier in prompt.qualifiers if found.count else ():
        verdict = np.minimum(verdict, fit_of_qualifier(qualifier, found, verdict > 0))
    return verdict
