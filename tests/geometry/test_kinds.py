import numpy as np
import pytest

from ou3d.geometry.kinds import kind_of
from ou3d.town.rooms import room_survey
from ou3d.town.streets import street_survey
from ou3d.town.surveys import random_survey


@pytest.mark.parametrize("survey", [random_survey, street_survey, room_survey])
def test_simulated_scans_are_mostly_taken_for_what_they_are(survey):
    scans = [survey([7, seed]) for seed in range(5)]
    assert sum(kind_of(scan.xyz) == kind for scan, kind in scans) >= 4


def test_the_kind_does_not_depend_on_where_a_cloud_is(town):
    assert kind_of(town[0]) == kind_of(town[0] + (5e5, 6e6, 900)) == "aerial"


@pytest.mark.parametrize("xyz", [np.zeros((3, 3)), np.zeros((5000, 3)), np.arange(6000.0)[:, None] * (0.01, 0, 0)])
def test_what_shows_nothing_is_aerial(xyz):
    assert kind_of(xyz) == "aerial"
