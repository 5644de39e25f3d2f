"""LAS and LAZ, with laspy as the independent writer and reader."""

import struct
from unittest.mock import patch

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import ExtraBytesStruct
from laspy.vlrs.vlrlist import VLRList

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Labels, laz
from ou3d.files.clouds.las import raw_points
from ou3d.files.clouds.las_layout import Layout

COUNT = 200


def random_las(point_format=7, extra=()):
    """Every standard bit of every point is random."""
    las = laspy.create(point_format=point_format)
    las.add_extra_dims(list(extra))
    raw = np.random.default_rng(point_format).bytes(COUNT * las.point_format.size)
    las.points = laspy.PackedPointRecord(np.frombuffer(raw, las.point_format.dtype()).copy(), las.point_format)
    if "gps_time" in las.point_format.dimension_names:
        las.gps_time = np.arange(COUNT, dtype=float)
    return las


def labelled(tmp_path, las, suffix=".laz", **codes):
    las.write(source := tmp_path / f"in{suffix}")
    labels = Labels(
        np.arange(COUNT, dtype=np.uint16) % 3, np.linspace(0, 1, COUNT, dtype=np.float32), ("a", "b"), **codes
    )
    clouds.write_labelled(source, target := tmp_path / f"out{suffix}", labels)
    result = laspy.read(target)
    assert np.array_equal(result.ou3d_label, labels.label) and np.array_equal(result.ou3d_score, labels.score)
    return result


def raw(las):
    return las.points.array.view(np.uint8).reshape(COUNT, -1)


@pytest.mark.parametrize("point_format", range(11))
def test_every_byte_of_every_point_comes_back(tmp_path, point_format):
    las = random_las(point_format, [laspy.ExtraBytesParams("normal", "3i2", scales=[0.5] * 3, offsets=[1] * 3)])
    # lazrs does not round-trip the waveform fields of several scanner channels.
    result = labelled(tmp_path, las, ".las" if point_format >= 9 else ".laz")
    assert np.array_equal(raw(result)[:, :-6], raw(las))
    assert result.header.version == las.header.version and np.array_equal(result.normal, las.normal)


def test_records_are_kept_and_a_copc_index_is_not(tmp_path):
    las = random_las()
    las.header.add_crs(pyproj.CRS("EPSG:2154"))
    las.vlrs.append(laspy.VLR("vendor", 7, "before", b"\x01\x02"))
    las.evlrs = VLRList([laspy.VLR("copc", 1000, "index", bytes(32)), laspy.VLR("vendor", 8, "after", b"x" * 70_000)])
    result = labelled(tmp_path, las)
    assert result.header.parse_crs().to_epsg() == 2154
    assert result.vlrs.get_by_id("vendor")[0].record_data == b"\x01\x02"
    assert [(record.user_id, len(record.record_data)) for record in result.evlrs] == [("vendor", 70_000)]


def test_several_extra_bytes_records_and_undocumented_bytes(tmp_path):
    las = random_las(extra=[laspy.ExtraBytesParams("blob", "16u1")])
    las.vlrs.extract("ExtraBytesVlr")
    for name, data_type in (b"first", 3), (b"second", 1):
        las.vlrs.append(laspy.VLR("LASF_Spec", 4, "", bytes(ExtraBytesStruct(name, data_type))))
    result = labelled(tmp_path, las)
    assert np.array_equal(raw(result)[:, :-6], raw(las))
    assert np.array_equal(result.second, las.blob[:, 2])


def test_codes_leave_the_flag_bits_alone(tmp_path):
    las = random_las(3)
    result = labelled(tmp_path, las, codes=np.full(COUNT, 31, np.uint8))
    assert set(result.classification) == {31}
    assert all(np.array_equal(result[flag], las[flag]) for flag in ("withheld", "synthetic", "key_point"))


