"""Objects from votes that are given, so that no network takes part."""

import numpy as np
import pytest
from scipy import ndimage

from ou3d.files.layouts import Survey
from ou3d.objects.columns import Columns, column_side
from ou3d.objects.separate import separate
from ou3d.settings.shapes import VOTE_STEPS

SURVEY = Survey("aerial", (0, 0, 0), 0.2, (0, 1))
SIDE = column_side(SURVEY)


def objects(xy, label, votes):
    columns, column = Columns.of(SURVEY, np.pad(xy, ((0, 0), (0, 1))), np.broadcast_to(label, len(xy)), votes)
    return separate(columns)[column]


def same_partition(one, other):
    return len({*zip(one, other, strict=True)}) == len(set(one)) == len(set(other))


def cars(count, random, noise=0.15):
    """Door to door, with no gap at all."""
    xy = random.uniform(0, (2 * count, 4.5), (400 * count, 2))
    car = (xy[:, 0] // 2).astype(int)
    way = np.column_stack([2 * car + 1, 0 * car + 2.25]) - xy + random.normal(0, noise, xy.shape)
    return xy, car, np.rint(np.column_stack([way, 0 * car + 1.4]) / SIDE * VOTE_STEPS).astype(np.int8)


@pytest.mark.parametrize("seed", range(5))
def test_things_that_touch_are_parted_by_their_votes(seed):
    xy, car, votes = cars(7, np.random.default_rng(seed))
    found = objects(xy, 1, votes)
    assert found.max() == 7
    assert np.mean([np.bincount(found[car == each]).max() / (car == each).sum() for each in range(7)]) > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_what_sprawls_is_connected_as_a_raster_would_be(seed):
    random = np.random.default_rng(seed)
    label = random.integers(0, 3, (12, 12)).repeat(3, 0).repeat(3, 1)
    cells = np.argwhere(label)
    found = objects((cells + 0.5) * SIDE, label[label > 0], np.zeros((len(cells), 3), np.int8))
    slow = sum(ndimage.label(label == each, np.ones((3, 3)))[0] * 1000**each for each in (1, 2))
    assert found.all() and same_partition(found, slow[label > 0])


def test_the_terrain_is_joined_over_gaps_that_part_buildings():
    xy = np.vstack([np.argwhere(np.ones((6, 6))) + (shift, 0) for shift in (0, 8)]) * SIDE + SIDE / 2
    assert objects(xy, 1, np.tile(np.int8([0, 0, -1]), (len(xy), 1))).max() == 1
    assert objects(xy, 1, np.zeros((len(xy), 3), np.int8)).max() == 2


def test_a_lone_scrap_of_a_thing_is_no_object():
    xy, _, votes = cars(1, np.random.default_rng(0))
    found = objects(np.vstack([xy, [[20, 20]]]), 1, np.vstack([votes, votes[:1]]))
    assert (found[:-1] == 1).all() and found[-1] == 0


def test_columns_pool_the_same_in_pieces_as_at_once():
    xy, _, votes = cars(3, np.random.default_rng(0))
    xyz, label = np.pad(xy, ((0, 0), (0, 1))), np.ones(len(xy), int)
    whole = Columns.of(SURVEY, xyz, label, votes)[0]
    halves = [Columns.of(SURVEY, xyz[i::2], label[i::2], votes[i::2])[0] for i in (0, 1)]
    pooled = Columns.pooled(np.vstack([each.keys for each in halves]), np.vstack([each.sums for each in halves]))[0]
    assert np.array_equal(pooled.keys, whole.keys) and pooled.sums == pytest.approx(whole.sums, abs=1e-3)
