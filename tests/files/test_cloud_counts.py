"""No point is lost to a stale LAS header, and none is left out without a word."""

import struct

import laspy
import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Labels, Reading
from ou3d.files.layouts import PointLabels
from ou3d.language.scheme import Class, Scheme
from ou3d.pictures.sample import sample_cloud
from ou3d.pipeline.recoding import Recoder
from ou3d.pipeline.tiling.census import take_census
from ou3d.pipeline.tiling.sites import Site
from ou3d.scenes import read_scene
from ou3d.settings import Preparing, Recoding

COUNT = 600


def scattered(count=COUNT):
    return np.random.default_rng(0).uniform(1, (40, 40, 2), (count, 3)).round(2)


def written(path, point_format=1, count=COUNT, codes=(1,), version=None):
    las = laspy.create(point_format=point_format, file_version=version)
    las.xyz = scattered(count)
    las.classification, las.return_number = np.resize(codes, count), np.ones(count, np.uint8)
    las.write(path)
    return path


def restate(path, legacy, count=None):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 107, legacy)
    if count is not None:
        struct.pack_into("<Q", data, 247, count)
    struct.pack_into("<6d", data, 179, *[0] * 6)
    path.write_bytes(data)


def all_one(count):
    return Labels(np.ones(count, np.uint16), np.ones(count, np.float32), ("a",))


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(
    ("point_format", "version", "count", "stated"),
    [
        (1, "1.2", COUNT, (0,)),
        (1, "1.2", COUNT, (COUNT - 1,)),
        (0, "1.2", 50_300, (200,)),
        (0, "1.2", 50_300, (50_100,)),
        (1, "1.4", COUNT, (COUNT, 200)),
        (1, "1.4", COUNT, (200, COUNT)),
        (1, "1.4", COUNT, (COUNT, 10**12)),
        (6, "1.4", COUNT, (0, 200)),
        (6, "1.4", COUNT, (0, 0)),
    ],
)
def test_a_stale_count_loses_no_point(tmp_path, caplog, suffix, point_format, version, count, stated):
    restate(path := written(tmp_path / f"a{suffix}", point_format, count, version=version), *stated)
    assert np.allclose(clouds.read_cloud(path).xyz, scattered(count)) and f"holds {count:,}" in caplog.text
    clouds.write_labelled(path, target := tmp_path / f"b{suffix}", all_one(count))
    las = laspy.read(target)
    assert np.allclose(las.xyz, scattered(count)) and las.header.number_of_points_by_return[0] == count
    assert np.allclose([las.header.mins, las.header.maxs], [las.xyz.min(axis=0), las.xyz.max(axis=0)])
    assert struct.unpack_from("<I", target.read_bytes(), 107)[0] == count * (point_format < 6)


@pytest.mark.parametrize("tail", [bytes(28 * 5), bytes(100), b"a vendor's own remarks " * 3])
def test_padding_is_not_taken_for_points(tmp_path, caplog, tail):
    path = written(tmp_path / "a.las")
    path.write_bytes(path.read_bytes() + tail)
    assert len(clouds.read_cloud(path).xyz) == COUNT and not caplog.text


def test_a_writer_stopped_inside_a_point(tmp_path):
    restate(path := written(tmp_path / "a.las"), 100)
    path.write_bytes(path.read_bytes()[:-5])
    assert len(clouds.read_cloud(path).xyz) == COUNT - 1


@pytest.mark.parametrize("count", [1, 2, 50_000, 50_001])
def test_a_true_count_stands_however_well_the_points_compress(tmp_path, caplog, count):
    las = laspy.create(point_format=0)
    las.xyz = np.ones((count, 3))
    las.write(path := tmp_path / "a.laz")
    assert len(clouds.read_cloud(path).xyz) == count and not caplog.text


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("point_format", [1, 6])
def test_an_empty_file_holds_no_points(tmp_path, suffix, point_format):
    laspy.create(point_format=point_format).write(path := tmp_path / f"a{suffix}")
    with pytest.raises(UserError, match="holds no points"):
        clouds.read_cloud(path)


@pytest.mark.parametrize("suffix", [".laz", ".ply"])
@pytest.mark.parametrize(
    ("point_format", "codes", "expected"), [(1, (2, 6), [2, 8, 12]), (1, (2, 8), [2, 2, 12]), (6, (2, 6), [2, 2, 2])]
)
def test_new_codes_leave_overlap_and_key_points(tmp_path, suffix, point_format, codes, expected):
    path = written(tmp_path / "a.las", point_format, 3, codes=(1, 8, 12))
    scheme = Scheme(tuple(Class(name, (name,), code=code) for name, code in zip("ab", codes, strict=True)))
    points = PointLabels(np.ones(3, np.uint16), np.ones(3, np.float32), np.zeros(3))
    labels = Recoder(scheme, Recoding(set_classification=True))(points, path, Reading(), "")
    clouds.write_labelled(path, target := tmp_path / f"b{suffix}", labels)
    assert clouds.read_classification(target).tolist() == expected


@pytest.mark.parametrize("keep", [False, True])
def test_noise_is_counted_or_kept(tmp_path, caplog, keep):
    path, reading = written(tmp_path / "a.las", codes=(1, 7, 18)), Reading(keep_noise=keep)
    looked_at = COUNT if keep else COUNT // 3
    assert (read_scene(path, reading, Preparing()).voxel_of_point >= 0).sum() == looked_at
    assert take_census(Site((path,), reading), "aerial").population.sum() == looked_at
    assert caplog.text.count("left out 400 points coded 7 or 18") == (0 if keep else 2)
    assert clouds.describe(path, reading).get("left_out") == (None if keep else {"noise": 400})


def test_labelled_noise_is_shown(tmp_path):
    labels = all_one(COUNT)
    labels.label[:100] = 0
    clouds.write_labelled(written(tmp_path / "a.las", codes=(7,)), tmp_path / "b.las", labels)
    assert sample_cloud(tmp_path / "b.las", Reading(), COUNT).row.tolist() == list(range(100, COUNT))


@pytest.mark.parametrize(
    ("axis", "value", "said"), [(2, -9999, "-9999"), (2, -32768, "no data"), (2, -3.4e38, "1e9"), (0, 1e10, "1e9")]
)
def test_marks_for_no_data_are_left_out_and_named(tmp_path, caplog, axis, value, said):
    xyz = scattered()
    xyz[:400, axis] = value
    np.save(path := tmp_path / "a.npy", xyz.astype(np.float32))
    assert np.array_equal(read_scene(path, Reading(), Preparing()).voxel_of_point < 0, np.arange(COUNT) < 400)
    assert "left out 400 points" in caplog.text and said in caplog.text


def test_an_unknown_mark_is_not_blamed_on_the_unit(tmp_path):
    xyz = scattered()
    xyz[:100, 2] = -88888
    np.save(path := tmp_path / "a.npy", xyz)
    with pytest.raises(UserError, match="height of -88888"):
        read_scene(path, Reading(), Preparing())


def test_large_numbers_are_coordinates_in_millimetres(tmp_path):
    xyz = scattered() * 1000 + (5e8, 5e9, -11_000)
    xyz[0, 2] = -9999
    np.save(path := tmp_path / "a.npy", xyz)
    with pytest.raises(UserError, match=r"600 points with a coordinate beyond 1e9.*--unit"):
        read_scene(path, Reading(), Preparing())
    assert clouds.read_cloud(path, Reading(unit="mm")).usable.all()