def test_a_code_never_wraps_around(tmp_path):
    with pytest.raises(UserError, match="code 64"):
        labelled(tmp_path, random_las(3), codes=np.full(COUNT, 64, np.uint8))
    assert [path.name for path in tmp_path.iterdir()] == ["in.laz"]
    with pytest.raises(UserError, match="0-31"):
        clouds.check_writable(tmp_path / "in.laz", tmp_path / "out.las", codes=[2, 32])
    clouds.check_writable(tmp_path / "in.laz", tmp_path / "out.ply", codes=[2, 32])


def test_noise_and_withheld_points_are_not_usable(tmp_path):
    las = random_las(1)
    las.write(path := tmp_path / "in.las")
    expected = ~np.isin(np.asarray(las.classification), (7, 18)) & (np.asarray(las.withheld) == 0)
    assert np.array_equal(clouds.read_cloud(path).usable, expected)


@pytest.mark.parametrize("gain", [0, 1, 256, 257])
def test_colour_depth_is_judged_on_the_whole_file(tmp_path, gain):
    las, shades = random_las(), np.arange(COUNT)
    las.red = las.green = las.blue = shades * gain + (shades == 0) * (gain > 255) * 200  # the first point looks 8-bit
    las.intensity = np.full(COUNT, 5)
    las.write(path := tmp_path / "in.las")
    cloud, first = clouds.read_cloud(path), next(clouds.read_chunks(path, size=1))
    assert cloud.intensity is None and first.intensity is None
    if gain:
        assert np.array_equal(cloud.rgb[:, 0], shades) and first.rgb.tolist() == [[0, 0, 0]]
    else:
        assert cloud.rgb is None and first.rgb is None


@pytest.mark.parametrize(
    ("keys", "units"),
    [
        ({3072: 26995, 3076: 9003, 4099: 9002}, ("US survey foot", "foot")),
        ({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002}, ("foot", None)),
        ({1024: 2, 2048: 4326}, ("degree", None)),
        ({3072: 32610, 4096: 6360}, ("metre", "US survey foot")),
        ({3072: 1234}, (None, None)),
    ],
)
def test_units_from_geotiff_keys(tmp_path, keys, units):
    entries = [(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())]
    las = random_las(0)
    las.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", b"".join(struct.pack("<4H", *one) for one in entries)))
    las.write(path := tmp_path / "in.las")
    cloud = clouds.read_cloud(path)
    assert (cloud.unit, cloud.vertical_unit) == units


def test_a_conversion_names_what_it_drops(tmp_path, caplog):
    random_las(6, [laspy.ExtraBytesParams("serial", "u8")]).write(source := tmp_path / "in.las")
    clouds.write_labelled(source, target := tmp_path / "out.ply", Labels(np.zeros(COUNT), np.zeros(COUNT), ()))
    assert "serial" in caplog.text
    assert set(clouds.describe(source)["fields"]) - set(clouds.describe(target)["fields"]) == {"serial"}


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_coordinates_are_spelt_as_the_decimals_that_they_are(tmp_path, decimals):
    las = random_las()
    las.header.scales, las.header.offsets = [10.0**-decimals] * 3, [563_000, 6_449_000, 0]
    las.write(source := tmp_path / "in.las")
    labels = Labels(np.ones(COUNT, np.uint16), np.full(COUNT, 0.1, np.float32), ("a",))
    clouds.write_labelled(source, tmp_path / "out.csv", labels)
    rows = [line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()[1 : COUNT + 1]]
    assert max(len(cell.partition(".")[2]) for row in rows for cell in row[:3]) == decimals
    assert np.abs(np.array([row[:3] for row in rows], float) - laspy.read(source).xyz).max() < 1e-7
    assert {row[-1] for row in rows} == {"0.1"}


def test_a_laz_file_is_decoded_once_and_again_when_it_changes(tmp_path):
    path, las = tmp_path / "in.laz", random_las()
    for _ in range(2):
        las.intensity = las.intensity[::-1].copy()
        las.write(path)
        with patch.object(laz, "decoder", wraps=laz.decoder) as decoder:
            for size in 70, COUNT, 30:
                pieces = list(raw_points(Layout.read(path), COUNT, size))
                assert np.concatenate(pieces).tobytes() == las.points.array.tobytes()
                pieces[0][:] = 0
        assert decoder.call_count == 1
