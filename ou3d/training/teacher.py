"""Lessons from real clouds with no labels: what the network is sure of in a whole cloud, it learns to see in less."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ou3d.geometry.groups import group_cells, group_members
from ou3d.geometry.points import Points
from ou3d.geometry.recognise import recognise
from ou3d.geometry.survey import measure_survey
from ou3d.geometry.traits import greenness
from ou3d.geometry.voxels import voxelise
from ou3d.networks.shape import ShapeNetwork
from ou3d.settings.shapes import AERIAL, network_voxel
from ou3d.town.solids import turned
from ou3d.training.lessons import UNSURE, lesson

LOOKS, SURE = 3, 0.6  # turns of the cloud whose answers are averaged, and the chance that counts as sure
SELDOM_GREEN, LEAF_GREEN, DOUBT = ("building", "vehicle", "clutter"), 0.1, 0.9
VERSIONS, PIECES, SIDE = 6, 4, 90  # of a cloud; from each version; and network voxels on a piece's side


def real_lessons(points: Points, network: ShapeNetwork, random: np.random.Generator) -> Iterator[np.ndarray]:
    chance = np.mean([_look(_turned(points, random), network) for _ in range(LOOKS)], 0)
    if points.rgb is not None:  # which the network never sees, so it has something to teach
        green = (greenness(points.rgb.astype(np.float32)) / LEAF_GREEN).clip(0, 1)
        chance *= 1 - DOUBT * np.outer(green, np.isin(AERIAL, SELDOM_GREEN))
    shapes = np.where(chance.max(1) > SURE * chance.sum(1), chance.argmax(1), UNSURE)
    for version in range(VERSIONS):
        # Every other version is thinned, and some keep only the last returns.
        kept = points.usable & (random.random(len(shapes)) < 25 ** (-random.random() * (version % 2)))
        poorer = replace(_turned(points, random), usable=kept)
        if points.echo is not None and random.random() < 0.3:
            poorer = replace(poorer, usable=kept & ~points.echo, echo=None)
        rows = lesson(poorer, "aerial", shapes)
        side = SIDE * network_voxel(float(rows["size"][0]))
        pieces = group_members(group_cells((rows["xyz"][:, :2] // side).astype(np.int64)))
        sizes = np.array([len(piece) for piece in pieces], float)
        for number in random.choice(len(pieces), min(PIECES, len(pieces)), False, sizes**2 / (sizes**2).sum()):
            yield rows[pieces[number]]


def _look(points: Points, network: ShapeNetwork) -> np.ndarray:
    voxels, voxel_of_point = voxelise(points, measure_survey(points, "aerial"))
    return recognise(voxels, "aerial", network=network).shapes[voxel_of_point]


def _turned(points: Points, random: np.random.Generator) -> Points:
    return replace(points, xyz=turned(points.xyz, random.uniform(0, 2 * np.pi)))
