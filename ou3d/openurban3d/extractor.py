"""The whole of OpenUrban3D's 2D path in memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ou3d.core.devices import pick_device
from ou3d.files.layouts import Features, Scene, View
from ou3d.settings import Computing, Fusing, Masking, Planning
from ou3d.views.plan import plan_cameras

if TYPE_CHECKING:
    from ou3d.features.masks import Masker
    from ou3d.photos.seeing import Album


@dataclass(frozen=True)
class FeatureExtractor:
    """Scene in, features out. Its models, and torch, load once, when they are first needed."""

    planning: Planning = Planning()
    masking: Masking = Masking()
    fusing: Fusing = Fusing()
    computing: Computing = Computing()

    @cached_property
    def masker(self) -> Masker:
        from ou3d.features.masks import Masker

        return Masker(self.masking, pick_device(self.computing.device))

    def __call__(self, scene: Scene, album: Album | None = None, overview_only: bool = False) -> Features:
        from ou3d.features.lift import lift
        from ou3d.photos.seeing import album_views
        from ou3d.views.projection import Projector
        from ou3d.views.render import render_each

        project = Projector(scene, self.masker.encoder.device)
        if album:
            views: Iterable[View] = (view for _, view in album_views(scene, project, album, self.planning))
        else:
            views = render_each(project, plan_cameras(scene, self.planning, overview_only))
        return lift(scene, project, views, self.masker, self.fusing)
