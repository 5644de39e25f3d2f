"""Whether each object is what a phrase names, or rather something else that ou3d knows."""

from dataclasses import replace

import numpy as np

from ou3d.evidence.sources import Clues, shape_logits, shares_of
from ou3d.evidence.weights import Weights
from ou3d.language.knowledge import Concept, Knowledge, Meaning
from ou3d.language.senses import Sense
from ou3d.objects.candidates import Candidates
from ou3d.objects.fit import fit_of_size

SURE = 3.0  # log-odds at most, for an object of a usual size
SHARPNESS = 100.0  # log-odds per unit of cosine: about the scale that such encoders are trained at
FAINT = 0.02  # a cosine that any phrase reaches somewhere
DOUBT = 0.02  # added to the chance of a shape
RARE = 1.0  # log-odds against a phrase that is not a known word, or that shape alone cannot tell
VISIBLE = {"length": 10, "width": 5}  # in voxels, of the smallest thing that appearance alone can tell


def verdicts(meaning: Meaning, sense: Sense, found: Candidates, knowledge: Knowledge, weights: Weights) -> np.ndarray:
    """Log-odds [objects], from their mean shape, their mean appearance and their size."""
    clues, entries = found.clues, [(concept, word) for concept, word in knowledge.entries if concept.competes]
    senses = [sense, *(Sense(0, (word,), knowledge, concept) for concept, word in entries)]
    least = {side: (voxels * clues.scene.survey.voxel, np.inf) for side, voxels in VISIBLE.items()}
    own_size = meaning.size if meaning.trust == 1 else least
    sizes = [own_size, *(concept.size_of(word) for concept, word in entries)]

    size = np.stack([fit_of_size(each, found) for each in sizes])
    size[0] *= 1 if meaning.listed else 0.5
    chances = np.stack([found.mean(each) for each in clues.shapes])
    shape = shape_logits(chances, clues.scene.survey.profile.shapes, senses, replace(weights, doubt=DOUBT))
    visible = found.mean(clues.visible)
    looks = np.zeros_like(shape)
    if clues.has_looks:
        looks = SHARPNESS * visible * (found.cosines(np.stack([each.vector for each in senses])).T - FAINT)
    else:  # only appearance can bear out what borrows its shape from other things: a solar panel from roofs, say
        shape -= RARE * np.array([[_borrows_its_shape(each, clues)] for each in senses])
    scores = size + shape + looks
    side = np.array([1, *(_side(concept, word, meaning, knowledge) for concept, word in entries)])
    verdict = np.minimum(scores[side > 0].max(0) - scores[side < 0].max(0), SURE + size[0])
    if not meaning.listed:
        # Views show nothing of a mast, so the nearest word is all that there is to go by.
        thin = (visible < 0.5) & (meaning.trust == 1)
        return np.where(thin, verdict + RARE, np.minimum(verdict, looks[0] + size[0]) - RARE)
    if clues.has_looks and "top" not in meaning.size:  # with no relief, it has to be seen
        return np.minimum(verdict, looks[0])
    return verdict if "top" in meaning.size else verdict - RARE * _borrows_its_shape(sense, clues)


def lookalikes(meaning: Meaning, clues: Clues, knowledge: Knowledge) -> np.ndarray:
    """Flags the grains that look more like the thing than like any rival, but for places such as a car park."""
    sizes = [concept.size_of(word) for concept, word in knowledge.entries]
    counts = [
        each.competes and ("top" in size or not size) for (each, _), size in zip(knowledge.entries, sizes, strict=True)
    ]
    side = np.array([_side(concept, word, meaning, knowledge) for concept, word in knowledge.entries]) * counts
    cosines = clues.cosines(knowledge.vectors)
    return (cosines[:, side > 0].max(1) > cosines[:, side < 0].max(1).clip(FAINT / 2) + FAINT / 2)[clues.part_of_grain]


def _borrows_its_shape(sense: Sense, clues: Clues) -> bool:
    return not sense.concept or bool(np.count_nonzero(shares_of(sense.concept, clues.scene.survey.profile.shapes)) > 1)


def _side(concept: Concept, word: str, meaning: Meaning, knowledge: Knowledge) -> int:
    """1 if the word is another name for what is asked, -1 if it is a rival, and 0 if both can be true."""
    if not meaning.listed:
        return -1
    within = meaning.concept in knowledge.lineage(concept)
    asks_for_all = not meaning.narrower and meaning.word not in meaning.concept.sizes
    if within and (asks_for_all or word == meaning.word):
        return 1
    # A shed is also a building, and has a roof.
    broader = concept in knowledge.lineage(meaning.concept) and word in concept.words
    return 0 if word not in concept.sizes and (broader or (within and concept is not meaning.concept)) else -1
