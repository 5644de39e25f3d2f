"""Simulated rooms, and scans of them, for the shape network to learn."""

import numpy as np

from ou3d.town.rays import SUN, Scan
from ou3d.town.rooms.layouts import furnished_room
from ou3d.town.rooms.scanners import Stage, fused_views, single_view, thinned, tripods
from ou3d.town.solids import turned
from ou3d.town.world import World

INSTRUMENTS = (single_view,) * 7 + (fused_views,) * 2 + (tripods,)
FEWEST_POINTS = 3000


def room_survey(seed: int | list[int]) -> tuple[Scan, str]:
    """A scan in colour, and its kind of scene. It has no intensity or echoes."""
    random = np.random.default_rng(seed)
    while True:
        world = World(0, 1, random)  # it has no land: rooms bring their floors
        stage = Stage(furnished_room(world))
        xyz, triangle = thinned(world.one_of(INSTRUMENTS)(stage), world.between(0.012, 0.022))
        if len(xyz) >= FEWEST_POINTS:
            break
    light = 0.65 + 0.35 * np.abs(stage.normal[triangle] @ SUN) + random.normal(0, 0.015, len(xyz))
    rgb = (stage.surfaces.rgb[stage.surface[triangle]] * light[:, None]).clip(0, 255).astype(np.uint8)
    xyz, kind, never = (
        turned(xyz, world.between(0, 2 * np.pi)),
        stage.kind[triangle].astype(np.uint8),
        np.zeros(len(xyz), bool),
    )
    return Scan(xyz, kind, stage.object[triangle], rgb, np.zeros(len(xyz)), never, ~never), "indoor"
