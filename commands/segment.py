from functools import cache
from pathlib import Path
from typing import Annotated

from ou3d.settings import Computing, Fusing, Masking, Planning, Preparing, Querying, Reading, Recoding, Wording, Writing

from .jobs import Job, input_paths, run_each
from .options import inputs


def run(
    clouds: Annotated[list[str], inputs("Point clouds, or folders of them", "CLOUD")],
    writing: Writing,
    wording: Wording,
    querying: Querying,
    recoding: Recoding,
    reading: Reading,
    preparing: Preparing,
    masking: Masking,
    planning: Planning,
    fusing: Fusing,
    computing: Computing,
) -> None:
    """Label clouds from words: the whole chain at once.

    The output is the input with two more fields: ou3d_label (0 for none, i for the i-th class) and ou3d_score.

    \b
    Examples:
      ou3d segment tile.laz -o labelled.laz --classes "ground,vegetation,building,car"
      ou3d segment tiles/ -o labelled/ --scheme asprs --set-classification
    """
    from ou3d.core.hub import Space
    from ou3d.encoders.phrases import Phrases
    from ou3d.files.clouds import CLOUD_SUFFIXES
    from ou3d.files.layouts import PointLabels
    from ou3d.files.provenance import digest
    from ou3d.labelling import Recoder
    from ou3d.language.scheme import asked_scheme
    from ou3d.openurban3d.query import Question
    from ou3d.scenes import SceneSource

    from .labelled import labelled_job

    scheme = asked_scheme(wording)
    recoder = Recoder(scheme, recoding)

    @cache
    def models() -> tuple:
        from ou3d.openurban3d.extractor import FeatureExtractor

        question = Question(scheme, Phrases(Space.of(masking.model), computing.device), preparing.scene, querying)
        return FeatureExtractor(planning, masking, fusing, computing), question

    def plan(path: Path) -> Job:
        source = SceneSource(path, reading, preparing)

        def label() -> PointLabels:
            Space.of(masking.model)
            scene = source.load()
            extract, question = models()
            return question(scene, extract(scene)).per_point(scene)

        recipe = digest(source.recipe("features", planning, masking, fusing).fingerprint, scheme, querying, recoding)
        return labelled_job(source.cloud, recipe, recoder, label, [path])

    run_each(input_paths(clouds, CLOUD_SUFFIXES), writing, plan)
