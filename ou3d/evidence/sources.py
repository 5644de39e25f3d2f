"""The sources of evidence. Each gives weighted log-odds that broadcast to [senses, grains]."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module

import numpy as np
from scipy.sparse import csr_array

from ou3d.evidence.weights import Weights
from ou3d.files.layouts import GRAINS, PARTS, Features, Scene
from ou3d.geometry.groups import group_any, group_mean
from ou3d.language.knowledge import Concept
from ou3d.language.scheme import Scheme
from ou3d.language.senses import Prompt, Sense
from ou3d.scenes import with_shapes
from ou3d.settings.shapes import TERRAIN, known_as
from ou3d.settings.traits import TRAITS

PEER_ROUNDS = 5
UNSEEN = ("fence", "pole", "sign", "pylon", "wire", "low noise", "high noise")  # views show what is behind these


class Clues:
    """All that the sources may look at, made ready once for any number of senses."""

    def __init__(self, scene: Scene, features: Features) -> None:
        scene = with_shapes(scene)
        self.scene, self.features = scene, features
        grain, part, _ = scene.superpoints
        self.grains = scene.contacts.shape[0]
        self.part_of_grain = np.empty(self.grains, np.int32)
        self.part_of_grain[grain] = part
        self.photographed = False if features.photographed is None else group_any(part, features.photographed)
        self.traits = {name: _scaled(name, scene.trait(name)) for name in TRAITS if name in scene.traits}
        names, roots = scene.survey.profile.shapes, scene.shapes or {}
        self.shapes = (np.stack([roots[name] for name in names]) / np.float32(255)) ** 2
        self.has_looks = features.show_more_than_shape(scene)
        self.visible = 1 - self.shapes[np.isin(names, UNSEEN)].sum(0).clip(max=1)

    @cached_property
    def peers(self) -> csr_array:
        if self.scene.peers is not None:
            return self.scene.peers
        size = np.bincount(self.scene.superpoints[PARTS])
        return import_module("ou3d.geometry.likeness").peers(self.scene.looks, size)  # that imports numba

    @cached_property
    def to_parts(self) -> csr_array:
        return self.features.pooling(self.scene.superpoints[PARTS])

    @cached_property
    def middles(self) -> np.ndarray:
        """Of the grains, in plan."""
        return group_mean(self.scene.superpoints[GRAINS], self.scene.xyz[:, :2])

    @cached_property
    def on_terrain(self) -> np.ndarray:
        """A flag for each grain."""
        return self.shapes[: self.scene.survey.profile.terrain].sum(0) > 0.5

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """[parts, vectors]: how much each looks like each phrase."""
        return self.to_parts @ (self.features.weights @ self.features.row_products(vectors))


def shape(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """How likely the shape network finds it that each grain has a shape that the sense may have."""
    return weights.shape * shape_logits(clues.shapes, clues.scene.survey.profile.shapes, senses, weights)


def shape_logits(chances: np.ndarray, names: tuple[str, ...], senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """[senses, places], from the `chances` [shapes, places].

    A sense that is only partly trusted gets that part of the log-odds. Mixed as chances, they would rule nothing out.
    """
    logits = np.log(np.stack([shape_fits(sense, names, weights) for sense in senses]) @ chances + weights.doubt)
    for row, sense in zip(logits, senses, strict=True):
        if sense.concept and sense.trust < 1:
            row += (1 - sense.trust) * (np.log(weights.unknown) - row)
    return logits


def shape_fits(sense: Sense, names: tuple[str, ...], weights: Weights) -> np.ndarray:
    """For each shape, 0-1."""
    if not (sense.concept and sense.concept.shapes):
        return np.full(len(names), weights.unknown, np.float32)
    own, layer = shares_of(sense.concept, names), np.isin(names, TERRAIN)
    # A car that nobody asked for is still sooner any other raised thing than the ground.
    return np.maximum(own, np.float32(weights.kindred) * np.isin(layer, layer[own > 0]))


def shares_of(concept: Concept, names: tuple[str, ...]) -> np.ndarray:
    """How far each of a network's shapes may be the concept."""
    shares = np.zeros(len(names), np.float32)
    for name, share in (known_as(name, names) for name in concept.shapes):
        shares[names.index(name)] = max(shares[names.index(name)], share)
    return shares


def shape_tells_apart(scheme: Scheme, prompts: Sequence[Prompt], names: tuple[str, ...]) -> bool:
    """Whether it is a forced choice among common things, of which no two classes have a shape in common."""
    claims = np.zeros((len(scheme.classes), len(names)), bool)
    for label, _, meaning, qualifiers in prompts:
        if qualifiers or meaning.narrower or not meaning.listed or meaning.concept.detail:
            return False
        claims[label - 1] |= shares_of(meaning.concept, names) > 0
    return scheme.exhaustive and bool(claims.any(1).all() and claims.sum(0).max() == 1)


def appearance(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """How much each part looks like each sense."""
    if not clues.has_looks:
        return np.zeros((len(senses), 1), np.float32)
    own = cosines = clues.cosines(np.stack([sense.vector for sense in senses]))
    # A patch's feature is tinged by what is around it. Look-alikes elsewhere have other surroundings,
    # while a rare thing resembles only itself and is left as it was.
    for _ in range(PEER_ROUNDS):
        cosines = (1 - weights.peers) * own + weights.peers * (clues.peers @ cosines)
    cosines = cosines - np.array([weights.vagueness * sense.vagueness for sense in senses], np.float32)
    sharpness = np.where(clues.photographed, weights.photos, weights.renders).astype(np.float32)
    return (sharpness * cosines.T)[:, clues.part_of_grain] * clues.visible


def expectations(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """Against grains whose traits lie outside a sense's usual ranges. A trait that is absent or NaN costs nothing."""
    misfit = np.zeros((len(senses), clues.grains), np.float32)
    for row, sense in zip(misfit, senses, strict=True):
        for name, usual in sense.expectations.items():
            if name in clues.traits:
                (low, high), values = _scaled(name, np.array(usual, np.float32)), clues.traits[name]
                outside = np.fmax(np.maximum(low - values, values - high), 0)
                row += TRAITS[name].cap * np.minimum(outside / TRAITS[name].ramp, 1)
        row *= -1.0 if sense.described else -weights.expectations * sense.trust
    return misfit


def wording(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """Against senses that nobody asked for by name, and those that only appearance could bear out."""
    return -np.array([[weights.indirect * each.indirect + weights.special * each.special] for each in senses], "f4")


def _scaled(trait: str, values: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(values, -0.5)) if TRAITS[trait].logarithmic else values


SOURCES: list[Callable[[Clues, Sequence[Sense], Weights], np.ndarray]] = [shape, appearance, expectations, wording]
