"""The cloud drawn over a photo, to check a pose by eye."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from ou3d.files.atomic import atomic
from ou3d.files.layouts import View
from ou3d.views.projection import Projector

NEAR_TO_FAR = np.array([(255, 40, 40), (255, 230, 0), (0, 220, 90), (0, 200, 255), (150, 70, 255)])


def overlay(project: Projector, view: View) -> np.ndarray:
    """The photo, with a dot on each point that it sees: red for the nearest, violet for the furthest."""
    _, pixel, depth = project.seen_in(view)
    rank, stops = depth.argsort().argsort(), np.linspace(0, len(depth), len(NEAR_TO_FAR))
    colour = np.stack([np.interp(rank, stops, channel) for channel in NEAR_TO_FAR.T], axis=1)
    picture, (row, column) = view.rgb.copy(), np.divmod(pixel, view.camera.width)
    for up, left in np.ndindex(2, 2):
        picture[np.maximum(row - up, 0), np.maximum(column - left, 0)] = colour
    return picture


def write_overlay(folder: Path, name: str, project: Projector, view: View) -> None:
    with atomic(folder / (re.sub(r"[/\\]", "_", name) + ".png")) as partial:
        Image.fromarray(overlay(project, view)).save(partial)
