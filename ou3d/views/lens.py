"""Where a real camera puts a ray: unequal focal lengths, a principal point, and OpenCV's two models of distortion."""

import torch

from ou3d.files.layouts import Camera

WIDEST_ANGLE = 1.55  # radians from the axis; depth is measured along it, so nothing at 90° can be drawn


def is_ideal(camera: Camera) -> bool:
    return camera.focal_y is None and camera.centre is None and not (camera.distortion or camera.fisheye)


def intrinsics(camera: Camera) -> tuple[float, float, float, float]:
    """Both focal lengths and the principal point."""
    return camera.focal, camera.focal_y or camera.focal, *(camera.centre or (camera.width / 2, camera.height / 2))


def to_pixels(camera: Camera, x: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """u and v of the rays (x, y, 1); u is NaN for those that the lens does not take in."""
    fx, fy, cx, cy = intrinsics(camera)
    square = x * x + y * y
    stretch = _stretch(camera, square)
    p1, p2 = camera.distortion[2:4] if camera.distortion else (0, 0)
    u = x * stretch + 2 * p1 * x * y + p2 * (square + 2 * x * x)
    v = y * stretch + 2 * p2 * x * y + p1 * (square + 2 * y * y)
    return (fx * u + cx).where(square <= widest_ray(camera) ** 2, torch.nan), fy * v + cy


def widest_ray(camera: Camera) -> float:
    """The tangent of an angle just beyond the image's corners, or of that at which the lens model turns back.

    The polynomials are fitted within the image. Further out they would fold points from far aside into it.
    """
    fx, fy, cx, cy = intrinsics(camera)
    corner = abs(complex(max(cx, camera.width - cx) / fx, max(cy, camera.height - cy) / fy))
    rays = torch.linspace(0, WIDEST_ANGLE, 1000, dtype=torch.float64).tan()
    radii = rays * _stretch(camera, rays**2)
    useful = (radii.diff() > 0) & (radii[:-1] < 1.1 * corner)  # the tenth leaves room for the tangential terms
    return float(rays[useful.cumprod(0).sum()])


def _stretch(camera: Camera, square: torch.Tensor) -> torch.Tensor:
    """The radial factor for rays whose squared distance from the axis is `square`."""
    if camera.fisheye:
        radius = square.sqrt().clamp(min=1e-8)
        angle = radius.atan()
        return angle * _series(angle**2, camera.fisheye) / radius
    k1, k2, _, _, k3, *below = camera.distortion or (0,) * 8
    return _series(square, (k1, k2, k3)) / _series(square, tuple(below))


def _series(value: torch.Tensor, factors: tuple[float, ...]) -> torch.Tensor:
    return sum((factor * value**power for power, factor in enumerate(factors, 1) if factor), torch.ones_like(value))
