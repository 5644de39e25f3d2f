"""Examples, and what was learnt from them."""

from dataclasses import dataclass

import numpy as np

from ou3d.core.hub import Space

UNMARKED = -1  # the label of grains that only show what else there is


@dataclass(frozen=True)
class Marks:
    """Places that a user has given a class, in the user's own coordinates."""

    names: tuple[str, ...]  # of the classes, as written
    spots: np.ndarray  # float64 [spots, 3]; a z of NaN means what is seen from above
    spot_names: np.ndarray  # int32 [spots], positions in the names
    areas: np.ndarray  # uint8: a collection of polygons as WKB, or nothing
    area_names: np.ndarray  # int32 [areas], positions in the names
    crs: str | None = None  # WKT; absent for the cloud's own coordinates


@dataclass(frozen=True)
class Samples:
    """Marked grains, and some others: what each is, what the words made of it, and what it is like."""

    label: np.ndarray  # int32 [samples]: 0 for none of the classes, i for the i-th; or UNMARKED
    place: np.ndarray  # float64 [samples, 3], in the cloud's frame as metres
    log_odds: np.ndarray  # float32 [samples, 1 + classes], without examples
    aspects: dict[str, np.ndarray]  # float32 [samples, width] each: shape, appearance, colour and so on

    @property
    def marked(self) -> int:
        return int((self.label != UNMARKED).sum())


@dataclass(frozen=True)
class Lesson:
    """All that is needed to correct another cloud in the same way."""

    classes: tuple[str, ...]
    exhaustive: bool  # they were asked for as all there is, and not looked for
    scene_kind: str
    version: str  # changes with the meaning of the aspects, as when the shape network does
    space: Space
    marks: Marks
    samples: Samples
