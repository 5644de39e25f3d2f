"""Examples as a source of evidence. It comes after the others, since it learns where they are wrong."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ou3d.evidence.aspects import Aspects, aspects_of, aspects_version
from ou3d.evidence.learner import corrected
from ou3d.evidence.marking import Marked, Marker, Places
from ou3d.files.layouts import GRAINS, Features, Scene
from ou3d.files.layouts.lessons import UNMARKED, Samples
from ou3d.geometry.groups import group_mean, group_members

PER_AREA, PER_CLASS, OTHERS = 8, 100, 2000  # the most samples; more would teach little and cost time


class Pupil:
    """A scene made ready, once, for any examples."""

    def __init__(self, scene: Scene, features: Features) -> None:
        self.scene, self.features, self.marker = scene, features, Marker(scene)

    @cached_property
    def aspects(self) -> Aspects:
        return aspects_of(self.scene, self.features)

    @property
    def version(self) -> str:
        return aspects_version(self.scene.survey.kind)

    def marked(self, places: Places, log_odds: np.ndarray) -> Marked:
        return self.marker(places, log_odds.argmax(axis=1)[self.scene.superpoints[GRAINS]])

    def study(self, marked: Marked, log_odds: np.ndarray) -> Samples:
        """A sample for each spot, and a few for each area. A tile leaves its margin to its neighbours."""
        west, south, east, north = self.scene.core or (-np.inf, -np.inf, np.inf, np.inf)
        xy = self.scene.xyz[marked.voxel, :2]
        own = np.flatnonzero(((xy >= (west, south)) & (xy < (east, north))).all(axis=1))
        chosen = own[_some(marked.mark[own], PER_AREA)]
        others = np.random.default_rng(0).choice(self.scene.voxel_of_point, OTHERS)
        voxel = np.append(marked.voxel[chosen], others[others >= 0])
        label = np.pad(marked.label[chosen], (0, len(voxel) - len(chosen)), constant_values=UNMARKED)
        grain, place = self.scene.superpoints[GRAINS][voxel], self.scene.xyz[voxel] + self.marker.origin
        aspects = {name: values[grain] for name, values in self.aspects.items()}
        return joined([Samples(label, place, log_odds[grain], aspects)])

    def recognises(self, samples: Samples) -> bool:
        """Whether the marks of a lesson may be meant for this scene, and not for another with like coordinates."""
        place = samples.place[samples.label != UNMARKED]
        local, xyz = place - self.marker.origin, self.scene.xyz
        within = ((local[:, :2] >= xyz[:, :2].min(axis=0)) & (local[:, :2] <= xyz[:, :2].max(axis=0))).all(axis=1)
        return not within.any() or bool((self.marker.voxels_at(place[within], reach=1) >= 0).mean() > 0.8)

    def taught(self, log_odds: np.ndarray, places: Places, samples: Samples | None = None) -> tuple[np.ndarray, Marked]:
        """Log-odds [grains, 1 + classes] put right, and the voxels whose class is given.

        Without `samples`, it learns from the places that lie in this scene.
        """
        marked = self.marked(places, log_odds)
        samples = samples or self.study(marked, log_odds)
        if not samples.marked:
            return log_odds, marked
        place = group_mean(self.scene.superpoints[GRAINS], self.scene.xyz) + self.marker.origin if places else None
        return corrected(log_odds, self.aspects, place, samples, self.scene.survey.profile.zoom), marked


def joined(several: Sequence[Samples]) -> Samples:
    """With the aspects that all have, and no more of a class than is needed."""
    label = np.concatenate([each.label for each in several])
    marked = label != UNMARKED
    kept = np.append(
        np.flatnonzero(marked)[_some(label[marked], PER_CLASS)],
        np.flatnonzero(~marked)[_some(0 * label[~marked], OTHERS)],
    )
    names = [name for name in several[0].aspects if all(name in each.aspects for each in several)]
    return Samples(
        label[kept],
        np.concatenate([each.place for each in several])[kept],
        np.concatenate([each.log_odds for each in several])[kept],
        {name: np.concatenate([each.aspects[name] for each in several])[kept] for name in names},
    )


def _some(group: np.ndarray, most: int) -> np.ndarray:
    """The indices of at most so many items of each group."""
    random = np.random.default_rng(0)
    return np.sort(np.concatenate([random.permutation(members)[:most] for members in group_members(group)]))
