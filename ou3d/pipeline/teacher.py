"""Examples for a whole run: learnt once from all the scenes that hold any, and then put to every scene alike."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import fingerprint
from ou3d.evidence.examples import Pupil, joined
from ou3d.evidence.marking import Places, labels_of
from ou3d.files.atomic import check_target
from ou3d.files.layouts import Features, PointLabels, Scene
from ou3d.files.layouts.lessons import Lesson, Samples
from ou3d.files.marks import marks_of_rows, read_marks
from ou3d.files.provenance import digest
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by, is_stage
from ou3d.geometry.coordinates import Coordinates, survey_coordinates
from ou3d.openurban3d.labeller import Labeller
from ou3d.scenes import SceneSource, read_features, write_features
from ou3d.settings import Writing
from ou3d.settings.teaching import Teaching

log = logging.getLogger(__name__)

Extract = Callable[[SceneSource], tuple[Scene, Features]]
ScenesOf = Callable[[Path], list[tuple[SceneSource, Extract]]]
NEAR = 2.0  # metres around a cloud or a tile within which a mark may be meant for it


def teacher_for(
    teaching: Teaching, labeller: Labeller, inputs: Sequence[Path], settings: Any = (), writing: Writing = Writing()
) -> Teacher | None:
    """`inputs` and `settings` are all else that decides what is learnt."""
    if teaching.examples is None:
        if teaching.examples_class or teaching.save_lesson:
            raise UserError("--examples-class and --save-lesson need examples; give them with --examples")
        return None
    if not labeller.querying.with_priors:
        raise UserError("--no-priors and --preset paper judge by appearance alone; leave out those or --examples")
    return Teacher(teaching, labeller, inputs, settings, writing)


class Teacher:
    def __init__(
        self, teaching: Teaching, labeller: Labeller, inputs: Sequence[Path], settings: Any, writing: Writing
    ) -> None:
        given: Any = teaching.examples
        path = Path(given) if isinstance(given, str | os.PathLike) else None
        self.labeller, self.inputs, self.name = labeller, inputs, path or "the list"
        self.is_saved = path is not None and is_stage(path)
        self._learn: Callable[[], Lesson]
        self._lesson: Future[Lesson] = Future()  # so that a failure is not worked out again for each input
        self._pupils: dict[Path, Callable[[], Pupil]] = {}  # those that were studied, and wait for their labels
        self._placed: dict[Path, tuple[Places, Any]] = {}
        self._found: set[int] = set()
        if path and self.is_saved:
            if teaching.save_lesson or teaching.examples_class:
                raise UserError(f"{path} is a lesson already; leave out --save-lesson and --examples-class")
            self._lesson.set_result(lesson := self._read_lesson(path))
            self.marks, self.recipe = lesson.marks, digest(labeller.recipe, fingerprint(path))
        else:
            self.marks = read_marks(path, teaching.examples_class) if path else marks_of_rows(given)
            content = [each.tolist() if hasattr(each, "tolist") else each for each in vars(self.marks).values()]
            clouds = [fingerprint(each) for each in inputs if os.access(each, os.R_OK) and each.is_file()]
            self.recipe = digest(labeller.recipe, content, clouds, settings)
        self.labels = labels_of(self.marks.names, labeller.scheme)
        if others := [name for name, label in zip(self.marks.names, self.labels, strict=True) if not label]:
            log.info(f"the examples of {', '.join(others)[:200]} show what is not looked for")
        self._saving = Recipe("lesson", None, (), {"examples": self.recipe})
        self._save_to = teaching.save_lesson and self._due(Path(teaching.save_lesson), writing)

    @contextmanager
    def learning_from(self, scenes_of: ScenesOf, scratch: Path | None = None) -> Iterator[None]:
        """Nothing is learnt until a label is wanted. Studied features wait in `scratch`, or else are got again."""
        with ExitStack() as spills:
            self._learn = partial(self._learn_from, scenes_of, scratch, spills)
            yield
            if self._save_to:  # even if every output was there already
                self._learnt()

    def label(self, source: SceneSource, extract: Extract) -> PointLabels:
        self._learnt()
        studied = self._pupils.pop(source.path, None)
        places, _ = self._places(source)
        del self._placed[source.path]
        return self._label(studied() if studied else Pupil(*extract(source)), places)

    def label_alone(self, coordinates: Coordinates, scene: Scene, features: Features) -> PointLabels:
        pupil, places = Pupil(scene, features), Places.of(self.marks, self.labels, coordinates)
        self._learn = lambda: self._conclude([self._study(pupil, places)], pupil)
        return self._label(pupil, places)

    def _label(self, pupil: Pupil, places: Places) -> PointLabels:
        lesson, kind = self._learnt(), pupil.scene.survey.kind
        lesson.space.require(pupil.features.space)
        if kind != lesson.scene_kind:
            raise UserError(f"{self.name} was learnt on {lesson.scene_kind} scenes, not {kind}; mark these anew")
        if lesson.version != pupil.version:
            raise UserError(f"{self.name} was learnt by another version of ou3d; save it again from its examples")
        if self.is_saved and not pupil.recognises(lesson.samples):
            places = Places.of_spots()
        taught = partial(pupil.taught, places=places, samples=lesson.samples)
        return self.labeller.label(pupil.scene, pupil.features, taught)

    def _learnt(self) -> Lesson:
        if not self._lesson.done():
            try:
                self._lesson.set_result(self._learn())
            except UserError as error:
                self._lesson.set_exception(error)
        return self._lesson.result()

    def _learn_from(self, scenes_of: ScenesOf, scratch: Path | None, spills: ExitStack) -> Lesson:
        marked = {}
        for path in self.inputs:
            with suppress(*[UserError] * (len(self.inputs) > 1)):  # a bad file is reported when its turn comes
                for source, extract in scenes_of(path):
                    places, (low, high) = self._places(source)
                    if places.any_within(low - NEAR, high + NEAR):
                        marked[source.path] = source, extract
        samples, pupil = [], None
        for source, extract in marked.values():
            pupil = Pupil(*extract(source))
            samples.append(self._study(pupil, self._places(source)[0]))
            if len(marked) == 1:
                self._pupils[source.path] = lambda pupil=pupil: pupil  # type: ignore[misc]
            elif scratch:
                scratch.mkdir(parents=True, exist_ok=True)
                folder = spills.enter_context(TemporaryDirectory(prefix=".ou3d-", dir=scratch))
                with create_stage(spill := Path(folder, "features.h5"), source.recipe("features")) as writer:
                    write_features(writer, pupil.scene, pupil.features)
                self._pupils[source.path] = partial(_read_pupil, spill)
        return self._conclude(samples, pupil)

    def _places(self, source: SceneSource) -> tuple[Places, Any]:
        if source.path not in self._placed:  # placing them reads all of the cloud
            coordinates, corners = survey_coordinates(source.cloud.path, source.cloud.reading)
            self._placed[source.path] = Places.of(self.marks, self.labels, coordinates), corners
        return self._placed[source.path]

    def _study(self, pupil: Pupil, places: Places) -> Samples:
        log_odds = self.labeller.log_odds(pupil.scene, pupil.features)
        marked = pupil.marked(places, log_odds)
        self._found.update(marked.met.tolist())
        return pupil.study(marked, log_odds)

    def _conclude(self, samples: list[Samples], pupil: Pupil | None) -> Lesson:
        if not pupil or not any(each.marked for each in samples):
            raise UserError(
                f"none of the examples in {self.name} lies on the cloud; check their coordinates and the cloud's "
                "--crs, or give a lesson that --save-lesson wrote where they do lie"
            )
        if len(self._found) < (count := len(self.marks.spots) + len(self.marks.area_names)):
            log.warning(f"{count - len(self._found):,} of {count:,} examples lie on no points, and teach nothing")
        scheme, kind, space = self.labeller.scheme, pupil.scene.survey.kind, pupil.features.space
        lesson = Lesson(scheme.names, scheme.exhaustive, kind, pupil.version, space, self.marks, joined(samples))
        if self._save_to:
            with create_stage(self._save_to, self._saving) as writer:
                writer.write("lesson", lesson)
                writer.summary |= {"classes": scheme.names, "samples": lesson.samples.marked}
        return lesson

    def _read_lesson(self, path: Path) -> Lesson:
        lesson, scheme = Stage(path, "lesson").read("lesson", Lesson), self.labeller.scheme
        if (lesson.classes, lesson.exhaustive) != (scheme.names, scheme.exhaustive):
            words = f'{"--classes" if lesson.exhaustive else "--find"} "{",".join(lesson.classes)[:200]}"'
            raise UserError(f"{path} corrects other words; ask as it was asked, with {words} or the same scheme")
        return lesson

    def _due(self, path: Path, writing: Writing) -> Path | None:
        """Where the lesson is to be saved, unless it is there already."""
        if not is_stage(path):
            raise UserError(f"a lesson is HDF5 and cannot be called {path.name}; end the name in .h5")
        if writing.skip_existing and is_made_by(path, self._saving):
            return None
        if path.exists() and any(each.exists() and path.samefile(each) for each in self.inputs):
            raise UserError(f"{path} is an input; give another --save-lesson")
        if path.exists() and not writing.overwrite:
            raise UserError(f"{path} exists; replace it with --overwrite, or give another --save-lesson")
        check_target(path)
        return path


def _read_pupil(path: Path) -> Pupil:
    return Pupil(*read_features(path))
