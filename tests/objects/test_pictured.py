"""A level car park whose photo shows cars."""

from dataclasses import replace

import numpy as np
import pytest

from ou3d.core.hub import Space
from ou3d.evidence.sources import Clues
from ou3d.files.layouts import Features
from ou3d.objects.columns import Columns
from ou3d.objects.pictured import is_flown_apart, outlines, usual_cells, usual_sides
from ou3d.objects.separate import separate

PAINTS = (240, 240, 240), (40, 50, 90), (200, 40, 50)
ROW = [(0, 2.6 * n - 8) for n in range(6)]
ALONE, PATCH = (12, 6), (-12, 0)


@pytest.fixture(scope="module", params=[0, 0.6, 2])
def car_park(request, scene_of):
    """Its clues, and each point's car from 1; -1 in a patch of newer asphalt."""
    xy = np.random.default_rng(0).uniform(-25, 25, (50_000, 2))
    rgb, car = np.full((len(xy), 3), 150, np.uint8), np.zeros(len(xy), int)
    for number, middle in enumerate([*ROW, ALONE], 1):
        inside = (np.abs(xy - middle) < (2.1, 0.9)).all(1)
        car[inside], rgb[inside] = number, PAINTS[number % 3]
        rgb[inside & (np.abs(xy[:, 0] - middle[0] - 0.7) < 0.35)] = 15  # a windscreen
    patch = (np.abs(xy - PATCH) < (2.1, 0.9)).all(1)
    car[patch], rgb[patch] = -1, 70
    turned = (xy @ (1, 1j) * np.exp(1j * request.param)).view(float).reshape(-1, 2)
    scene = scene_of(np.pad(turned, ((0, 0), (0, 1))), rgb)
    return Clues(scene, Features.blank(scene, Space("", ""))), car


def found(clues, alike=True):
    scene = clues.scene
    return outlines(clues, np.full(clues.grains, alike), usual_sides("car", scene.survey))[scene.superpoints[0]]


def test_there_are_as_many_outlines_as_cars_and_none_on_the_paving(car_park):
    """One pair of neighbours may be outlined crosswise."""
    clues, car = car_park
    outline = found(clues)[clues.scene.voxel_of_point]
    whole = [
        np.bincount(outline[car == number])[1:].max() > 0.8 * (car == number).sum() for number in set(car) - {0, -1}
    ]
    assert len(set(outline) - {0}) == len(whole) and sum(whole) >= len(whole) - 2
    assert (outline[car > 0] > 0).mean() > 0.8
    assert (outline[car == -1] > 0).mean() < 0.1 and (outline[car == 0] > 0).mean() < 0.01


def test_the_labels_alone_give_as_many_objects(car_park):
    scene, chosen = car_park[0].scene, found(car_park[0]) > 0
    columns, _ = Columns.of(scene.survey, scene.xyz[chosen], np.zeros(chosen.sum(), int), scene.votes[chosen])
    assert separate(columns, [usual_cells("White cars", scene.survey)]).max() == len(ROW) + 1
    assert separate(columns, [usual_cells("road", scene.survey)]).max() == 2


def test_nothing_is_found_where_nothing_looks_like_a_car(car_park):
    assert not found(car_park[0], alike=False).any()


def test_only_lidar_in_colour_can_disagree_with_its_photo(scene):
    lidar = replace(scene, echo=np.zeros(len(scene.xyz), np.uint8))
    assert is_flown_apart(lidar) and not is_flown_apart(scene) and not is_flown_apart(replace(lidar, painted=True))
