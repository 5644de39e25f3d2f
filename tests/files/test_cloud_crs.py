"""Coordinates end up at the same place on Earth, whatever states their unit and wherever they are written."""

import json
import struct

import laspy
import numpy as np
import pytest
from pyproj import CRS, Transformer

from ou3d.files import clouds
from ou3d.files.clouds import Labels, Reading
from ou3d.gis.export import export
from ou3d.pipeline.objects import objects_of

OAKLAND = (-122.27, 37.80)
US_FOOT = 1200 / 3937
COUNT = 900
LABELS = Labels(np.ones(COUNT, np.uint16), np.ones(COUNT, np.float32), ("ground",))
ZONE_3 = {3075: 8, 3078: 38 + 26 / 60, 3079: 37 + 4 / 60, 3084: -120.5, 3085: 36.5}
ZONE_3_IN_FEET = ZONE_3 | {3076: 9003, 3086: 2e6 / US_FOOT, 3087: 5e5 / US_FOOT}
UTM_10 = {3075: 1, 3080: -123.0, 3081: 0.0, 3082: 5e5, 3083: 0.0, 3092: 0.9996}


def keyed(path, keys, crs, metres_per_unit=1.0, place=OAKLAND):
    """A 9 m square at `place`, in `crs` but counted in another unit, with these GeoTIFF keys."""
    factor = CRS(crs).axis_info[0].unit_conversion_factor
    centre = np.array([*Transformer.from_crs(4326, crs, always_xy=True).transform(*place), 0]) * factor
    las = laspy.create(point_format=1)
    las.header.offsets = (centre / metres_per_unit).round()
    las.xyz = (centre + np.pad(np.indices((30, 30)).reshape(2, -1).T * 0.3 - 4.35, ((0, 0), (0, 1)))) / metres_per_unit
    entries, doubles = [(1, 1, 0, len(keys))], []
    for key, value in sorted(keys.items()):
        entries.append((key, 34736, 1, len(doubles)) if isinstance(value, float) else (key, 0, 1, value))
        doubles += [value] * isinstance(value, float)
    las.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", b"".join(struct.pack("<4H", *one) for one in entries)))
    las.vlrs.append(laspy.VLR("LASF_Projection", 34736, "", np.array(doubles, "<f8").tobytes()))
    las.write(path)
    return path


def is_at(crs, xy, place=OAKLAND):
    return np.allclose(Transformer.from_crs(crs, 4326, always_xy=True).transform(*xy[:2]), place, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("keys", "crs", "metres_per_unit", "place"),
    [
        ({3072: 26943, 3076: 9003}, 26943, US_FOOT, OAKLAND),
        ({3072: 2227, 3076: 9001}, 2227, 1, OAKLAND),
        ({3072: 26910, 3076: 9005}, 26910, 0.3047972654, OAKLAND),  # Clarke's foot
        ({3072: 26910, 3076: 32767, 3077: 0.5}, 26910, 0.5, OAKLAND),
        ({2048: 4269, 3074: 16010, 3076: 9002}, 26910, 0.3048, OAKLAND),
        ({2048: 4269} | ZONE_3_IN_FEET, 26943, US_FOOT, OAKLAND),
        ({2048: 32767, 2050: 6269} | UTM_10, 26910, 1, OAKLAND),
        ({2056: 7019} | UTM_10, 26910, 1, OAKLAND),
        ({2057: 6378137.0, 2059: 298.257222101} | UTM_10, 26910, 1, OAKLAND),
        ({2048: 4269, 3075: 11, 3078: 34.0, 3079: 40.5, 3080: -120.0, 3083: -4e6}, 3310, 1, OAKLAND),
        ({2048: 4258, 3075: 10, 3088: 10.0, 3089: 52.0, 3082: 4321e3, 3083: 3210e3}, 3035, 1, (5, 50)),
        ({2048: 4326, 3075: 7, 3080: 0.0, 3092: 1.0}, 3395, 1, OAKLAND),
        ({2048: 4242, 3075: 9, 3080: -77.0, 3081: 18.0, 3082: 25e4, 3083: 15e4, 3092: 1.0}, 24200, 1, (-77.3, 18.2)),
        (
            {2048: 4289, 3075: 16, 3080: 5.3876389, 3081: 52.1561606, 3082: 155e3, 3083: 463e3, 3092: 0.9999079},
            28992,
            1,
            (5, 52),
        ),
    ],
)
def test_geotiff_keys_place_a_cloud(tmp_path, keys, crs, metres_per_unit, place):
    cloud = clouds.read_cloud(keyed(tmp_path / "a.las", {1024: 1, 3072: 32767} | keys, crs, metres_per_unit, place))
    assert is_at(cloud.crs, cloud.xyz.mean(axis=0), place)
    if crs != 3395:  # whose metres are not true ones
        assert np.allclose(np.ptp(clouds.to_metres(cloud), axis=0), (8.7, 8.7, 0), atol=0.02)


