from dataclasses import astuple

import numpy as np
import pytest

from ou3d.town.hierarchy import Hierarchy
from ou3d.town.solids import sheet
from ou3d.town.streets import instruments, street_survey
from ou3d.town.streets.layout import lay_out
from ou3d.town.streets.site import Site, StreetTracer
from ou3d.town.streets.survey import FEWEST_POINTS
from ou3d.town.world import Kind

SEEDS = range(10)


@pytest.fixture(scope="module")
def scans():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instruments, "PULSES", 60_000)
        yield [street_survey(seed)[0] for seed in SEEDS]


def test_a_seed_gives_one_street(scans):
    scan, kind = street_survey(1)
    assert kind == "street"
    assert all(map(np.array_equal, astuple(scan), astuple(scans[1]), strict=True))
    assert len({len(scan.xyz) for scan in scans}) == len(scans)


def test_a_few_streets_have_everything_that_stands_in_one(scans):
    seen = {Kind(kind).name for scan in scans for kind in np.unique(scan.kind)}
    wanted = "GROUND ROAD PAVEMENT VEGETATION TRUNK BUILDING VEHICLE LORRY FENCE POLE SIGN PERSON BICYCLE CLUTTER"
    assert set(wanted.split()) <= seen
    for scan in scans:
        assert len(scan.xyz) >= FEWEST_POINTS
        assert all(len(values) == len(scan.xyz) and np.isfinite(values).all() for values in astuple(scan))


def test_the_land_is_no_object_and_a_car_is_one(scans):
    for scan in scans:
        assert not scan.object[scan.kind <= Kind.PAVEMENT].any()
        assert scan.object[scan.kind == Kind.VEHICLE].all()


def test_marching_finds_the_land_where_its_triangles_are():
    random = np.random.default_rng(0)
    site = Site(random)
    route = lay_out(site, 30)
    tracer, origin = StreetTracer(site), np.array([route.x, route.y, site.height(route.x, route.y) + 2], np.float32)
    directions = random.uniform((-1, -1, -0.5), (1, 1, -0.2), (2000, 3)).astype(np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    triangle, distance = tracer.strike(np.tile(origin, (len(directions), 1)), directions)
    land = sheet(np.stack([site.x, site.y, site.z], -1)[250:550, 250:550]).astype(np.float32)
    struck, expected = Hierarchy(land)(origin, directions)
    landed = (tracer.object[triangle] == 0) & (struck >= 0)
    assert landed.mean() > 0.5
    assert np.quantile(np.abs(distance - expected)[landed], 0.98) < 0.05
