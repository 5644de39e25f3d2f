"""The built-in concepts, and which of them a phrase means."""

import tomllib
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import resources

import numpy as np

from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.language.scheme import plain_name
from ou3d.settings.profiles import PROFILES
from ou3d.settings.traits import Expectations, parse_expectations

# Cosines between phrases, once the mean of all known words is taken off both.
UNRELATED, RELATED, SAME = 0.35, 0.45, 0.7


@dataclass(frozen=True)
class Concept:
    name: str
    words: tuple[str, ...]
    kinds: tuple[str, ...]
    within: tuple[str, ...]
    abstract: bool
    shapes: tuple[str, ...]  # what the shape network may call it
    expectations: Expectations
    sizes: dict[str, Expectations]  # of one whole object, by word or kind; "" is for the others
    detail: str | None = None  # how it stands out, if it is a small thing on a roof
    drives: bool = False  # it may be in the photo and not in the scan

    @property
    def competes(self) -> bool:
        """Whether a place may be taken for it unasked. "Vehicle" is no alternative to "car", nor a vent to a roof."""
        return not (self.abstract or self.detail)

    def size_of(self, word: str) -> Expectations:
        return self.sizes.get(word, self.sizes[""])


@dataclass(frozen=True)
class Meaning:
    concept: Concept
    word: str  # the concept's word or kind that is closest to the phrase
    similarity: float
    narrower: bool  # the phrase is only some of the concept: a church among buildings, a racing car among cars
    literal: bool  # the phrase is that very word

    @property
    def listed(self) -> bool:
        """Whether the phrase means the same as the word, and not merely something like it."""
        return self.similarity >= SAME

    @property
    def trust(self) -> float:
        """0 to 1: how far the concept's expectations apply to the phrase."""
        return float(np.clip((self.similarity - UNRELATED) / (RELATED - UNRELATED), 0, 1))

    @property
    def size(self) -> Expectations:
        return self.concept.size_of(self.word)

    @property
    def longest(self) -> float:
        return self.size.get("length", (0, np.inf))[1]


def read_concepts(scene_kind: str) -> list[Concept]:
    file = PROFILES[scene_kind].knowledge
    entries = tomllib.loads((resources.files(__package__) / file).read_text("utf-8"))

    def concept(name: str) -> Concept:
        entry = entries[name]
        words, kinds, within, shapes = (tuple(entry.get(key, ())) for key in ("words", "kinds", "within", "shapes"))
        expectations = parse_expectations(entry, f"{file}, {name}")
        if "like" in entry:
            model = concept(entry["like"])
            shapes, expectations = shapes or model.shapes, model.expectations | expectations
        sizes = {"": entry.get("size", {})} | entry.get("sizes", {})
        abstract, detail, drives = entry.get("abstract", False), entry.get("detail"), entry.get("drives", False)
        return Concept(name, words, kinds, within, abstract, shapes, expectations, sizes, detail, drives)

    return [concept(name) for name in entries]


class Knowledge:
    """It asks the encoder only about phrases that it does not list, and for what things look like."""

    def __init__(self, phrases: Phrases, scene_kind: str) -> None:
        self.phrases, self.concepts = partial(phrases, scene_kind=scene_kind), read_concepts(scene_kind)
        self.entries = [(concept, word) for concept in self.concepts for word in (*concept.words, *concept.kinds)]

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.phrases([word for _, word in self.entries])

    @cached_property
    def centre(self) -> np.ndarray:
        """What all phrases share, which says nothing about any one."""
        return self.vectors.mean(0)

    def meaning(self, phrase: str) -> Meaning:
        stem = plain_name(phrase).removesuffix("s")
        for concept, word in self.entries:
            if stem == word.removesuffix("s"):
                return Meaning(concept, word, 1.0, word in concept.kinds, literal=True)
        similarity = normalised(self.vectors - self.centre) @ normalised(self.phrases([phrase])[0] - self.centre)
        concept, word = self.entries[similarity.argmax()]
        qualified = similarity.max() < SAME and stem.endswith(tuple(f" {word}" for word in concept.words))
        return Meaning(concept, word, float(similarity.max()), qualified or word in concept.kinds, literal=False)

    def lineage(self, concept: Concept) -> list[Concept]:
        """The concept, the likeliest one that it is within, and so on up."""
        by_name, lineage = {each.name: each for each in self.concepts}, [concept]
        while lineage[-1].within and (broader := by_name[lineage[-1].within[0]]) not in lineage:
            lineage.append(broader)
        return lineage

    @cached_property
    def _vague(self) -> tuple[np.ndarray, float]:
        (anything,) = self.phrases(["something"])
        return anything, float(np.percentile(self.vectors @ anything, 95))

    def vagueness(self, vector: np.ndarray) -> float:
        """How much more than any usual word a phrase, such as "object" or "picture", is like "something"."""
        anything, usual = self._vague
        return max(float(vector @ anything) - usual, 0.0)

    def vector(self, words: tuple[str, ...]) -> np.ndarray:
        vectors = self.phrases(words)
        return normalised(vectors.mean(0)) if len(words) > 1 else vectors[0]
