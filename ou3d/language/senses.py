"""From classes to senses: the things that each class may look like, and the shape that each has.

"Ground" on its own looks like little, but it takes in road, grass and soil unless those are asked for as well.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ou3d.language.knowledge import RELATED, Concept, Knowledge, Meaning
from ou3d.language.qualifiers import qualified
from ou3d.language.scheme import Scheme
from ou3d.settings.traits import Expectations


@dataclass(frozen=True)
class Sense:
    label: int  # 0 for the background, i for the i-th class
    words: tuple[str, ...]  # that describe its looks
    knowledge: Knowledge
    concept: Concept | None = None  # None if the phrase is like nothing known
    trust: float = 1.0  # 0 to 1: how surely it is that concept
    expectations: Expectations = field(default_factory=dict)  # the concept's, and over them the class's own
    described: bool = False  # the class has expectations of its own, which need no trust
    indirect: bool = False  # the class has it only through a broader concept
    special: bool = False  # in a forced choice: the phrase is not a common thing, or only some of one

    @cached_property
    def vector(self) -> np.ndarray:
        return self.knowledge.vector(self.words)

    @cached_property
    def vagueness(self) -> float:
        return self.knowledge.vagueness(self.vector)


class Prompt(NamedTuple):
    label: int
    text: str  # without its qualifiers
    meaning: Meaning
    qualifiers: tuple[str, ...]


def literal_senses(scheme: Scheme, knowledge: Knowledge) -> list[Sense]:
    """The prompts as typed, and nothing else."""
    classes = enumerate(scheme.classes, 1)
    return [Sense(label, (text,), knowledge) for label, each in classes for text in each.prompts]


def prompts_of(scheme: Scheme, knowledge: Knowledge) -> list[Prompt]:
    known, prompts = {word for _, word in knowledge.entries}, []
    for label, each in enumerate(scheme.classes, 1):
        for noun, qualifiers in (qualified(text, known) for text in each.prompts):
            prompts.append(Prompt(label, noun, knowledge.meaning(noun), qualifiers))
    return prompts


def senses(prompts: list[Prompt], scheme: Scheme, knowledge: Knowledge) -> list[Sense]:
    """Those of the prompts, then those of the known concepts."""
    found = [_of_prompt(prompt, scheme, knowledge) for prompt in prompts]
    claims: dict[str, list[Prompt]] = {concept.name: [] for concept in knowledge.concepts}
    for prompt in prompts:
        if prompt.meaning.similarity >= RELATED:
            claims[prompt.meaning.concept.name].append(prompt)
    return found + [
        sense for concept in knowledge.concepts for sense in _of_concept(concept, claims, scheme, knowledge)
    ]


def _of_prompt(prompt: Prompt, scheme: Scheme, knowledge: Knowledge) -> Sense:
    own, trust = scheme.classes[prompt.label - 1].expectations, prompt.meaning.trust
    concept = prompt.meaning.concept if trust else None
    expectations = (concept.expectations if concept else {}) | own
    sense = Sense(prompt.label, (prompt.text,), knowledge, concept, trust, expectations, bool(own))
    return replace(sense, special=scheme.exhaustive and not own and (prompt.meaning.narrower or trust < 1))


def _of_concept(concept: Concept, claims: dict[str, list[Prompt]], scheme: Scheme, knowledge: Knowledge) -> list[Sense]:
    """It goes to the class that means it or, if none does, a broader one. In a search it may be background."""
    claimed = claims[concept.name]
    # A search follows only the likeliest of the broader concepts; the others are the best of bad choices.
    broader = concept.within if scheme.exhaustive else [each.name for each in knowledge.lineage(concept)[1:]]
    for name in (concept.name,) if claimed else broader:
        if label := _owner(claims[name], scheme.exhaustive):
            expectations = concept.expectations | scheme.classes[label - 1].expectations
            sense = Sense(label, (*concept.words, *concept.kinds), knowledge, concept, expectations=expectations)
            special = all(prompt.meaning.narrower for prompt in claims[name])
            return [replace(sense, indirect=not claimed, special=special)]
    if scheme.exhaustive or not concept.competes:
        return []
    return _background(concept, [prompt.meaning for prompt in claimed], knowledge)


def _owner(rivals: list[Prompt], exhaustive: bool) -> int:
    """The one class that stands for a whole concept, or 0. A van stands for all cars only in a forced choice."""
    broad = [prompt for prompt in rivals if not prompt.meaning.narrower]
    named = [prompt for prompt in broad if prompt.meaning.word == prompt.meaning.concept.words[0]]
    for candidates in (named, broad, rivals if exhaustive else []):
        if len(labels := {prompt.label for prompt in candidates}) == 1:
            return labels.pop()
    return 0


def _background(concept: Concept, asked: list[Meaning], knowledge: Knowledge) -> list[Sense]:
    """What of a concept competes with the things looked for."""
    if any(not meaning.narrower for meaning in asked):
        return []
    taken = {meaning.word for meaning in asked} & set(concept.kinds)
    kinds = tuple(kind for kind in concept.kinds if kind not in taken)
    groups = [concept.words, *((kind,) for kind in kinds)] if asked else [(*concept.words, *kinds)]
    return [Sense(0, words, knowledge, concept, expectations=concept.expectations) for words in groups]
