"""A second look at whatever can be counted: each object is judged as a whole, against all else that it might be."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.evidence.sources import Clues, shape_fits
from ou3d.evidence.weights import Weights
from ou3d.language.knowledge import SAME, Knowledge
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense, prompts_of
from ou3d.objects.candidates import Candidates
from ou3d.objects.fit import fit_of_qualifier, fit_of_size
from ou3d.settings import Querying
from ou3d.settings.shapes import TERRAIN

P = dict(look=100.0, shape=1.0, rare=1.0, own=0.0, loose=0.5, unk=1.0, listed=0.0)
DEBUG = None


class Judge(Question):
    def __init__(self, scheme: Scheme, phrases: Phrases, scene_kind: str, querying: Querying) -> None:
        super().__init__(scheme, phrases, scene_kind, querying)
        self.knowledge = Knowledge(phrases, scene_kind)
        self.prompts = prompts_of(scheme, self.knowledge)

    def log_odds(self, clues: Clues, weights: Weights) -> np.ndarray:
        logits = super().log_odds(clues, weights)
        for prompt in self.prompts:
            meaning = prompt.meaning
            countable = bool(meaning.size) or meaning.trust < 1
            if not (countable or prompt.qualifiers):
                continue
            margin = logits[:, prompt.label] - logits[:, 0]
            sense = next(each for each in self.senses if each.label == prompt.label)
            chosen = margin > 0
            if meaning.trust and not set(meaning.concept.shapes) & set(TERRAIN):
                chosen |= shape_fits(clues, [replace(sense, trust=1)], weights)[0] @ clues.shapes > 0.5
            if not chosen.any():
                continue
            found = Candidates(clues.scene, chosen)
            margin = np.minimum(margin, -1)
            if found.count:
                verdict = self.verdict(prompt, sense, found, clues, weights) if countable else np.full(found.count, 5.0)
                for qualifier in prompt.qualifiers:
                    verdict = np.minimum(verdict, fit_of_qualifier(qualifier, found, verdict > 0))
                margin[found.grain] = verdict[found.object]
            logits[:, prompt.label] = logits[:, 0] + margin
        return logits

    def verdict(self, prompt: Prompt, sense: Sense, found: Candidates, clues: Clues, weights: Weights) -> np.ndarray:
        meaning, knowledge, features = prompt.meaning, self.knowledge, clues.features
        entries = [(concept, word) for concept, word in knowledge.entries if not concept.abstract]
        vectors = knowledge.phrases([word for _, word in entries])
        senses = [sense, *(Sense(0, vector, concept) for (concept, _), vector in zip(entries, vectors, strict=True))]
        listed = meaning.similarity >= SAME
        sizes = [meaning.size if meaning.trust else {}, *(concept.sizes.get(word, concept.sizes[""]) for concept, word in entries)]
        ones = np.ones(len(found.voxels), np.float32)
        shape = (found.count, features.weights.shape[0])
        pooling = sparse.csr_array((ones, (found.object, features.unit_of_voxel[found.voxels])), shape)
        cosines = pooling @ (features.weights @ features.row_products(np.stack([each.vector for each in senses])))
        cosines = cosines / np.bincount(found.object)[:, None]
        shapes = np.stack([found.mean(each) for each in clues.shapes])
        visible = found.mean(clues.visible)[:, None] * (not clues.scene.painted)
        sh = np.log(shape_fits(clues, senses, weights) @ shapes + 0.02).T
        sz = np.stack([fit_of_size(size, found, clues) for size in sizes], 1)
        sz[:, 0] *= 1 if listed else P["loose"]
        scores = P["look"] * visible * cosines + P["shape"] * sh + sz
        whole = listed and not meaning.narrower and meaning.word not in meaning.concept.sizes
        ours = np.array([meaning.concept in knowledge.lineage(c) and (whole or (listed and w == meaning.word)) for c, w in entries])
        broader = knowledge.lineage(meaning.concept)
        # A shed is also a building, and has a roof.
        neutral = np.array([listed and not c.sizes.get(w) and (c in broader and w in c.words or c is not meaning.concept and set(knowledge.lineage(c)[1:] and [knowledge.lineage(c)[1].name]) & {meaning.concept.name} != set()) for c, w in entries], bool)
        own = np.maximum(scores[:, 0], scores[:, 1:][:, ours].max(1, initial=-np.inf))
        rivals = np.where(ours | neutral, -np.inf, scores[:, 1:])
        out = np.minimum(own - rivals.max(1) + (P["listed"] if listed else -P["rare"]), 2 + sz[:, 0] * 1.0)
        if DEBUG is not None:
            r = rivals.argmax(1) + 1
            n = np.arange(found.count)
            DEBUG.append((found, out, [entries[i - 1][1] for i in r], 100 * (cosines[:, 0] - cosines[n, r]), sh[:, 0] - sh[n, r], sz[:, 0], sz[n, r], 100 * cosines[:, 0]))
        return out
