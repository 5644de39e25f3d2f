"""A second look at whatever can be counted: each object is judged as a whole, against all else that it might be."""

import numpy as np

from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.evidence.sources import Clues, shape_fits
from ou3d.evidence.weights import Weights
from ou3d.language.knowledge import SAME, Concept, Knowledge, Meaning
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense, prompts_of
from ou3d.objects.candidates import Candidates
from ou3d.objects.fit import fit_of_qualifier, fit_of_size
from ou3d.settings import Querying

P = dict(look=100.0, floor=0.03, rare=1.0, loose=0.5, low=0.0, tie=0.1, px=10, sl=2.0)
DEBUG = None


class Judge(Question):
    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        super().__init__(scheme, phrases, scene_kind, querying)
        self.knowledge = Knowledge(phrases, scene_kind)
        self.prompts = prompts_of(scheme, self.knowledge)

    def log_odds(self, clues: Clues, weights: Weights) -> np.ndarray:
        logits = super().log_odds(clues, weights)
        for prompt, sense in zip(self.prompts, self.senses, strict=False):
            meaning = prompt.meaning
            countable = bool(meaning.size) or meaning.similarity < SAME
            if not (countable or prompt.qualifiers):
                continue
            margin = logits[:, prompt.label] - logits[:, 0]
            chosen = margin > -P["low"]
            if meaning.trust and "top" in meaning.size:
                chosen |= shape_fits(clues, [Sense(0, sense.vector, meaning.concept)], weights)[0] @ clues.shapes > 0.5
            if not chosen.any():
                continue
            found = Candidates(clues, chosen)
            margin = np.minimum(margin, -1)
            if found.count:
                verdict = self.verdict(prompt, sense, found, clues, weights) if countable else np.full(found.count, 5.0)
                for qualifier in prompt.qualifiers:
                    verdict = np.minimum(verdict, fit_of_qualifier(qualifier, found, verdict > 0))
                margin[found.grain] = verdict[found.object]
            logits[:, prompt.label] = logits[:, 0] + margin
        return logits

    def verdict(self, prompt: Prompt, sense: Sense, found: Candidates, clues: Clues, weights: Weights) -> np.ndarray:
        meaning, knowledge = prompt.meaning, self.knowledge
        entries = [(concept, word) for concept, word in knowledge.entries if not concept.abstract]
        vectors = knowledge.phrases([word for _, word in entries])
        senses = [sense, *(Sense(0, vector, concept) for (concept, _), vector in zip(entries, vectors, strict=True))]
        listed = meaning.similarity >= SAME
        own_size = meaning.size if meaning.trust == 1 else {"length": (P["px"] * clues.scene.survey.voxel, np.inf)}
        sizes = [own_size, *(concept.sizes.get(word, concept.sizes[""]) for concept, word in entries)]
        cosines = found.cosines(np.stack([each.vector for each in senses]))
        shapes = np.stack([found.mean(each) for each in clues.shapes])
        visible = found.mean(clues.visible)
        looks = P["look"] * visible[:, None] * (not clues.scene.painted) * np.maximum(cosines - P["floor"], 0)
        sh = np.log(shape_fits(clues, senses, weights) @ shapes + 0.02).T
        sz = np.stack([fit_of_size(size, found) for size in sizes], 1)
        sz[:, 0] *= 1 if listed else P["loose"]
        scores = looks + sh + sz
        whole = listed and not meaning.narrower and meaning.word not in meaning.concept.sizes
        ours = np.array([meaning.concept in knowledge.lineage(c) and (whole or (listed and w == meaning.word)) for c, w in entries])
        broader = knowledge.lineage(meaning.concept)
        # A shed is also a building, and has a roof.
        neutral = np.array([listed and not c.sizes.get(w) and (c in broader and w in c.words or c is not meaning.concept and meaning.concept in knowledge.lineage(c)) for c, w in entries], bool)
        own = np.maximum(scores[:, 0], scores[:, 1:][:, ours].max(1, initial=-np.inf))
        rivals = np.where(ours | neutral, -np.inf, scores[:, 1:])
        out = np.minimum(own - rivals.max(1) - P["tie"], P["sl"] + sz[:, 0])
        if not listed:
            thin = (visible < 0.5) & (meaning.trust == 1)
            out = np.where(thin, out + 1, np.minimum(out, looks[:, 0] + sz[:, 0]) - P["rare"])
        if DEBUG is not None:
            r = rivals.argmax(1) + 1
            n = np.arange(found.count)
            DEBUG.append((found, out, [entries[i - 1][1] for i in r], 100 * (cosines[:, 0] - cosines[n, r]), sh[:, 0] - sh[n, r], sz[:, 0], sz[n, r], 100 * cosines[:, 0]))
        return out
