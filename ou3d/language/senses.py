"""From classes to senses: the things that each class may look like, and the shape that each has.

"Ground" on its own looks like little, but it takes in road, grass and soil unless those are asked for as well.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from ou3d.encoders.phrases import Phrases
from ou3d.language.expectations import Expectations
from ou3d.language.knowledge import RELATED, Concept, Knowledge, Meaning
from ou3d.language.scheme import Scheme, plain_name

COLOURS = ("black", "blue", "brown", "green", "grey", "orange", "red", "white", "yellow")
INDIRECT = 1.0  # log-odds against a sense that a class has only through a broader concept


@dataclass(frozen=True)
class Sense:
    label: int  # 0 for the background, i for the i-th class
    vector: np.ndarray
    expectations: Expectations = field(default_factory=dict)
    trust: float = 1.0  # in the expectations
    handicap: float = 0.0  # log-odds
    baseline: float = 0.0  # cosine


def literal_senses(scheme: Scheme, phrases: Phrases) -> list[Sense]:
    """The prompts as typed, and nothing else."""
    return [Sense(label, vector) for label, each in enumerate(scheme.classes, 1) for vector in phrases(each.prompts)]


def senses(scheme: Scheme, knowledge: Knowledge) -> list[Sense]:
    found: list[Sense] = []
    claims: dict[str, list[tuple[int, Meaning]]] = defaultdict(list)
    for label, each in enumerate(scheme.classes, 1):
        for prompt, vector in zip(each.prompts, knowledge.phrases(each.prompts), strict=True):
            meaning = knowledge.meaning(prompt)
            expectations = (meaning.concept.expectations if meaning.trust else {}) | each.expectations
            found.append(Sense(label, vector, expectations, 1.0 if each.expectations else meaning.trust))
            if not scheme.exhaustive:
                found += [
                    replace(found[-1], label=0, vector=knowledge.phrases([rival])[0])
                    for rival in _recoloured(prompt, scheme)
                ]
            if meaning.similarity >= RELATED:
                claims[meaning.concept.name].append((label, meaning))

    owners = {name: label for name, rivals in claims.items() if (label := _owner(rivals, scheme.exhaustive))}
    for concept in knowledge.concepts:
        lineage = (concept.name,) if concept.name in claims else concept.within
        if not scheme.exhaustive and concept.name not in claims:
            lineage = lineage[:1]  # the later ones are only the best of a forced choice
        if label := next((owners[name] for name in lineage if name in owners), 0):
            expectations = concept.expectations | scheme.classes[label - 1].expectations
            vector = knowledge.vector((*concept.words, *concept.kinds))
            found.append(Sense(label, vector, expectations, handicap=INDIRECT * (concept.name not in owners)))
        elif not scheme.exhaustive and not concept.abstract:  # "vehicle" is no alternative to "car"
            found += _background(concept, [meaning for _, meaning in claims.get(concept.name, [])], knowledge)
    return [replace(sense, baseline=knowledge.baseline(sense.vector)) for sense in found]


def _recoloured(prompt: str, scheme: Scheme) -> list[str]:
    """What a red car must be told from is a car of another colour."""
    colour, _, thing = plain_name(prompt).partition(" ")
    asked = {plain_name(prompt) for each in scheme.classes for prompt in each.prompts}
    return sorted({f"{other} {thing}" for other in COLOURS} - asked) if colour in COLOURS and thing else []


def _owner(rivals: list[tuple[int, Meaning]], exhaustive: bool) -> int:
    """The one class that stands for a whole concept, or 0. A red car stands for all cars only in a forced choice."""
    broad = [(label, meaning) for label, meaning in rivals if not meaning.narrower]
    named = [(label, meaning) for label, meaning in broad if meaning.word == meaning.concept.words[0]]
    for candidates in (named, broad, rivals if exhaustive else []):
        if len(labels := {label for label, _ in candidates}) == 1:
            return labels.pop()
    return 0


def _background(concept: Concept, asked: list[Meaning], knowledge: Knowledge) -> list[Sense]:
    """What of a concept competes with the things looked for."""
    if any(not meaning.narrower for meaning in asked):
        return []
    taken = {meaning.word for meaning in asked} & set(concept.kinds)
    kinds = tuple(kind for kind in concept.kinds if kind not in taken)
    groups = [concept.words, *((kind,) for kind in kinds)] if asked else [(*concept.words, *kinds)]
    return [Sense(0, knowledge.vector(words), concept.expectations) for words in groups]
