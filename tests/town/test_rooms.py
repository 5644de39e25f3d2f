from dataclasses import astuple

import numpy as np
import pytest

from ou3d.town.rooms import FEWEST_POINTS, room_survey
from ou3d.town.rooms.layouts import furnished_room
from ou3d.town.rooms.scanners import Stage, fused_views, single_view, tripods
from ou3d.town.world import Kind, World


def room(seed):
    return furnished_room(World(0, 1, np.random.default_rng(seed)))


@pytest.mark.parametrize("seed", [0, 1, [2, 3]])
def test_a_seed_gives_one_whole_scan(seed):
    scan, scene = room_survey(seed)
    assert scene == "indoor" and len(scan.xyz) >= FEWEST_POINTS and scan.rgb.dtype == np.uint8
    assert all(len(values) == len(scan.xyz) and np.isfinite(values).all() for values in astuple(scan))
    assert all(map(np.array_equal, astuple(room_survey(seed)[0]), astuple(scan), strict=True))
    assert len(set(zip(scan.object, scan.kind, strict=True))) == len(set(scan.object))


def test_a_few_rooms_have_every_indoor_kind():
    kinds = {surface.kind for seed in range(40) for surface in room(seed).world.surfaces}
    indoor = {kind for kind in Kind if Kind.FLOOR <= kind <= Kind.APPLIANCE}
    assert kinds == indoor | {Kind.VEGETATION, Kind.PERSON, Kind.CLUTTER}


@pytest.mark.parametrize("instrument", [single_view, fused_views, tripods])
def test_every_instrument_sees_level_floors_and_upright_walls(instrument):
    stage = Stage(room(4))
    xyz, triangle = instrument(stage)
    floor, walls = (xyz[stage.kind[triangle] == kind, 2] for kind in (Kind.FLOOR, Kind.WALL))
    assert floor.std() < 0.15 < walls.std()
    assert floor.mean() < walls.mean()
