"""OpenUrban3D's cameras (III-B): one global orbit and K x K local ones. docs/papers.md lists the corrections."""

from itertools import product

import numpy as np

from ou3d.files.layouts import Camera
from ou3d.settings import Planning
from ou3d.views.aim import heading, looking


def orbits(xyz: np.ndarray, planning: Planning) -> list[Camera]:
    low, high = np.percentile(xyz, [0.05, 99.95], axis=0)  # so that no stray point sets the box
    width, length, relief = np.maximum(high - low, 0.1)
    side, k = np.sqrt(width * length), planning.grid
    first = np.random.default_rng(planning.seed).uniform(0, planning.angle)
    angles = first + planning.angle * np.arange(round(360 / planning.angle))  # eq. 6

    def orbit(x: float, y: float, altitude: float, target: float, radius: float, footprint: float) -> list[Camera]:
        size, cameras = planning.image_size, []
        focal = size * altitude / footprint  # looking down from the anchor, the footprint would fill the picture
        for angle in angles:
            position = low + (x, y, altitude) + radius * heading(angle, 0)  # eqs. 5 and 9
            forward = low + (x, y, target) - position
            resolution = np.linalg.norm(forward) * altitude / (altitude - target) / focal
            cameras.append(Camera(looking(forward), position, focal, size, size, False, float(resolution), 1.0))
        return cameras

    cameras = orbit(width / 2, length / 2, relief + side, (relief + side) / 2, side / 4, max(width, length))  # eqs. 1-4
    places = np.arange(1, k + 1) / (k + 1) if planning.anchors == "grid" else (np.arange(k) + 0.5) / k
    altitude, radius = relief + side / (2 * k), side / (planning.radius * k)  # eqs. 7 and 8
    target = 0 if planning.aim == "ground" else altitude / 2
    for i, j in product(places, places):
        cameras += orbit(i * width, j * length, altitude, target, radius, max(width, length) / k)
    return cameras
