from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Writing
from ou3d.settings.langtail import Clustering

from .jobs import input_paths, inputs, run_one, stage_job


def run(
    features: Annotated[list[str], inputs("Features files, all from one encoder or network", "FEATURES")],
    writing: Writing,
    clustering: Clustering,
    bank: Annotated[Path | None, typer.Option(help="An entity bank of these clouds, to name the classes.")] = None,
) -> None:
    """Discover classes in the features of some clouds, with no words and no training.

    One Ward tree over the superpoints (a sample, if there are over 30,000) is cut at each level, for their features
    and for the global patterns of their graph. `query --prototypes` labels clouds with the result.

    \b
    Example:
      ou3d cluster *.features.h5 --levels 120,80,20 -o prototypes.h5
      ou3d query tile.features.h5 --prototypes prototypes.h5 --level 8 -o labelled.laz
    """
    from ou3d.files.stage import Recipe, Stage, options_of
    from ou3d.langtail.cluster import BankFile, cluster_features, write_prototypes

    stages = [Stage(path, "features") for path in input_paths(features)]
    names = BankFile(bank, stages) if bank else None
    parents = tuple(stage.link for stage in [*stages, *([names.stage] if names else [])])
    recipe = Recipe("prototypes", None, parents, options_of(clustering))
    job = stage_job(recipe, lambda writer: write_prototypes(writer, cluster_features(stages, clustering, names)))
    run_one(job, writing)
