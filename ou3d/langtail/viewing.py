"""2D features in memory, for the steps that are given views or a cloud in their place."""

from collections.abc import Iterable, Iterator

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import same_content
from ou3d.features.lift import lift
from ou3d.features.masks import Masker
from ou3d.files.layouts import Features, Scene, View
from ou3d.files.stage import Stage
from ou3d.settings import Fusing, Planning
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render_each


def views_of(stage: Stage) -> Iterator[View]:
    """Features from `embed` descend from views too, but from those of the clouds that taught the network."""
    if not same_content(stage.holder("views").cloud.fingerprint, stage.cloud.fingerprint):
        raise UserError(f"{stage.path} was not made from views of its cloud; give those, from `render` or `photos`")
    return stage.each("views", View)


def viewed(scene: Scene, masker: Masker, views: Iterable[View] | None = None) -> Features:
    """From these views, or else from renders."""
    project = Projector(scene, masker.encoder.device)
    return lift(scene, project, views or render_each(project, plan_cameras(scene, Planning())), masker, Fusing())
