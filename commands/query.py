from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ou3d.core.errors import UserError
from ou3d.settings import Computing, Preparing, Querying, Reading, Recoding, Wording, Writing
from ou3d.settings.teaching import Teaching
from ou3d.settings.training import Blending

from .jobs import Job, input_paths, inputs, run_each


def run(
    features: Annotated[list[str], inputs("Features files (with --prototypes from `train`, clouds too)", "FEATURES")],
    writing: Writing,
    wording: Wording,
    querying: Querying,
    teaching: Teaching,
    recoding: Recoding,
    blending: Blending,
    computing: Computing,
    reading: Reading,
    preparing: Preparing,
    prototypes: Annotated[
        Path | None, typer.Option(help="Discovered classes from `cluster` or `train`, in place of words.")
    ] = None,
    level: Annotated[
        int | None, typer.Option(help="With --prototypes: the number of classes to merge them into.", min=1)
    ] = None,
    cloud: Annotated[Path | None, typer.Option(help="Where the original cloud is, if it has moved.")] = None,
    model: Annotated[str | None, typer.Option(help="Where the features' encoder is, if it has moved.")] = None,
) -> None:
    """Label a cloud from its features and some words.

    \b
    Examples:
      ou3d query features.h5 --classes "ground,vegetation,building,car" -o labelled.laz
      ou3d query features.h5 --find "solar panel" -o panels.laz
    """
    from ou3d.files.provenance import digest
    from ou3d.pipeline.recoding import Recoder
    from ou3d.pipeline.teacher import teacher_for
    from ou3d.scenes import SceneSource, read_features, scene_kind

    from .labelled import labelled_job

    paths = input_paths(features)
    labeller: Any
    if prototypes:
        from ou3d.langtail.predict import Discovered

        if wording != Wording() or blending.network or teaching != Teaching():
            raise UserError("--prototypes brings its own classes and network; leave out words, examples and --network")
        labeller = Discovered(prototypes, level, querying, computing)
    else:
        from ou3d.openurban3d.labeller import Labeller

        labeller = Labeller(wording, querying, blending, computing, model, scene_kind(paths, preparing))
    teacher = teacher_for(teaching, labeller, paths, (), writing)
    Recoder(labeller.scheme, recoding)  # bad options fail once, not for each input
    question = (teacher or labeller).recipe

    def located(path: Path) -> SceneSource:
        labeller.check(source := SceneSource(path, reading, preparing))
        source.cloud = replace(source.cloud, path=source.cloud.locate(cloud))
        return source

    def extract(source: SceneSource) -> Any:
        return read_features(source.path)

    def plan(path: Path) -> Job:
        source = located(path)
        recipe = digest(source.recipe("labels").fingerprint, question, recoding)
        used = [path, *filter(None, [prototypes, blending.network, teaching.examples])]
        label = partial(teacher.label, extract=extract) if teacher else labeller
        recoder = Recoder(labeller.scheme, recoding, scene_kind([path], preparing) if recoding.objects else "auto")
        return labelled_job(source.cloud, recipe, recoder, lambda _: label(source), used, question)

    with teacher.learning_from(lambda path: [(located(path), extract)]) if teacher else nullcontext():
        run_each(paths, writing, plan)
