import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from ou3d import segment
from ou3d.core.errors import UserError
from ou3d.files.clouds import read_cloud, read_labels, write_cloud
from ou3d.files.layouts.tiles import Tile
from ou3d.files.stage import Stage
from ou3d.geometry.points import Points
from ou3d.geometry.survey import measure_survey
from ou3d.pipeline.tiling import census
from ou3d.pipeline.tiling.cut import cut, manifest_recipe
from ou3d.pipeline.tiling.sites import Site, find_sites
from ou3d.settings import Preparing, Reading
from ou3d.settings.tiling import Tiling

WORDS = ("--classes", "road,grass,tree,building,car,water")
TILES = ("--tile-size", "44.8")


def squares(folder, corners, crs):
    xyz = np.random.default_rng(0).uniform(0, 1, (3000, 3)) * (50, 50, 2) + (600_000, 5_000_000, 0)
    paths = [folder / f"{number}.laz" for number in range(len(corners))]
    for path, corner, own in zip(paths, corners, crs, strict=False):
        write_cloud(path, xyz + (*corner, 0), crs=own)
    return paths


@pytest.mark.parametrize(
    ("corners", "crs", "mosaic", "expected"),
    [
        ([(0, 0), (50, 0), (500, 0)], ["EPSG:32631"] * 3, False, ["01", "2"]),
        ([(0, 0), (50, 0)], [None] * 2, False, ["0", "1"]),
        ([(0, 0), (50, 0)], [None] * 2, True, ["01"]),
        ([(0, 0), (50, 0)], ["EPSG:32631", "EPSG:32632"], False, ["0", "1"]),
        ([(0, 0), (50, 0), (1, 1)], ["EPSG:32631"] * 3, False, ["01", "2"]),
    ],
    ids=["abutting", "no CRS", "mosaic", "two CRSs", "repeat survey"],
)
def test_which_files_are_one_survey(tmp_path, corners, crs, mosaic, expected):
    sites = find_sites(squares(tmp_path, corners, crs), Reading(), mosaic)
    assert sorted("".join(path.stem for path in site.files) for site in sites) == expected


def test_a_mosaic_of_two_crss_is_refused(tmp_path):
    with pytest.raises(UserError, match="differ in CRS"):
        find_sites(squares(tmp_path, [(0, 0), (50, 0)], ["EPSG:32631", "EPSG:32632"]), Reading(), True)


@pytest.mark.parametrize("most", [10**6, 20_000])
def test_a_streamed_census_decides_what_the_whole_cloud_would(town_file, monkeypatch, most):
    monkeypatch.setattr(census, "TILE_POINTS", most)
    monkeypatch.setattr(census, "PATCH", 16)
    cloud = read_cloud(town_file)
    found = census.take_census(Site((town_file,), Reading()), "aerial")
    whole = measure_survey(Points.of(cloud, cloud.xyz), "aerial")
    assert found.survey.origin == whole.origin
    assert found.survey.voxel == pytest.approx(whole.voxel, rel=0.2 * (most < len(cloud.xyz)))  # a rung, if sampled
    assert (found.tile_size(None) is None) == (most > len(cloud.xyz))


@pytest.mark.parametrize("side", [17.0, 90.0])
def test_every_point_has_one_tile_and_every_tile_its_whole_margin(tmp_path, side):
    paths = squares(tmp_path, [(0, 0), (50, 0), (100, 0)], [None] * 3)
    sites = find_sites(paths, Reading(), True)
    cut(sites, manifest_recipe(sites, Preparing(), Tiling(True, side)), tmp_path)
    xyz, owners = np.stack([read_cloud(path).xyz for path in paths]), np.zeros((3, 3000), int)
    for path in tmp_path.glob("tile-*.h5"):
        tile = Stage(path).read("tile", Tile)
        core = tile.origins.index >= 0
        place = tile.origins.file[core], tile.origins.index[core]
        owners[place] += 1
        np.testing.assert_allclose(tile.millimetres[core] / 1000 + tile.survey.origin, xyz[place], atol=6e-4, rtol=0)
        offset = np.abs(xyz[..., :2] - tile.survey.origin[:2] - np.add(tile.core[:2], side / 2)).max(axis=-1)
        assert abs((offset < side / 2 + census.margin(side)).sum() - len(core)) <= 2
    assert (owners == 1).all()


