"""Score features files, alone or with a student, as rows of a Markdown table. docs/student.md describes CASES.

A score is the mean over the files, in percent, followed by the mIoU of each file.
"""

import argparse
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ou3d.core.devices import pick_device
from ou3d.encoders.phrases import Phrases
from ou3d.evaluation.scoring import metrics
from ou3d.evidence.question import Question
from ou3d.files.clouds import read_classification
from ou3d.files.layouts import Features, Scene
from ou3d.files.stage import Stage
from ou3d.language.scheme import typed_scheme
from ou3d.settings import Querying
from ou3d.settings.training import Blending


def confusion(labels: np.ndarray, codes: np.ndarray, case: dict) -> np.ndarray:
    """Rows are the true classes. One named "a|b" accepts either class asked for."""
    count = len(case["truth"])
    column = np.full(len(case["classes"]) + 1, count)
    for row, names in enumerate(case["truth"]):
        column[[case["classes"].index(name) + 1 for name in names.split("|")]] = row
    said = column[labels]
    return np.stack([np.bincount(said[np.isin(codes, true)], minlength=count + 1) for true in case["truth"].values()])


def variants(
    scene: Scene, from_2d: Features, question: Question, options: argparse.Namespace
) -> Iterator[tuple[str, Features]]:
    if not options.network:
        yield "alone", from_2d
        return
    from ou3d.features.embed import embed
    from ou3d.openurban3d.hybrid import blend
    from ou3d.training.student import Student

    from_3d = embed(scene, Student.read(options.network, pick_device()))
    words = np.stack([sense.vector for sense in question.senses])
    yield "3D", from_3d
    for alpha in options.alpha:
        yield f"α = {alpha:g}", blend(scene, from_2d, from_3d, Blending(priors=options.priors, alpha=alpha), words)
    if options.ensemble:
        yield "ensemble", blend(scene, from_2d, from_3d, Blending(priors=options.priors, rule="ensemble"), words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("features", type=Path, nargs="+")
    parser.add_argument("--title", default="")
    parser.add_argument("--network", type=Path)
    parser.add_argument("--alpha", type=float, nargs="*", default=[])
    parser.add_argument("--ensemble", action="store_true")
    parser.add_argument("--priors", action="store_true")
    options = parser.parse_args()
    cases, scores, names = tomllib.loads(options.cases.read_text()), defaultdict(list), []

    for path in options.features:
        stage = Stage(path, "features")
        names.append(stage.cloud.path.stem)
        case, codes = cases[names[-1]], read_classification(stage.cloud.locate(), stage.cloud.reading)
        scene, from_2d = stage.read("scene", Scene), stage.read("features", Features)
        seen = np.append(from_2d.seen, False)[scene.voxel_of_point]
        scheme = typed_scheme(",".join(case["classes"]))
        question = Question(scheme, Phrases(from_2d.space), scene.survey.kind, Querying(priors=options.priors))
        for variant, features in variants(scene, from_2d, question, options):
            labels = question(scene, features).per_point(scene).label
            whole, visible = (
                metrics(confusion(labels[part], codes[part], case), list(case["truth"])) for part in (..., seen)
            )
            scores[variant].append([whole["miou"], whole["macc"], whole["oa"], visible["miou"], 100 * seen.mean()])

    print("|", " | ".join(["", "mIoU", "mAcc", "OA", "mIoU, seen", "seen", *names]), "|")
    for variant, rows in scores.items():
        figures = [*np.mean(rows, axis=0), *(row[0] for row in rows)]
        print(f"| {options.title}, {variant} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
