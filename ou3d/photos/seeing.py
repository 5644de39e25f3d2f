"""All the views of a scene that has photos: those, and then renders of what they leave unseen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ou3d.core.progress import track
from ou3d.files.layouts import PARTS, Scene, View
from ou3d.geometry.coordinates import Coordinates
from ou3d.photos.photo import Photo
from ou3d.photos.views import photo_views
from ou3d.settings import Planning
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render_each

LEAST_UNSEEN = 0.02  # share of a scene, or of what a render shows; less can borrow from its look-alikes


@dataclass(frozen=True)
class Album:
    photos: Sequence[Photo]
    coordinates: Coordinates  # of their poses
    longest_side: int


def album_views(
    scene: Scene, project: Projector, album: Album, planning: Planning | None
) -> Iterator[tuple[Photo | None, View]]:
    """With no `planning`, there are no renders."""
    part = scene.superpoints[PARTS]
    unseen = np.ones(part.max() + 1, bool)

    def to_scene(xyz: np.ndarray) -> np.ndarray:
        return album.coordinates.metres(xyz) - scene.survey.origin

    photos, is_whole = track(album.photos, "photos", len(album.photos)), scene.core is None
    for photo, view in photo_views(project, photos, to_scene, album.longest_side, must_see=is_whole):
        unseen[part[view.index[view.index >= 0]]] = False
        yield photo, view
    if planning and unseen[part].mean() > LEAST_UNSEEN:
        for view in render_each(project, plan_cameras(scene, planning)):
            shown = part[view.index[view.index >= 0]]
            if unseen[shown].sum() > LEAST_UNSEEN * len(shown):
                yield None, view
