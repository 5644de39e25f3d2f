"""What the controls are set to and what they have found, apart from how a browser is told."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError
from ou3d.language.scheme import Scheme, split_phrases, typed_scheme
from ou3d.pictures import palette
from ou3d.viewer.notebook import Example, denial, in_force, places_of
from ou3d.viewer.search import Result, Search

POINT_SIZE = 1.5  # times the spacing of the points shown
REST = ""  # stands for label 0 among the names, as no class can have it
DIMMED = np.array([[75, 75, 75]], np.uint8)  # the swatch of what does not glow


class Session:
    def __init__(
        self,
        search: Search,
        folder: Path,
        preset: Scheme | None = None,
        threshold: float | None = None,
        examples: Sequence[Example] = (),
    ) -> None:
        self.search, self.folder, self.preset = search, folder, preset
        self.result: Result | None = None
        self.words, self.forced, self.threshold, self.size = "", False, 0.0, POINT_SIZE
        self.hidden: set[str] = set()
        self.picked: int | None = None
        self.saved: Path | None = None  # holds the present result and threshold
        self.examples = list(examples)
        self.examples_saved: Path | None = None  # holds those that are in force
        self.notice = self.error = ""
        self._given_threshold = threshold
        if preset:
            self.ask(", ".join(preset.names), preset.exhaustive)

    def ask(self, words: str, forced: bool) -> None:
        """With no words, go back to the cloud's own colours. `forced` gives every point one of the classes."""
        self.forced = forced
        scheme = self._scheme(words)
        earlier = self.result
        self._answer(scheme, self.examples)
        self.words, self.error = words, ""
        if not (earlier and scheme and earlier.scheme.names == scheme.names):
            self.hidden = set()
        if self.result and (not earlier or earlier.usual_threshold != self.result.usual_threshold):
            given, self._given_threshold = self._given_threshold, None
            self.threshold = self.result.usual_threshold if given is None else given

    def set_threshold(self, threshold: float) -> None:
        if threshold != self.threshold:
            self.threshold, self.saved, self.notice = threshold, None, ""

    def set_size(self, size: float) -> None:
        self.size = size

    def show(self, name: str, shown: bool) -> None:
        self.hidden = self.hidden - {name} if shown else self.hidden | {name}

    def pick(self, origin: np.ndarray, direction: np.ndarray) -> None:
        self.picked = self.search.pick(origin, direction, self.paint()[1])

    def save(self) -> None:
        if self.result and not (self.saved and self.saved.exists()):
            self.saved = self.search.save(self.result, self.threshold, self.folder).resolve()
        self.notice = f"Saved {self.saved}" if self.saved else ""

    def teach(self, name: str) -> None:
        """Give the picked point one of the classes or, in a search, none of them."""
        if self.result and self.picked is not None:
            metres = self.search.xyz[self.picked] + np.array(self.search.scene.survey.origin)
            example = denial(metres, self.result.scheme) if name == REST else Example(metres, name)
            self._answer(self.result.scheme, [*self.examples, *in_force([example], self.result.scheme)])

    def undo(self) -> None:
        if self.result and (used := self.used_examples):
            self._answer(self.result.scheme, [each for each in self.examples if each is not used[-1]])

    def save_examples(self) -> None:
        if self.used_examples and not (self.examples_saved and self.examples_saved.exists()):
            self.examples_saved = self.search.save_examples(self.used_examples, self.folder).resolve()
        self.notice = f"Saved {self.examples_saved}" if self.examples_saved else ""

    @property
    def used_examples(self) -> list[Example]:
        return in_force(self.examples, self.result.scheme) if self.result else []

    def markers(self) -> np.ndarray:
        """Where the examples that are in force lie on this cloud."""
        if not self.used_examples:
            return self.search.xyz[:0]
        voxel = self.search.pupil.marker.voxels_at(np.array([each.metres for each in self.used_examples]))
        return self.search.scene.xyz[voxel[voxel >= 0]]

    def report(self, error: UserError) -> None:
        """The page has no options to give, so a remedy that names one is left out."""
        cause, _, remedy = str(error).rpartition("; ")
        self.error = cause if cause and re.search(r"\s--\w", f" {remedy}") else str(error)

    def paint(self) -> tuple[np.ndarray, np.ndarray]:
        """The colour of each point, and whether it is visible."""
        if not self.result:
            return self.search.rgb, np.ones(len(self.search.rgb), bool)
        colours, label = self.search.paint(self.result, self.threshold)
        return colours, np.array([name not in self.hidden for name in (REST, *self.result.scheme.names)])[label]

    def state(self) -> dict[str, Any]:
        """All that panel.js shows."""
        return {
            "cloud": self.search.cloud.path.name,
            "painted": bool(self.search.scene.painted),
            "words": self.words,
            "forced": self.forced,
            "threshold": self.threshold,
            "size": self.size,
            "legend": self._legend(self.result) if self.result else [],
            "point": None if self.picked is None else self._point(self.picked),
            "exhaustive": bool(self.result and self.result.scheme.exhaustive),
            "examples": len(self.used_examples),
            "waiting": len(self.examples) - len(self.used_examples),
            "notice": self.notice,
            "error": self.error,
        }

    def _answer(self, scheme: Scheme | None, examples: list[Example]) -> None:
        self.result = self.search.ask(scheme, places_of(examples, scheme)) if scheme else None
        self.examples, self.saved, self.examples_saved, self.notice = examples, None, None, ""

    def _scheme(self, words: str) -> Scheme | None:
        """The preset's classes keep their prompts, colours and expectations when they are asked for again."""
        if self.preset and words == ", ".join(self.preset.names):  # its names may hold separators
            classes = self.preset.classes
        elif split_phrases(words):
            known = {each.name: each for each in self.preset.classes} if self.preset else {}
            classes = tuple(known.get(each.name, each) for each in typed_scheme(words).classes)
        else:
            return None
        return Scheme(classes, self.forced and len(classes) > 1)

    def _legend(self, result: Result) -> list[dict[str, Any]]:
        swatches = [DIMMED, palette.HEAT.astype(np.uint8)] if result.glows else list(result.colours[:, None])
        rest, *classes = (
            {
                "name": name,
                "colours": [f"#{colour.tobytes().hex()}" for colour in swatch],
                "points": int(points),
                "shown": name not in self.hidden,
            }
            for name, swatch, points in zip(
                (REST, *result.scheme.names), swatches, result.counts(self.threshold), strict=True
            )
        )
        return [*classes, rest]

    def _point(self, point: int) -> dict[str, Any]:
        described: dict[str, Any] = {"phrases": self.search.best_phrases(point)}
        if self.result:
            name, score = self.search.verdict(self.result, point)
            described |= {"name": name, "score": score, "labelled": bool(np.float32(score) >= self.threshold)}
        return described
