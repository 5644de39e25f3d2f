"""The runs and scores of discover_table.sh, in one process so that each cloud is read once. Features come on stdin."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import typer

from ou3d.commands import console
from ou3d.commands.jobs import input_paths
from ou3d.core.errors import UserError
from ou3d.core.fingerprint import code_fingerprint
from ou3d.evaluation.matching import Tally, by_name, hungarian
from ou3d.evaluation.scoring import report
from ou3d.files.clouds import read_classification
from ou3d.files.layouts import Features, Scene
from ou3d.files.layouts.langtail import Adapter, Prototypes
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.langtail.adapter import adapt
from ou3d.langtail.cluster import BankFile, cluster_features, write_prototypes
from ou3d.langtail.predict import Discovered
from ou3d.langtail.train_adapter import learn_adapter
from ou3d.language.scheme import Scheme, read_scheme
from ou3d.settings import Computing, Querying
from ou3d.settings.langtail import Clustering, Learning

COLUMNS = ("mIoU", "head", "middle", "tail", "named")


class KeptStage(Stage):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "features")
        self.read = cache(self.read)


class Trials:
    """Each method gives the figures of `COLUMNS`."""

    def __init__(self, stages: list[Stage], scheme: Scheme, spare: Path) -> None:
        self.stages, self.scheme, self.spare = stages, scheme, spare
        self.codes = [read_classification(stage.cloud.locate(), stage.cloud.reading) for stage in stages]

    def clustered(self, clustering: Clustering, seed: int) -> list[float]:
        return self._queried(None, cluster_features(self.stages, replace(clustering, seed=seed), None))

    def trained(self, clustering: Clustering, learning: Learning, bank: Path, seed: int) -> list[float]:
        settings = replace(clustering, seed=seed), replace(learning, seed=seed)
        return self._queried(*learn_adapter(self.stages, BankFile(bank, self.stages), *settings))

    def masks(self, path: Path, _: int) -> list[float]:
        bank, scenes = BankFile(path, self.stages), [stage.read("scene", Scene) for stage in self.stages]
        labels = (
            np.append(bank.entities(number, len(scene.xyz)) + 1, 0)[scene.voxel_of_point]
            for number, scene in enumerate(scenes)
        )
        return self._scored(labels, bank.bank.phrases)

    def _queried(self, adapter: Adapter | None, prototypes: Prototypes) -> list[float]:
        with create_stage(self.spare, Recipe("prototypes", None)) as writer:
            write_prototypes(writer, prototypes)
        classes = Discovered(self.spare, len(self.scheme.classes), Querying(), Computing())

        def label(stage: Stage) -> np.ndarray:
            scene, features = stage.read("scene", Scene), stage.read("features", Features)
            return classes.label(scene, adapt(scene, features, adapter) if adapter else features).label

        return self._scored(map(label, self.stages), classes.scheme.names)

    def _scored(self, labels: Iterable[np.ndarray], names: tuple[str, ...]) -> list[float]:
        """Head, middle and tail are thirds of the classes, by their points."""
        tally = Tally(self.scheme)
        for label, codes in zip(labels, self.codes, strict=True):
            tally.add(label, names, codes)
        match = hungarian(tally)
        classes = report([(tally, match)], "hungarian")["classes"].values()
        ious = [each["iou"] for each in sorted(classes, key=lambda each: -each["points"])]
        third = max(len(ious) // 3, 1)
        parts = ious, ious[:third], ious[third:-third] or [np.nan], ious[-third:]
        return [*map(np.mean, parts), len(match.items() & by_name(tally, {}).items())]


def rows(trials: Trials, bank: Path, aligned: Path | None, plain: Path | None) -> dict[str, Callable]:
    count = len(trials.scheme.classes)
    kmeans, flat = Clustering(str(count), method="kmeans"), Clustering(str(max(count, 20)), "both")

    def trained(clustering: Clustering = Clustering(), bank: Path = bank, **learning: float) -> Callable:
        return partial(trials.trained, clustering, Learning(**learning), bank)

    table = {
        "k-means on DINOv2's features": partial(trials.clustered, replace(kmeans, priors=False)),
        "k-means on the warm-up features": trained(kmeans, epochs=0),
        "Default": trained(),
    }
    if not (aligned and plain):
        return table
    return table | {
        "1. Two branches, one level": trained(flat, entity_weight=0),
        "2. With entities": trained(flat),
        "3. With alignment": trained(flat, aligned),
        "4. With three levels": trained(Clustering(branches="both"), aligned),
        "Default, untrained": trained(epochs=0),
        "Default, no priors": trained(Clustering(priors=False), plain),
        "The entities' masks, unmerged": partial(trials.masks, bank),
    }


def main(
    folder: Path,
    scheme: str,
    bank: Path = typer.Option(),
    seeds: str = "0 1 2",
    aligned: Path | None = None,
    plain: Path | None = None,
) -> None:
    trials = Trials([KeptStage(path) for path in input_paths(["-"])], read_scheme(scheme), folder / "prototypes.h5")
    (log := folder / "scores.tsv").touch()
    inputs = [stage.link.fingerprint for stage in (*trials.stages, Stage(bank))]
    setting = digest(code_fingerprint(), trials.scheme, inputs)  # scores under any other are passed over
    scores: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for row, seed, *figures, own in (line.split("\t") for line in log.read_text().splitlines() if line.count("\t") > 1):
        if own == setting:
            scores[row][seed] = list(map(float, figures))

    print(f"{'Mean (range) over the seeds':32}", *(f"{column:>17}" for column in COLUMNS))
    for row, run in rows(trials, bank, aligned, plain).items():
        for seed in seeds.split():
            if seed not in scores[row]:
                scores[row][seed] = run(int(seed))
                with log.open("a") as file:
                    print(row, seed, *scores[row][seed], setting, sep="\t", file=file)
        columns = np.array([scores[row][seed] for seed in seeds.split()]).T
        cells = (f"{each.mean():.1f} ({each.min():.1f}-{each.max():.1f})" for each in columns)
        print(f"{row:32}", *(f"{cell:>17}" for cell in cells), flush=True)


if __name__ == "__main__":
    console.attach()
    try:
        typer.run(main)
    except (UserError, OSError) as error:
        console.complain(error)
        sys.exit(1)
