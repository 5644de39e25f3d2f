"""`ou3d segment` as one call from Python."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.encoders.phrases import Phrases
from ou3d.files.clouds import Labels
from ou3d.files.clouds.reading import cloud_of_arrays
from ou3d.files.layouts import PointLabels
from ou3d.geometry.coordinates import Coordinates
from ou3d.language.scheme import named_scheme, read_scheme, split_phrases
from ou3d.openurban3d.extractor import FeatureExtractor
from ou3d.openurban3d.labeller import Labeller
from ou3d.pipeline.albums import albums_for
from ou3d.pipeline.segmenter import Segmenter
from ou3d.pipeline.teacher import teacher_for
from ou3d.pipeline.tiled import TiledSegmenter
from ou3d.pipeline.tiling.cut import manifest_recipe
from ou3d.pipeline.tiling.sites import Site, needs_tiles
from ou3d.scenes import SceneSource, prepare_cloud
from ou3d.settings import Computing, Fusing, Masking, Picking, Planning, Preparing, Querying, Reading, settings_from
from ou3d.settings.teaching import Teaching
from ou3d.settings.tiling import Tiling

Words = str | Sequence[str] | None
OF_MODEL = (Planning, Masking, Fusing, Computing)
OF_CALL = (Querying, Teaching, Reading, Preparing, Picking, Tiling)


class Model:
    """Keeps its models loaded, for any number of clouds and words. Options have the command's names and defaults."""

    def __init__(self, **options: Any) -> None:
        self.extractor = FeatureExtractor(*settings_from(options, *OF_MODEL))
        self.phrases = Phrases(Space.expected(self.extractor.masking.model), self.extractor.computing.device)

    def segment(
        self,
        cloud: str | os.PathLike | np.ndarray,
        classes: Words = None,
        *,
        find: Words = None,
        scheme: str | os.PathLike | None = None,
        rgb: np.ndarray | None = None,
        intensity: np.ndarray | None = None,
        photos: str | os.PathLike | None = None,
        **options: Any,
    ) -> Labels:
        """A label and a score for each point of a file, or of coordinates [N, 3] with any `rgb` and `intensity`."""
        if [classes is None, find is None, scheme is None].count(False) != 1:
            raise UserError('say what to label with one of classes=["road", "tree"], find="car" or scheme="asprs"')
        words: Any = find if classes is None else classes
        phrases = split_phrases(words) if isinstance(words, str) else words
        asked = named_scheme(phrases, find is None) if scheme is None else read_scheme(str(scheme))
        options = {"preset": self.extractor.fusing.preset} | options
        querying, teaching, reading, preparing, picking, tiling = settings_from(options, *OF_CALL)
        albums = albums_for(photos, picking)
        labeller = Labeller(asked, querying, phrases=self.phrases)
        teacher = teacher_for(teaching, labeller, [Path(cloud)] if isinstance(cloud, str | os.PathLike) else [])
        segmenter = Segmenter(self.extractor, labeller, teacher=teacher, albums=albums)
        if not isinstance(cloud, str | os.PathLike):
            arrays = cloud_of_arrays(cloud, rgb, intensity, reading)
            scene = prepare_cloud(arrays, "the cloud", reading, preparing)
            label = partial(teacher.label_alone, Coordinates(arrays, reading)) if teacher else labeller.label
            points = label(scene, segmenter.features_of(scene, albums.of_arrays(arrays, reading) if albums else None))
        elif rgb is None and intensity is None:
            points = self._of_file(SceneSource(Path(cloud), reading, preparing), segmenter, tiling)
        else:
            raise UserError("a file brings its own colour and intensity; leave them out, or give coordinates")
        return Labels(np.array(points.label), np.array(points.score), asked.names)

    def _of_file(self, source: SceneSource, segmenter: Segmenter, tiling: Tiling) -> PointLabels:
        teacher, site = segmenter.teacher, Site((source.path,), source.reading)
        chosen: Segmenter | TiledSegmenter = segmenter
        with TemporaryDirectory(ignore_cleanup_errors=True) as name:
            if needs_tiles(site, tiling):
                cutting = manifest_recipe([site], source.preparing, tiling)
                chosen = TiledSegmenter(segmenter, site, cutting, site.files, Path(name), Path())
            with teacher.learning_from(lambda _: chosen.scenes(source), Path(name)) if teacher else nullcontext():
                return chosen(source)


def segment(cloud: str | os.PathLike | np.ndarray, classes: Words = None, **options: Any) -> Labels:
    """`Model().segment`, with the options of both."""
    own = {each.name for group in OF_MODEL for each in fields(group)} & options.keys()
    return Model(**{name: options.pop(name) for name in own}).segment(cloud, classes, **options)
