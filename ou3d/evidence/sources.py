"""The sources of evidence. Each gives weighted log-odds that broadcast to [senses, grains]."""

from collections.abc import Callable, Sequence

import numpy as np

from ou3d.evidence.weights import Weights
from ou3d.files.layouts import Features, Scene
from ou3d.geometry.groups import group_any
from ou3d.language.senses import Sense
from ou3d.settings.traits import TRAITS

PEER_ROUNDS = 5


class Clues:
    """All that the sources may look at, made ready once for any number of senses."""

    def __init__(self, scene: Scene, features: Features) -> None:
        self.scene, self.features = scene, features
        grain, part, _ = scene.superpoints
        self.grains, self.to_parts = scene.contacts.shape[0], features.pooling(part)
        self.part_of_grain = np.empty(self.grains, np.int32)
        self.part_of_grain[grain] = part
        self.photographed = False if features.photographed is None else group_any(part, features.photographed)
        self.traits = {name: _scaled(name, scene.trait(name)) for name in TRAITS if name in scene.traits}


def appearance(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """How much each part looks like each sense."""
    products = clues.features.row_products(np.stack([sense.vector for sense in senses]))
    own = cosines = clues.to_parts @ (clues.features.weights @ products)
    # A patch's feature is tinged by what is around it. Look-alikes elsewhere have other surroundings,
    # while a rare thing resembles only itself and is left as it was.
    for _ in range(PEER_ROUNDS):
        cosines = (1 - weights.peers) * own + weights.peers * (clues.scene.peers @ cosines)
    cosines = cosines - np.array([weights.vagueness * sense.vagueness for sense in senses], np.float32)
    sharpness = np.where(clues.photographed, weights.photos, weights.renders).astype(np.float32)
    return (sharpness * cosines.T)[:, clues.part_of_grain]


def expectations(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """Against grains whose traits lie outside a sense's usual ranges. A trait that is absent or NaN costs nothing."""
    misfit = np.zeros((len(senses), clues.grains), np.float32)
    for row, sense in zip(misfit, senses, strict=True):
        for name, usual in sense.expectations.items():
            if name in clues.traits:
                (low, high), values = _scaled(name, np.array(usual, np.float32)), clues.traits[name]
                outside = np.fmax(np.maximum(low - values, values - high), 0)
                row += TRAITS[name].cap * np.minimum(outside / TRAITS[name].ramp, 1)
        row *= -weights.expectations * (1.0 if sense.described else sense.trust)
    return misfit


def wording(clues: Clues, senses: Sequence[Sense], weights: Weights) -> np.ndarray:
    """Against senses that nobody asked for by name."""
    return np.array([[-weights.indirect * sense.indirect] for sense in senses], np.float32)


def _scaled(trait: str, values: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(values, -0.5)) if TRAITS[trait].logarithmic else values


SOURCES: list[Callable[[Clues, Sequence[Sense], Weights], np.ndarray]] = [appearance, expectations, wording]
