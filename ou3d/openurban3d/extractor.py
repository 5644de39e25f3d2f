"""The whole of OpenUrban3D's 2D path in memory: the same functions as the stage commands, one view at a time."""

from collections.abc import Iterator

from ou3d.core.devices import pick_device
from ou3d.core.progress import track
from ou3d.files.layouts import Features, Hits, Masks, Scene
from ou3d.openurban3d.backproject import backproject
from ou3d.openurban3d.fuse import fuse
from ou3d.openurban3d.masks import Masker
from ou3d.settings import Computing, Fusing, Masking, Planning
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render


class FeatureExtractor:
    """Scene in, features out. Its models load once."""

    def __init__(
        self,
        planning: Planning = Planning(),
        masking: Masking = Masking(),
        fusing: Fusing = Fusing(),
        computing: Computing = Computing(),
    ) -> None:
        self.planning, self.fusing, self.device = planning, fusing, pick_device(computing.device)
        self.masker = Masker(masking, self.device)

    def __call__(self, scene: Scene) -> Features:
        return fuse(scene, self.masker.encoder.space, self._observe(scene), self.fusing)

    def _observe(self, scene: Scene) -> Iterator[tuple[Masks, Hits]]:
        cameras, projector = plan_cameras(scene, self.planning), Projector(scene, self.device)
        for camera in track(cameras, "views", len(cameras)):
            view = render(projector, camera)
            masks = self.masker(scene, view)
            yield masks, backproject(scene, projector, view, masks)