@pytest.mark.parametrize("keys", [{3072: 26943, 3076: 9003}, {3072: 32767, 2048: 4269} | ZONE_3_IN_FEET])
@pytest.mark.parametrize("suffix", [".ply", ".csv"])
def test_the_place_survives_conversions(tmp_path, keys, suffix):
    source = keyed(tmp_path / "a.las", keys, 26943, US_FOOT)
    clouds.write_labelled(source, between := tmp_path / f"b{suffix}", LABELS)
    clouds.write_labelled(between, tmp_path / "c.las", LABELS)
    las = laspy.read(tmp_path / "c.las")
    assert is_at(las.header.parse_crs(), las.xyz.mean(axis=0))


@pytest.mark.parametrize("crs", ["EPSG:26943", "EPSG:26943+5703", "+proj=utm +zone=10 +ellps=GRS80 +towgs84=0,0,0"])
def test_a_unit_given_by_the_user_restates_the_crs(tmp_path, crs):
    cloud = clouds.read_cloud(keyed(tmp_path / "a.las", {}, crs, US_FOOT), Reading(crs=crs, unit="us-foot"))
    assert is_at(cloud.crs, cloud.xyz.mean(axis=0)) and cloud.crs.to_epsg() != 26943
    assert all(axis.unit_name == "US survey foot" for axis in cloud.crs.axis_info)


def test_a_crs_that_cannot_be_built_is_named(tmp_path, caplog):
    path = keyed(tmp_path / "a.las", {1024: 1, 2048: 4269, 3072: 32767, 3075: 25, 3076: 9003}, 26943, US_FOOT)
    assert clouds.read_cloud(path, Reading(crs="EPSG:2227")).crs and not caplog.text
    cloud = clouds.read_cloud(path)
    assert cloud.crs is None and cloud.unit == "US survey foot" and "--crs" in caplog.text


def test_exports_in_feet_land_in_oakland(tmp_path):
    rasterio, pyogrio = pytest.importorskip("rasterio"), pytest.importorskip("pyogrio")
    source = keyed(tmp_path / "a.las", {1024: 1, 3072: 26943, 3076: 9003}, 26943, US_FOOT)
    clouds.write_labelled(source, labelled := tmp_path / "b.las", LABELS)
    for suffix in ".tif", ".gpkg", ".geojson", ".laz":
        export([labelled], tmp_path / f"c{suffix}", objects_of=objects_of)
    with rasterio.open(tmp_path / "c.tif") as raster:
        assert is_at(raster.crs.to_wkt(), np.reshape(raster.bounds, (2, 2)).mean(axis=0))
    layer = pyogrio.read_info(tmp_path / "c.gpkg")
    assert is_at(layer["crs"], np.reshape(layer["total_bounds"], (2, 2)).mean(axis=0))
    found = json.loads((tmp_path / "c.geojson").read_text())["features"][0]["properties"]
    assert is_at(4326, (found["longitude"], found["latitude"])) and 70 < found["area"] < 90
    las = laspy.read(tmp_path / "c.laz")
    assert is_at(las.header.parse_crs(), las.xyz.mean(axis=0))


def test_a_new_raster_removes_the_old_overviews(tmp_path):
    pytest.importorskip("rasterio")
    clouds.write_labelled(keyed(tmp_path / "a.las", {3072: 26943}, 26943), tmp_path / "b.las", LABELS)
    for name in "c.tif", "c.tif.ovr", "c.tif.aux.xml", "d.tif.ovr":
        (tmp_path / name).write_text("old")
    export([tmp_path / "b.las"], tmp_path / "c.tif")
    assert sorted(path.name for path in tmp_path.glob("*.tif*")) == ["c.tif", "d.tif.ovr"]
