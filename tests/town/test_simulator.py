from dataclasses import astuple

import numpy as np
import pytest

from ou3d import town as codes
from ou3d.town import generate_town
from ou3d.town.hierarchy import Hierarchy
from ou3d.town.rarities import terrace_survey
from ou3d.town.surveys import FEWEST_POINTS, random_survey
from ou3d.town.world import Kind, World


@pytest.fixture(scope="module")
def scans():
    return [random_survey(seed)[0] for seed in range(12)]


@pytest.mark.parametrize("count", [1, 5, 300])
def test_the_hierarchy_strikes_what_trying_every_triangle_does(count):
    random = np.random.default_rng(count)
    triangles = random.normal(random.uniform(-10, 10, (count, 1, 3)), 2, (count, 3, 3)).astype(np.float32)
    origins = random.uniform(-12, 12, (300, 3))
    directions = random.normal(random.choice(triangles, 300).mean(1), 1, (300, 3)) - origins
    directions[:30] = 0, 0, -1
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    a, b, c = triangles.swapaxes(0, 1)
    equations = np.stack(np.broadcast_arrays(b - a, c - a, -directions[:, None]), -1)
    u, v, reach = np.moveaxis(np.linalg.solve(equations, (origins[:, None] - a)[..., None])[..., 0], -1, 0)
    reach = np.where((u > 0) & (v > 0) & (u + v < 1) & (reach > 0), reach, np.inf)
    struck = np.isfinite(reach.min(1))

    triangle, distance = Hierarchy(triangles)(origins, directions)
    assert 0 < struck.mean() < 1
    assert (triangle == np.where(struck, reach.argmin(1), -1)).all()
    assert distance[struck] == pytest.approx(reach.min(1)[struck], abs=1e-3)


def test_a_seed_gives_one_survey(scans):
    assert all(map(np.array_equal, astuple(random_survey(1)[0]), astuple(scans[1]), strict=True))
    assert len({len(scan.xyz) for scan in scans}) == len(scans)


def test_a_few_surveys_have_every_aerial_kind(scans):
    assert set(np.concatenate([scan.kind for scan in scans]).tolist()) == set(range(Kind.HIGH_NOISE + 1))
    for scan in scans:
        assert len(scan.xyz) >= FEWEST_POINTS
        assert all(len(values) == len(scan.xyz) and np.isfinite(values).all() for values in astuple(scan))


def test_things_are_numbered_and_the_land_and_noise_are_not(scans):
    for scan in scans:
        assert scan.object[np.isin(scan.kind, (Kind.BUILDING, Kind.VEHICLE, Kind.PYLON, Kind.WIRE))].all()
        assert not scan.object[np.isin(scan.kind, (Kind.WATER, Kind.LOW_NOISE, Kind.HIGH_NOISE))].any()
    cars = [
        scan.xyz[scan.object == number]
        for scan in scans
        for number in np.unique(scan.object[scan.kind == Kind.VEHICLE])
    ]
    assert 2 < np.median([np.ptp(car[:, :2], axis=0).max() for car in cars]) < 6


@pytest.mark.parametrize(("rise", "widest"), [(3.0, 0.03), (0.5, 1.0)], ids=["wall", "bank"])
def test_a_steep_step_in_the_land_is_a_wall(rise, widest):
    world = World(20, 1.0, np.random.default_rng(0))
    world.z += rise * (world.x > 10)
    triangles = world.land()[0]
    climbing = triangles[np.ptp(triangles[..., 2], axis=1) > 0]
    assert np.ptp(climbing[..., 0]) == pytest.approx(widest, abs=0.02)


def test_a_terraced_town_has_ground_on_many_levels():
    scan, _ = terrace_survey([0, 1])
    assert np.ptp(scan.xyz[scan.kind == Kind.GROUND, 2]) > 5 and np.isfinite(scan.xyz).all()


def test_the_sample_town_has_its_classes_at_any_size(town):
    assert set(town[2]) == {codes.CAR, codes.GROUND, codes.TREE, codes.HOUSE, codes.WATER, codes.ROAD}
    assert all(map(np.array_equal, generate_town(60), town, strict=True))
    assert generate_town(25)[0][:, :2].max(0) == pytest.approx(25, abs=0.3)
