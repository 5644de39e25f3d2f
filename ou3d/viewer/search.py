"""A features file held in memory with its text model, to be asked one question after another."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.core.vectors import normalised
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.examples import Pupil
from ou3d.evidence.marking import Places
from ou3d.evidence.question import FIND_THRESHOLD, Answer
from ou3d.files.clouds import Labels, labelled_suffix, write_labelled
from ou3d.files.layouts import Features, Scene
from ou3d.files.marks import write_spots
from ou3d.files.stage import Stage, is_stage
from ou3d.geometry.coordinates import Coordinates, survey_coordinates
from ou3d.language.knowledge import read_concepts
from ou3d.language.scheme import Scheme
from ou3d.objects.judge import Judge
from ou3d.pictures import palette
from ou3d.settings import Querying
from ou3d.viewer.notebook import Example

PICK_ANGLE = 0.004  # radians: how near a click must come, a few pixels


@dataclass(frozen=True)
class Result:
    scheme: Scheme
    answer: Answer  # before any threshold
    colours: np.ndarray  # uint8 [1 + classes, 3]
    points: np.ndarray  # [places]: how many of the cloud's points each holds

    @property
    def usual_threshold(self) -> float:
        return 0.0 if self.scheme.exhaustive else FIND_THRESHOLD

    @property
    def glows(self) -> bool:
        return len(self.scheme.classes) == 1

    def labels(self, threshold: float) -> np.ndarray:
        return self.answer.label * (self.answer.score >= threshold)

    def counts(self, threshold: float) -> np.ndarray:
        return np.bincount(self.labels(threshold), self.points, len(self.colours)).astype(int)


class Search:
    def __init__(
        self,
        path: Path,
        most_points: int = 1_000_000,
        querying: Querying = Querying(),
        device: str = "auto",
        model: str | None = None,
        cloud: Path | None = None,
    ) -> None:
        stage = Stage(path, "features")
        self.cloud, self.moved_to, self.querying = stage.cloud, cloud, replace(querying, min_score=0)
        if cloud:
            self.cloud.locate(cloud)
        self.scene, features = stage.read("scene", Scene), stage.read("features", Features)
        self.features = replace(features, table=features.table.astype(np.float32))  # once, not for each phrase
        self.pupil = Pupil(self.scene, self.features)
        self.phrases = Phrases(features.space, device, model)
        self.vocabulary = [each.words[0] for each in read_concepts(self.scene.survey.kind) if each.competes]
        voxels = len(self.scene.xyz)
        self.shown = np.sort(np.random.default_rng(0).permutation(voxels)[:most_points])
        self.xyz, self.rgb = self.scene.xyz[self.shown], self.scene.rgb[self.shown]
        self.spacing = self.scene.survey.voxel * (voxels / len(self.shown)) ** 0.5
        self._points = np.bincount(self.scene.voxel_of_point + 1, minlength=voxels + 1)[1:]
        self._dimmed = palette.dimmed(self.rgb)
        self._texture = np.clip(0.45 + self._dimmed[:, :1] / np.float32(200), 0, 1)  # flat colours would hide all shape

    def warm_up(self) -> None:
        """Load the text model now, so that the first new phrase is as quick as the rest."""
        self.phrases.load()
        self.phrases(self.vocabulary, self.scene.survey.kind)

    @cached_property
    def coordinates(self) -> Coordinates:
        return survey_coordinates(self._original(), self.cloud.reading)[0]

    def ask(self, scheme: Scheme, places: Places | None = None) -> Result:
        if places and not self.querying.with_priors:
            raise UserError("this viewer judges by appearance alone; start it with priors to give it examples")
        question = Judge(scheme, self.phrases, self.scene.survey.kind, self.querying)
        taught = partial(self.pupil.taught, places=places) if places else None
        answer = question(self.scene, self.features, taught=taught)
        self.vocabulary = list(dict.fromkeys([*self.vocabulary, *(each.prompts[0] for each in scheme.classes)]))
        points = np.bincount(answer.place_of_voxel, self._points, len(answer.label))
        return Result(scheme, answer, palette.class_colours(scheme.names, scheme), points)

    def paint(self, result: Result, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """The colour and label of each point shown. One phrase glows by its score; several are coloured by class."""
        label, place = result.labels(threshold), result.answer.place_of_voxel[self.shown]
        if not result.glows:  # the rest is pale, as in pictures: dimmed, it would pass for road
            return (result.colours[label[place]] * self._texture).astype(np.uint8), label[place]
        glow = (palette.ramp(result.answer.score, palette.HEAT)[place] * self._texture).astype(np.uint8)
        return np.where(label[place, None] > 0, glow, self._dimmed), label[place]

    def verdict(self, result: Result, point: int) -> tuple[str, float]:
        """The likeliest class of a point shown, and its score. One that was marked as none of them has none."""
        place = result.answer.place_of_voxel[self.shown[point]]
        return ("", *result.scheme.names)[result.answer.label[place]], float(result.answer.score[place])

    def pick(self, origin: np.ndarray, direction: np.ndarray, visible: np.ndarray) -> int | None:
        """The first of the visible points that a ray passes through, as its place among those shown."""
        offset = self.xyz - origin.astype(np.float32)
        along = offset @ normalised(direction).astype(np.float32)
        aside = np.linalg.norm(offset - np.outer(along, normalised(direction).astype(np.float32)), axis=1)
        hit = np.flatnonzero(visible & (along > 0) & (aside < np.maximum(self.spacing, PICK_ANGLE * along)))
        return int(hit[along[hit].argmin()]) if len(hit) else None

    def best_phrases(self, point: int, most: int = 5) -> list[tuple[str, float]]:
        """The built-in and typed phrases that a point looks most like, with their cosines."""
        feature = self.features.vectors(self.features.unit_of_voxel[self.shown[[point]]])[0]
        cosines = self.phrases(self.vocabulary, self.scene.survey.kind) @ normalised(feature)
        return [(self.vocabulary[i], float(cosines[i])) for i in np.argsort(-cosines)[:most]]

    def save(self, result: Result, threshold: float, folder: Path) -> Path:
        """Write what `ou3d query` would, under a new name made from the cloud's and the words."""
        if is_stage(self.cloud.path):
            raise UserError("these features belong to a tile; label tiles with `ou3d query` and `ou3d merge`")
        source = self._original()
        points = replace(result.answer, label=result.labels(threshold)).per_point(self.scene)
        words = "-".join(re.findall(r"\w+", " ".join(result.scheme.names)))[:40] or "labelled"
        target = self._new_path(folder, words, labelled_suffix(source))
        write_labelled(source, target, Labels(points.label, points.score, result.scheme.names), self.cloud.reading)
        return target

    def save_examples(self, examples: list[Example], folder: Path) -> Path:
        spots = [each.spot(self.coordinates) for each in examples]
        write_spots(target := self._new_path(folder, "examples", ".csv"), spots)
        return target

    def _original(self) -> Path:
        try:
            return self.cloud.locate(self.moved_to)
        except UserError as error:
            path = self.moved_to or self.cloud.path
            raise UserError(f"{path} has moved or changed; put the original there, and try again") from error

    def _new_path(self, folder: Path, words: str, suffix: str) -> Path:
        names = (f"{self.cloud.stem}.{words}{f'.{number}' * (number > 1)}{suffix}" for number in count(1))
        return next(folder / name for name in names if not (folder / name).exists())