@pytest.fixture(scope="module")
def halves(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("halves")
    for name, part in (("west", town[0][:, 0] < 30), ("east", town[0][:, 0] >= 30)):
        part &= town[0][:, 1] < 44
        write_cloud(folder / f"{name}.laz", town[0][part], town[1][part], town[2][part])
    return folder


@pytest.fixture(scope="module")
def tiled(ou3d, halves, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiled")
    ou3d("segment", halves, "--mosaic", *TILES, *WORDS, "-o", folder)
    return folder


def labels(folder):
    return np.concatenate([read_labels(folder / name).label for name in ("west.laz", "east.laz")])


def test_tiles_leave_no_seams_and_no_scratch(ou3d, halves, tiled, tmp_path):
    ou3d("segment", halves, "--mosaic", *WORDS, "-o", tmp_path)
    assert (labels(tmp_path) == labels(tiled)).mean() > 0.97
    assert sorted(os.listdir(tiled)) == ["east.laz", "west.laz"]


def test_tiles_prepared_side_by_side_get_the_same_labels(town, tmp_path, monkeypatch):
    write_cloud(tmp_path / "bare.laz", town[0][::3], None, town[2][::3])
    found = []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(segment(tmp_path / "bare.laz", "ground,tree,building", tile_size=25).label)
    assert found[0].all() and (found[0] == found[1]).all()


def test_shards_and_merge_give_the_same_labels_and_name_what_is_missing(ou3d, halves, tiled, tmp_path):
    manifest = ou3d("tile", halves, "--mosaic", *TILES, cwd=tmp_path).strip()
    shard = ("segment", manifest, *WORDS, "-o", "labels", "--features", "kept", "--shard")
    assert "has 2 shards" in ou3d(*shard, "0/3", cwd=tmp_path, fails=True)
    ou3d(*shard, 0, cwd=tmp_path)
    assert "tile-00001; run shards 1" in ou3d("merge", manifest, "labels", "-o", "out", cwd=tmp_path, fails=True)
    ou3d(*shard, 1, cwd=tmp_path)
    ou3d("merge", manifest, "labels", "-o", "out", "--skip-existing", cwd=tmp_path)
    assert (labels(tmp_path / "out") == labels(tiled)).all()

    printed = ou3d("query", *(tmp_path / "kept").iterdir(), "--find", "building", "-o", "houses", cwd=tmp_path)
    ou3d("merge", manifest, "-", "-o", "found", stdin=printed, cwd=tmp_path)
    assert ((labels(tmp_path / "found") == 1) == (labels(tiled) == 4)).mean() > 0.98


def test_a_killed_shard_resumes_and_shards_agree_with_one_run(ou3d, halves, tiled, tmp_path):
    arguments = ["segment", halves, "--mosaic", *TILES, *WORDS, "-o", tmp_path, "--shard"]
    task = subprocess.Popen([sys.executable, "-m", "ou3d", *arguments, "0/2"])
    while not list(tmp_path.glob(".ou3d-*/tile-*.labels.h5")):
        assert task.poll() is None
        time.sleep(0.01)
    task.send_signal(signal.SIGKILL)
    task.wait()
    (scratch,) = tmp_path.iterdir()
    ou3d(*arguments, "1/2")
    assert scratch.is_dir()
    ou3d(*arguments, "0/2")
    assert sorted(os.listdir(tmp_path)) == ["east.laz", "west.laz"]
    assert (labels(tmp_path) == labels(tiled)).all()


def test_one_bad_file_is_named_and_the_rest_are_finished(ou3d, halves, tmp_path):
    (tmp_path / "a-bad.laz").write_bytes((halves / "east.laz").read_bytes()[:3000])
    (tmp_path / "good.laz").write_bytes((halves / "west.laz").read_bytes())
    assert "a-bad.laz" in ou3d("segment", tmp_path, "--mosaic", *WORDS, "-o", tmp_path / "out", fails=True)
    assert os.listdir(tmp_path / "out") == ["good.laz"]


def test_a_dry_run_counts_tiles_and_writes_nothing(ou3d, halves, tmp_path):
    assert "tiles    2\n" in ou3d("segment", halves, "--mosaic", *TILES, "--dry-run", cwd=tmp_path)
    assert not os.listdir(tmp_path)
