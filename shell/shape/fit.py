"""Print the weights of the evidence that give the truth the highest chance in fresh simulated surveys.

python shell/shape/fit.py SEED >ou3d/evidence/fitted.toml
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import cKDTree

from ou3d.core.hub import Space
from ou3d.core.vectors import softmax
from ou3d.evidence.sources import Clues
from ou3d.evidence.weights import Weights
from ou3d.geometry.prepare import prepare
from ou3d.geometry.survey import measure_survey
from ou3d.openurban3d.extractor import FeatureExtractor
from ou3d.openurban3d.labeller import Labeller
from ou3d.settings import DEFAULT_MODEL, Wording
from ou3d.town.rarities import aerial_survey
from ou3d.town.rays import Scan
from ou3d.town.world import Kind
from ou3d.training.lessons import points_of

SURVEYS, POINTS, TRIALS = 24, 16_000, 40
FREE = ("shape", "contacts", "kindred")  # not the expectations: they tell a bush from a tree, which is not asked here
QUESTIONS = (  # each phrase, and what it is a right answer for
    {"ground": "GROUND ROAD PAVEMENT", "vegetation": "VEGETATION", "building": "BUILDING"},
    {
        "road": "ROAD PAVEMENT",
        "grass": "GROUND",
        "bare soil": "GROUND PAVEMENT",
        "water": "WATER",
        "tree": "VEGETATION",
        "building": "BUILDING",
        "bridge": "BRIDGE",
        "car": "VEHICLE",
        "fence": "FENCE",
        "power line": "WIRE",
        "pylon": "PYLON POLE",
    },
)


def coloured_from_above(scan: Scan, random: np.random.Generator) -> Scan:
    """As from an orthophoto, which is blurred and displaced, and gives the ground the colour of the tree over it."""
    tops = scan[scan.first]
    near = cKDTree(tops.xyz[:, :2]).query(scan.xyz[:, :2] + random.normal(0, 0.3, 2), 4)[1]
    return replace(scan, rgb=tops.rgb[near].mean(1).astype(np.uint8))


def trials(seed: int, colour: bool, extract: FeatureExtractor) -> list[tuple]:
    """For each survey and question: the question, the clues, its right answers, and the points [grains, kinds]."""
    labellers, found = [Labeller(Wording(classes=",".join(each))) for each in QUESTIONS], []
    for number in range(SURVEYS):
        scan, kind = aerial_survey([seed, number, 2])
        scan = scan[np.argsort(np.abs(scan.xyz[:, :2] - np.median(scan.xyz[:, :2], 0)).max(1))[:POINTS]]
        if number % 2:
            scan = coloured_from_above(scan, np.random.default_rng([seed, number]))
        points = replace(points_of(scan), rgb=scan.rgb if colour else None)
        scene = prepare(points, measure_survey(points, kind))
        clues = Clues(scene, labellers[0].without_looking(scene, Space.of(DEFAULT_MODEL)) or extract(scene))
        counts = np.zeros((clues.grains, len(Kind)), np.float32)
        np.add.at(counts, (scene.superpoints[0][scene.voxel_of_point], scan.kind), 1 / len(scan.kind))
        for labeller, answers in zip(labellers, QUESTIONS, strict=True):
            right = np.array([[each.name in kinds.split() for each in Kind] for kinds in answers.values()], np.float32)
            found.append((labeller.question(clues.features.space, kind), clues, right, counts * right.any(0)))
    return found


def fitted(found: list[tuple], free: tuple[str, ...]) -> dict[str, float]:
    def values(logarithms: np.ndarray) -> dict[str, float]:
        return {name: getattr(Weights(), name) * float(np.exp(x)) for name, x in zip(free, logarithms, strict=True)}

    def surprise(logarithms: np.ndarray) -> float:
        weights, total = Weights(**values(logarithms)), 0.0
        for question, clues, right, counts in found:
            total -= (counts * np.log(softmax(question.log_odds(clues, weights))[:, 1:] @ right + 1e-9)).sum()
        return total / len(found)

    start = np.zeros(len(free))
    return values(minimize(surprise, start, method="COBYQA", options={"maxfev": TRIALS}).x)


if __name__ == "__main__":
    extractor = FeatureExtractor()
    print("# Written by shell/shape.sh. weights.py says what each means.")
    for table, free in ("colour", (*FREE, "renders")), ("no_colour", FREE):
        weights = fitted(trials(int(sys.argv[1]), table == "colour", extractor), free)
        print(f"\n[{table}]", *(f"{name} = {value:.3g}" for name, value in weights.items()), sep="\n", flush=True)
