"""The examples given in the viewer. Each counts only while the words that it speaks of are asked."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.evidence.marking import Places, labels_of
from ou3d.files.marks import Spot, read_marks
from ou3d.files.stage import is_stage
from ou3d.geometry.coordinates import Coordinates
from ou3d.language.scheme import Scheme


@dataclass(frozen=True)
class Example:
    metres: np.ndarray  # [3], in the cloud's frame; a z of NaN means what is seen from above
    name: str
    denies: frozenset[str] = frozenset()  # if any, it says only that the place is none of these

    def label(self, scheme: Scheme) -> int | None:
        if self.denies:
            return 0 if self.denies >= set(scheme.names) and not scheme.exhaustive else None
        return scheme.names.index(self.name) + 1 if self.name in scheme.names else None

    def spot(self, coordinates: Coordinates) -> Spot:
        x, y, z = coordinates.own(np.nan_to_num(self.metres)).tolist()
        return x, y, z if np.isfinite(self.metres[2]) else np.nan, self.name


def denial(metres: np.ndarray, scheme: Scheme) -> Example:
    return Example(metres, f"not {' or '.join(scheme.names)}", frozenset(scheme.names))


def in_force(examples: list[Example], scheme: Scheme) -> list[Example]:
    return [each for each in examples if each.label(scheme) is not None]


def places_of(examples: list[Example], scheme: Scheme) -> Places:
    used = in_force(examples, scheme)
    return Places.of_spots([each.metres for each in used], [each.label(scheme) or 0 for each in used])


def read_examples(path: Path, scheme: Scheme, coordinates: Coordinates) -> list[Example]:
    if is_stage(path) or len((marks := read_marks(path)).areas):
        raise UserError(f"the viewer goes on from spots only; give {path} to `ou3d query`")
    places = Places.of(marks, labels_of(marks.names, scheme), coordinates)
    return [
        Example(spot, scheme.names[label - 1]) if label else Example(spot, marks.names[name], frozenset(scheme.names))
        for spot, label, name in zip(places.spots, places.spot_labels, marks.spot_names, strict=True)
    ]
