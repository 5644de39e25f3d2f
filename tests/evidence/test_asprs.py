import numpy as np
import pytest

from ou3d.files.clouds import read_classification, read_labels, write_cloud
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


@pytest.mark.parametrize(
    "words", [("--scheme", "asprs"), ("--scheme", "sensaturban"), ("--scheme", "sum"), ("--find", "Houses")]
)
def test_shape_alone_needs_no_encoder(ou3d, town, words, tmp_path):
    write_cloud(tmp_path / "bare.laz", town[0][::2], None, town[2][::2])
    nothing = {"HF_HOME": str(tmp_path / "hub"), "OU3D_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    command = ["segment", "bare.laz", *words, "-o", "offline.laz"]
    ou3d(*command, cwd=tmp_path, env=nothing)
    assert read_labels(tmp_path / "offline.laz").label.any()
    if "asprs" in words:
        ou3d(*command, "--skip-existing", cwd=tmp_path)  # the encoder's arrival makes nothing stale
        ou3d("segment", "bare.laz", *words, "-o", "looked.laz", "--features", ".", cwd=tmp_path)
        ou3d("query", "bare.features.h5", *words, "-o", "asked.laz", cwd=tmp_path)
        assert (read_labels(tmp_path / "asked.laz").label == read_labels(tmp_path / "offline.laz").label).all()
