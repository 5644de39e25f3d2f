import numpy as np

from ou3d.files.clouds import read_classification, write_cloud
from ou3d.town.power import power_line
from ou3d.town.rays import Tracer
from ou3d.town.scanners import shoot_down
from ou3d.town.world import Kind, Plot, Surface, World


def test_a_power_line_is_written_as_wire_and_tower(ou3d, tmp_path):
    random = np.random.default_rng(0)
    world = World(50, 1, random)
    world.z += 0.3 * world.noise(20)
    world.cover[:] = world.number(Surface(Kind.GROUND, (98, 128, 66), 0.7, fuzz=0.02))
    power_line(world, Plot(25, 25, 100, 0, 0.4), lattice=True)
    aims, tracer = random.uniform(0, 50, (30_000, 3)), Tracer(world)
    scan = shoot_down(tracer, aims, np.broadcast_to((0.1, 0, -1), aims.shape), 1)
    write_cloud(tmp_path / "line.laz", scan.xyz, tracer.photograph(scan))
    ou3d("segment", "line.laz", "--scheme", "asprs", "--set-classification", "-o", "labelled.laz", cwd=tmp_path)
    written = read_classification(tmp_path / "labelled.laz")
    for kind, code in (Kind.GROUND, 2), (Kind.WIRE, 14), (Kind.PYLON, 15):
        assert (written[scan.kind == kind] == code).mean() > 0.6
