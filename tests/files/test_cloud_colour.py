"""The depth of colour, colour that is none, and E57's limits and flags."""

import laspy
import numpy as np
import pytest

from ou3d.files import clouds
from ou3d.files.clouds import Labels, Reading
from ou3d.pipeline.tiling.sites import Site

COUNT = 1000
XYZ = np.random.default_rng(0).uniform(0, 30, (COUNT, 3))
RGB = np.random.default_rng(1).integers(0, 256, (COUNT, 3))


def coloured(path, rgb):
    las = laspy.create(point_format=2)
    las.xyz = XYZ
    las.red, las.green, las.blue = rgb.T
    las.write(path)
    return path


@pytest.mark.parametrize("bits", [8, 10, 11, 12, 13, 14, 16])
@pytest.mark.parametrize("strays", [0, 1, 10])
def test_depth_does_not_hang_on_the_brightest_points(tmp_path, monkeypatch, bits, strays):
    monkeypatch.setattr("ou3d.files.clouds.colour.SAMPLE", 400)
    values = (RGB << bits - 8) + np.random.default_rng(2).integers(0, 2 ** (bits - 8), RGB.shape)
    values[:strays, 0] = 60_000
    path = coloured(tmp_path / "a.las", values)
    whole = clouds.read_cloud(path).rgb
    assert np.array_equal(whole[strays:], RGB[strays:]) and (whole[:strays, 0] > 230).all()
    assert np.array_equal(np.concatenate([chunk.rgb for chunk in clouds.read_chunks(path, size=70)]), whole)
    clouds.write_labelled(path, tmp_path / "b.ply", Labels(np.zeros(COUNT), np.zeros(COUNT), ()))
    assert np.array_equal(clouds.read_cloud(tmp_path / "b.ply").rgb, whole)


def test_dark_colour_widened_to_16_bits_stays_dark(tmp_path):
    assert np.array_equal(clouds.read_cloud(coloured(tmp_path / "a.las", RGB // 8 * 257)).rgb, RGB // 8)


def test_white_filler_does_not_darken_8_bits(tmp_path):
    values = np.where(np.arange(COUNT)[:, None] < 600, 65535, RGB)
    assert np.array_equal(clouds.read_cloud(coloured(tmp_path / "a.las", values)).rgb, values.clip(0, 255))


def test_fractions_may_overshoot(tmp_path):
    values = RGB / 255
    values[0] = 3
    np.savez(path := tmp_path / "a.npz", xyz=XYZ, rgb=values)
    assert np.array_equal(clouds.read_cloud(path).rgb[1:], RGB[1:])


@pytest.mark.parametrize("value", [(65535,) * 3, (255,) * 3, (200, 30, 30)])
def test_one_value_everywhere_is_no_colour(tmp_path, value):
    values = np.tile(value, (COUNT, 1))
    values[5] = 17
    path = coloured(tmp_path / "a.las", values)
    assert clouds.read_cloud(path).rgb is None and not clouds.describe(path)["has_colour"]
    assert all(chunk.rgb is None for chunk in clouds.read_chunks(path, size=100))


def test_a_dark_file_takes_the_depth_of_its_survey(tmp_path):
    files = {"bright.las": RGB * 16 + 3, "dark.las": RGB // 4 * 16 + 3, "other.las": RGB}
    site = Site(tuple(coloured(tmp_path / name, values) for name, values in files.items()), Reading())
    assert np.array_equal([points.rgb for _, _, points in site.chunks()], [RGB, RGB // 4, RGB])


def e57(path, scans):
    """Each scan is its fields, the limits of its intensity and those of its colour, which are scaled integers."""
    pye57 = pytest.importorskip("pye57")
    lib = pye57.libe57
    with pye57.E57(str(path), "w") as file:
        image = file.image_file
        for fields, intensity, colour in scans:
            scan, prototype, buffers = lib.StructureNode(image), lib.StructureNode(image), lib.VectorSourceDestBuffer()
            for group, names, limits in (
                ("intensityLimits", ["intensity"], intensity),
                ("colorLimits", ["colorRed", "colorGreen", "colorBlue"], colour),
            ):
                scan.set(group, node := lib.StructureNode(image))
                for name in names:
                    for end, value in zip(("Minimum", "Maximum"), limits, strict=True):
                        node.set(name + end, lib.ScaledIntegerNode(image, 2 * value, -(2**20), 2**20, 0.5, 0.0))
            fields = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), XYZ.T, strict=True)) | fields
            arrays = {name: np.array(values, float) for name, values in fields.items()}
            for name, array in arrays.items():
                prototype.set(name, lib.FloatNode(image, 0.0))
                buffers.append(lib.SourceDestBuffer(image, name, array, COUNT, True, True))
            points = lib.CompressedVectorNode(image, prototype, lib.VectorNode(image, True))
            scan.set("points", points)
            file.data3d.append(scan)
            writer = points.writer(buffers)
            writer.write(COUNT)
            writer.close()
    return clouds.read_cloud(path)


def channels(values):
    return dict(zip(("colorRed", "colorGreen", "colorBlue"), values.T, strict=True))


def test_each_e57_scan_has_its_own_limits(tmp_path):
    share, dark = np.linspace(0, 1, COUNT), RGB // 20
    scans = [
        (channels(RGB) | {"intensity": share}, (0, 1), (0, 255)),
        (channels(dark / 255 * 4095) | {"intensity": share * 4095 - 2048}, (-2048, 2047), (0, 4095)),
        (channels(RGB) | {"intensity": share * 255}, (0, 255), (0, 65535)),  # 8 bits, whatever the limits say
    ]
    cloud = e57(tmp_path / "a.e57", scans)
    assert np.array_equal(cloud.rgb, np.vstack([RGB, dark, RGB]))
    assert np.allclose(cloud.intensity, np.tile(share, 3), atol=1e-6)


def test_invalid_e57_values_are_not_believed(tmp_path):
    invalid = np.arange(COUNT) < 300
    fields = channels(np.where(invalid[:, None], 60_000, RGB)) | {"intensity": np.where(invalid, -5, XYZ[:, 0])}
    flags = ("isColorInvalid", "isIntensityInvalid")
    cloud = e57(tmp_path / "a.e57", [(fields | dict.fromkeys(flags, invalid), (0, 30), (0, 255))])
    assert np.array_equal(cloud.rgb[300:], RGB[300:]) and np.allclose(cloud.rgb[:300], 128, atol=15)
    assert np.allclose(cloud.intensity[:300], np.median(XYZ[300:, 0])) and cloud.usable.all()
    cloud = e57(tmp_path / "b.e57", [(fields | dict.fromkeys(flags, np.ones(COUNT)), (0, 30), (0, 255))])
    assert cloud.rgb is None and cloud.intensity is None
