"""An answer as the fields that go into the user's file."""

import re
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds import Labels, read_classification
from ou3d.files.clouds.classes import following
from ou3d.files.layouts import PointLabels
from ou3d.language.scheme import Scheme
from ou3d.settings import Reading, Recoding

MARKS = (8, 12)  # model key points and overlap


class Recoder:
    """Checks --set-classification and --keep at once, and applies them, --height and --objects later."""

    def __init__(self, scheme: Scheme, recoding: Recoding, scene_kind: str = "auto") -> None:
        self.scheme, self.enabled = scheme, recoding.set_classification
        self.with_height, self.with_objects, self.scene_kind = recoding.height, recoding.objects, scene_kind
        if recoding.keep is not None and not re.fullmatch(r"\s*\d{1,5}([\s,;]+\d{1,5})*[\s,;]*", recoding.keep):
            raise UserError(f"--keep {recoding.keep!r} is not a list of codes; give numbers, as in --keep 2,7")
        self.keep = [int(code) for code in re.findall(r"\d+", recoding.keep or "")]
        if self.keep and not self.enabled:
            raise UserError("--keep only limits --set-classification; give both, or neither")
        if self.enabled and (uncoded := [each.name for each in scheme.classes if each.code is None]):
            raise UserError(f"the class {uncoded[0]!r} has no code to set; use a --scheme with a code for every class")

    @property
    def codes(self) -> list[int]:
        """All that may be written."""
        classes = self.scheme.classes if self.enabled else ()
        return [code for each in classes for code in (each.code or 0, *(code for _, code in each.code_below))]

    def __call__(self, points: PointLabels, cloud: Path, reading: Reading, recipe: str) -> Labels:
        labels = Labels(points.label, points.score, self.scheme.names, recipe=recipe)
        if self.with_height:
            from ou3d.pipeline.heights import own_heights

            labels.height = own_heights(cloud, reading, points.height)
        if self.enabled:
            labels = self._coded(labels, points, cloud, reading)
        if self.with_objects:
            from ou3d.pipeline.objects import objects_of

            labels.object = objects_of(cloud, reading, labels.undoubted, labels.names, self.scene_kind)
        return labels

    def _coded(self, labels: Labels, points: PointLabels, cloud: Path, reading: Reading) -> Labels:
        height = points.height if labels.height is None else labels.height
        labels.codes = np.array([0, *(each.code for each in self.scheme.classes)], np.uint8)[points.label]
        for label, each in enumerate(self.scheme.classes, 1):
            for limit, code in each.code_below:
                labels.codes[(points.label == label) & (height < limit)] = code
        labels.recode = points.label > 0
        labels.marks = tuple(code for code in MARKS if code not in self.codes)  # a scheme may have its own use
        labels.class_codes = tuple(each.every_code for each in self.scheme.classes)
        if self.keep:
            kept = np.isin(old := read_classification(cloud, reading), self.keep)
            labels.recode &= ~kept
            labels = following(labels, old, kept, labels.class_codes)
        return labels
