"""From views to features in memory, by the same functions as `masks`, `backproject` and `fuse`, a view at a time."""

from collections.abc import Iterable

from ou3d.features.backproject import backproject
from ou3d.features.fuse import fuse
from ou3d.features.masks import Masker
from ou3d.files.layouts import Features, Scene, View
from ou3d.settings import Fusing
from ou3d.views.projection import Projector


def lift(scene: Scene, project: Projector, views: Iterable[View], masker: Masker, fusing: Fusing) -> Features:
    masked = ((view, masker(scene, view)) for view in views)
    pairs = ((masks, backproject(scene, project, view, masks)) for view, masks in masked)
    return fuse(scene, masker.encoder.space, pairs, fusing)
