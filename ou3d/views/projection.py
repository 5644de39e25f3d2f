"""Which points fall in a view, where, and whether anything hides them."""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ou3d.files.layouts import Camera, Scene, View
from ou3d.views import lens

RUN = 256  # consecutive voxels are neighbours, so a run of them is culled as one
NEAREST = 0.05  # metres from a pinhole
WIDEST_SPLAT = 12  # pixels of radius
STEEPEST = 2.5  # depth gained per unit across the image by a surface that still counts as seen


class Seen(NamedTuple):
    """The points that pass a view's depth test."""

    point: torch.Tensor
    pixel: torch.Tensor
    depth: torch.Tensor


@dataclass(frozen=True)
class Projected:
    point: torch.Tensor  # int64 [P]
    pixel: torch.Tensor  # int64 [P], row * width + column
    depth: torch.Tensor  # float32 [P], metres
    radius: torch.Tensor  # int64 [P], pixels that a splat needs to close the gaps around it
    tolerance: torch.Tensor  # float32 [P], metres

    def visible(self, depth_map: torch.Tensor) -> torch.Tensor:
        """The depth test. A splat carries a slope's nearest depth across its width, which sets the tolerance."""
        return (self.depth - depth_map.take(self.pixel)).abs() <= self.tolerance

    def seen(self, depth_map: torch.Tensor) -> Seen:
        rows = self.visible(depth_map).nonzero()[:, 0]
        return Seen(*(part.index_select(0, rows) for part in (self.point, self.pixel, self.depth)))


class Projector:
    """Holds the points on a device, and projects only those near each camera's field of view."""

    def __init__(self, scene: Scene, device: torch.device) -> None:
        xyz, self.spacing, self.device = scene.xyz, scene.survey.voxel, device
        self.xyz, self.rgb = torch.from_numpy(xyz).to(device), torch.from_numpy(scene.rgb).to(device)
        self.drape = scene.drape
        self.drawn: WeakKeyDictionary[View, Seen] = WeakKeyDictionary()  # spares projecting a render again
        starts = np.arange(0, len(xyz), RUN)
        low, high = np.minimum.reduceat(xyz, starts), np.maximum.reduceat(xyz, starts)
        self.corners = np.stack([np.where(choice, low, high) for choice in np.ndindex(2, 2, 2)])

    def __call__(self, camera: Camera) -> Projected:
        runs = torch.from_numpy(np.flatnonzero(self._runs_in_view(camera))).to(self.device)
        point = (runs[:, None] * RUN + torch.arange(RUN, device=self.device)).flatten()
        point = point[: int(torch.searchsorted(point, len(self.xyz)))]
        rotation, position = (self.xyz.new_tensor(part) for part in (camera.rotation, camera.position))
        east, north, up = (self.xyz.index_select(0, point) - position).T
        # Not a matrix product, which TF32 would round to 10 bits: decimetres, at the far side of a tile.
        x, y, depth = (rotation[:, :1] * east).addcmul_(rotation[:, 1:2], north).addcmul_(rotation[:, 2:], up)
        zoom = torch.full_like(depth, camera.focal) if camera.orthographic else camera.focal / depth
        if lens.is_ideal(camera):
            u, v = x * zoom + camera.width / 2, y * zoom + camera.height / 2  # eq. 11
        else:
            u, v = lens.to_pixels(camera, x / depth, y / depth)
        inside = ((u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height) & (depth > NEAREST)).nonzero()[:, 0]
        point, u, v, depth, zoom = (values.index_select(0, inside) for values in (point, u, v, depth, zoom))
        radius = (0.75 * self.spacing * zoom + 0.5).long().clamp(max=WIDEST_SPLAT)
        tolerance = STEEPEST * ((radius + 0.5) / zoom).clamp(min=self.spacing / 2)
        return Projected(point, v.long() * camera.width + u.long(), depth, radius, tolerance)

    def seen_in(self, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The voxel, pixel and depth of each point that passes a view's depth test."""
        seen = self.drawn.pop(view, None) or self(view.camera).seen(torch.from_numpy(view.depth).to(self.device))
        voxel, pixel, depth = (part.cpu().numpy() for part in seen)
        return voxel, pixel, depth

    def _runs_in_view(self, camera: Camera) -> np.ndarray:
        x, y, depth = np.moveaxis((self.corners - camera.position) @ camera.rotation.T, -1, 0)
        reach = (1 if camera.orthographic else depth) / (2 * camera.focal)
        across, down = camera.width * reach, camera.height * reach
        if not lens.is_ideal(camera):
            across = down = depth * lens.widest_ray(camera)
        beyond = np.stack([x < -across, x > across, y < -down, y > down, depth < 0])
        return beyond.all(axis=1).sum(axis=0) == 0
