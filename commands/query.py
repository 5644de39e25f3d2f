from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from ou3d.settings import Computing, Querying, Recoding, Wording, Writing

from .jobs import Job, input_paths, run_each
from .options import inputs


def run(
    features: Annotated[list[str], inputs("Features files", "FEATURES")],
    writing: Writing,
    wording: Wording,
    querying: Querying,
    recoding: Recoding,
    computing: Computing,
    cloud: Annotated[Path | None, typer.Option(help="Where the original cloud is, if it has moved.")] = None,
    model: Annotated[str | None, typer.Option(help="Where the features' encoder is, if it has moved.")] = None,
) -> None:
    """Label a cloud from its features and some words.

    \b
    Examples:
      ou3d query features.h5 --classes "ground,vegetation,building,car" -o labelled.laz
      ou3d query features.h5 --find "solar panel" -o panels.laz
    """
    from ou3d.encoders.phrases import Phrases
    from ou3d.files.layouts import Features, PointLabels, Scene
    from ou3d.files.provenance import digest
    from ou3d.files.stage import Stage
    from ou3d.labelling import Recoder
    from ou3d.language.scheme import asked_scheme
    from ou3d.openurban3d.query import Question

    from .labelled import labelled_job

    scheme = asked_scheme(wording)
    recoder = Recoder(scheme, recoding)
    question = cache(lambda space, kind: Question(scheme, Phrases(space, computing.device, model), kind, querying))

    def plan(path: Path) -> Job:
        stage = Stage(path, "features")

        def label() -> PointLabels:
            scene, found = stage.read("scene", Scene), stage.read("features", Features)
            return question(found.space, scene.survey.kind)(scene, found).per_point(scene)

        source = replace(stage.cloud, path=stage.cloud.locate(cloud))
        return labelled_job(source, digest(stage.link, scheme, querying, recoding), recoder, label, [path])

    run_each(input_paths(features), writing, plan)
