"""A splatting z-buffer in plain PyTorch, for any device."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from ou3d.core.progress import track
from ou3d.files.layouts import RENDER, Camera, Drape, View
from ou3d.views.projection import Projected, Projector

EMPTY = 0x7F800000_FFFFFFFF  # infinite depth in the high half, index -1 in the low
BACKGROUND = (110.0, 115.0, 120.0)


def render_each(project: Projector, cameras: Sequence[Camera]) -> Iterator[View]:
    return (render(project, camera) for camera in track(cameras, "views", len(cameras)))


def render(project: Projector, camera: Camera) -> View:
    projected = project(camera)
    depth, index = z_buffer(projected, camera.height, camera.width)
    # Every visible point adds to the colour: the nearest alone would alias far views and shingle near ones.
    seen = projected.seen(depth)
    sums = torch.zeros(4, depth.numel(), device=project.device)
    sums.index_add_(1, seen.pixel, F.pad(project.rgb.index_select(0, seen.point).T.float(), (0, 0, 0, 1), value=1))
    rgb = _interpolate(sums.view(4, *depth.shape), 0.45 * project.spacing / camera.resolution)
    picture = rgb.round().byte().permute(1, 2, 0).cpu().numpy()
    if project.drape and camera.orthographic and np.allclose(camera.rotation, np.diag([1, -1, -1])):
        picture = _under(project.drape, picture, camera)
    view = View(camera, picture, depth.cpu().numpy(), index.cpu().numpy(), RENDER)
    project.drawn[view] = seen
    return view


def _under(drape: Drape, picture: np.ndarray, camera: Camera) -> np.ndarray:
    """A view from straight above, with the orthophoto itself wherever there is one."""
    image, size = Image.fromarray(np.ascontiguousarray(picture)), np.array([camera.width, camera.height])
    side = drape.rgba.shape[1] * drape.resolution * camera.focal
    corners = drape.squares * side - camera.position[:2] * (1, -1) * camera.focal + size / 2
    low, high = np.rint([corners, corners + side]).astype(int)
    for number in np.flatnonzero(((high > low) & (high > 0) & (low < size)).all(axis=1)):
        square = Image.fromarray(drape.rgba[number]).resize((high - low)[number].tolist())
        image.paste(square, low[number].tolist(), square)
    return np.array(image)


def z_buffer(projected: Projected, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Depth and index of the nearest square splat at each pixel; infinity and -1 where there is none."""
    # Positive floats sort as their bits do, so one minimum finds the depth and its point together.
    packed = projected.depth.view(torch.int32).long() << 32 | projected.point
    front = packed.new_full((height, width), EMPTY)
    # Drawing the widest splats first, and growing everything by a pixel at a time, costs per pixel, not per splat.
    for radius in range(int(projected.radius.max()) if len(packed) else 0, -1, -1):
        if (due := projected.radius == radius).any():
            front.view(-1).scatter_reduce_(0, projected.pixel, packed.where(due, EMPTY), "amin")
        if radius:
            front = _grow(_grow(front, 0), 1)
    return (front >> 32).int().view(torch.float32), front.int()


def _grow(front: torch.Tensor, axis: int) -> torch.Tensor:
    grown, length = front.clone(), front.shape[axis] - 1
    for source in (0, 1):
        target = grown.narrow(axis, 1 - source, length)
        torch.minimum(target, front.narrow(axis, source, length), out=target)
    return grown


def _interpolate(sums: torch.Tensor, sigma: float) -> torch.Tensor:
    """Colour [3, H, W] from weighted sums [4, H, W]: a Gaussian mean, with gaps filled from ever wider ones."""
    image = sums[None].contiguous(memory_format=torch.channels_last)
    if sigma > 0.3:
        reach = int(np.ceil(2.5 * sigma))
        bell = torch.exp(-0.5 * (torch.arange(-reach, reach + 1, device=sums.device) / sigma) ** 2).expand(4, 1, 1, -1)
        image = F.conv2d(F.conv2d(image, bell, padding="same", groups=4), bell.mT, padding="same", groups=4)
    pyramid = [image]
    for _ in range(5):
        pyramid.append(F.avg_pool2d(pyramid[-1], 2, ceil_mode=True))
    colour = image.new_tensor(BACKGROUND).view(1, 3, 1, 1)
    for level in reversed(pyramid):
        wider = F.interpolate(colour, level.shape[2:], mode="bilinear")
        colour = (level[:, :3] + 0.01 * wider) / (level[:, 3:] + 0.01)
    return colour[0]
