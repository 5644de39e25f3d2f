"""Points seen without perspective. They are projected once, and can then be painted in any colours."""

import numpy as np
from PIL import Image
from scipy import ndimage

from ou3d.core.errors import UserError
from ou3d.settings.delivery import Framing
from ou3d.views.aim import heading, looking

PAPER = (255, 255, 255)
STRAYS = 0.05  # per cent of the points, on each side, that may lie outside the picture


class Canvas:
    def __init__(self, xyz: np.ndarray, framing: Framing, including: np.ndarray | None = None) -> None:
        """The frame holds the points, bar far strays, and any places in `including` [M, 3]."""
        self.rotation = looking(heading(framing.azimuth, min(framing.dip, 89.0)))
        if framing.dip == 90:  # straight down, with the azimuth at the top
            right = self.rotation[0]
            self.rotation = np.stack([right, np.cross([0, 0, -1], right), [0, 0, -1]])
        point = np.arange(len(xyz))
        if framing.ceiling is not None:
            point = point[xyz[:, 2] <= _bounds(xyz)[0, 2] + framing.ceiling]
            if not len(point):
                raise UserError(f"nothing lies under a ceiling of {framing.ceiling} m; give a higher --ceiling")
        turned = xyz[point] @ self.rotation.T
        corners = _bounds(turned) if including is None else np.vstack([_bounds(turned), including @ self.rotation.T])
        self.corner, extent = corners.min(0)[:2], np.ptp(corners, axis=0)[:2]
        self.pixel = float(max(extent.max(), 1e-3) / (framing.size - 1))  # metres
        self.width, self.height = (np.round(extent / self.pixel).astype(int) + 1).tolist()
        self.index, depth = self._nearest_points(turned, point)
        self.light = _light(depth / self.pixel)

    def project(self, xyz: np.ndarray) -> np.ndarray:
        """Pixel coordinates [N, 2]."""
        return (xyz @ self.rotation[:2].T - self.corner) / self.pixel + 0.5

    def paint(self, colours: np.ndarray, relief: float = 1.0) -> Image.Image:
        """The picture, given a colour for each point."""
        shaded = colours[self.index] * (1 + relief * (self.light[..., None] - 1))
        return Image.fromarray(np.where(self.index[..., None] >= 0, shaded.clip(0, 255), PAPER).astype(np.uint8))

    def _nearest_points(self, turned: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The point shown in each pixel (-1 for none) and its depth."""
        u, v = np.floor((turned[:, :2] - self.corner) / self.pixel + 0.5).T
        inside = (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height)
        pixel, depth, point = (v * self.width + u)[inside].astype(np.int64), turned[inside, 2], point[inside]
        front, index = np.full(self.width * self.height, np.inf), np.full(self.width * self.height, -1)
        np.minimum.at(front, pixel, depth)
        wins = depth == front[pixel]
        index[pixel[wins]] = point[wins]
        front, index = front.reshape(self.height, -1), index.reshape(self.height, -1)

        # An opening seals the gaps in a surface, and so hides what is behind it, without widening it as splats do.
        hit = index >= 0
        spacing = np.median(ndimage.uniform_filter(hit.astype(np.float32), 41)[hit]) ** -0.5  # pixels
        window = 2 * round(spacing / 1.3) + 1
        seen = hit & (front <= ndimage.grey_opening(front, window) + 2 * window * self.pixel)
        distance, nearest = ndimage.distance_transform_edt(~seen, return_indices=True)
        # Small holes are filled. Large ones, such as water, stay open up to their rim.
        hole = ndimage.binary_propagation(distance > 6 * spacing, mask=distance > 2 * spacing)
        return np.where(hole, -1, index[tuple(nearest)]), front[tuple(nearest)]


def _bounds(xyz: np.ndarray) -> np.ndarray:
    """[2, 3]: the lowest and highest coordinates, or a little beyond nearly all the points if that is less."""
    low, high = np.percentile(xyz[:: len(xyz) // 200_000 + 1], [STRAYS, 100 - STRAYS], axis=0, method="nearest")
    near = ((xyz >= low - 0.1 * (high - low)) & (xyz <= high + 0.1 * (high - low))).all(axis=1)
    return np.stack([xyz[near].min(0), xyz[near].max(0)]) if near.any() else np.stack([low, high])


def _light(depth: np.ndarray) -> np.ndarray:
    """Brightness about 1 from depth in pixels: lit from the top left, and darker at the foot of what stands higher."""
    depth = (depth - np.median(depth)).astype(np.float32)
    slope = ndimage.gaussian_filter(depth, 1.2, (1, 0)) + ndimage.gaussian_filter(depth, 1.2, (0, 1))
    sunk = np.maximum(depth - ndimage.gaussian_filter(depth, 4), 0)
    return (1 - 0.16 * np.tanh(slope - np.median(slope))) * (1 - 0.3 * np.tanh(sunk / 8))
