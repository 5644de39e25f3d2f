import csv
import json
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pyproj import Transformer

from ou3d.core.errors import UserError
from ou3d.files.clouds import Labels, read_cloud, read_labels, write_cloud, write_labelled
from ou3d.gis import export as exports
from ou3d.gis.ground import ground_level
from ou3d.gis.inputs import Inputs
from ou3d.gis.kinds import asprs_class
from ou3d.pipeline.objects import objects_of
from ou3d.settings import Reading
from ou3d.settings.delivery import Exporting

pyogrio = pytest.importorskip("pyogrio")
rasterio = pytest.importorskip("rasterio")
shapely = pytest.importorskip("shapely")

export, is_current = (partial(each, objects_of=objects_of) for each in (exports.export, exports.is_current))

NAMES = ("ground", "building", "car")
ORIGIN = np.array([500_000.0, 4_900_000.0, 100.0])
CARS = [(10 + 1.9 * i, 8) for i in range(5)] + [(30, 8), (30, 12.4), (35, 30)]  # door to door, nose to tail, alone
CARS_ONLY = Exporting(only="car", cell=0.25)


def car_park():
    """On a slope, with no ground to be seen between the cars, and an L-shaped house with two gables."""
    random = np.random.default_rng(0)
    x, y = (np.indices((200, 200)).reshape(2, -1) + random.uniform(0.1, 0.9, (2, 40_000))) * 0.2
    height, label = np.zeros(len(x)), np.ones(len(x), np.uint16)
    for u, v in CARS:
        across, along = np.abs(x - u), np.abs(y - v)
        inside = (across < 0.95) & (along < 2.2)
        height[inside], label[inside] = np.clip(np.minimum(2.3 - along, 3 - 2.6 * across), 0.7, 1.45)[inside], 3
    for inside, roof in (
        ((np.abs(x - 15) < 8) & (np.abs(y - 22) < 3), 7 - 0.7 * np.abs(y - 22)),
        ((np.abs(x - 10) < 3) & (np.abs(y - 29) < 6), 6 - 0.7 * np.abs(x - 10)),
    ):
        height[inside], label[inside] = np.maximum(height, roof)[inside], 2
    return np.column_stack([x, y, height + 0.04 * x]) + ORIGIN, label


def true_objects(xyz, label, names=NAMES):
    car = np.abs((xyz[:, None, :2] - ORIGIN[:2] - CARS) / (0.95, 2.2)).max(axis=2).argmin(axis=1)
    return np.where(np.array(names)[label - 1] == "car", 10 + car, label).astype(np.uint32)


def labelled(path, xyz, label, names=NAMES, crs="EPSG:32631", ids=None):
    raw = path.with_name(f".raw{path.suffix}")
    write_cloud(raw, xyz, crs=crs)
    score, ids = np.where(label == 3, 0.75, 0.5), true_objects(xyz, label, names) if ids is None else ids
    write_labelled(raw, path, Labels(label, score, names, object=ids))
    return path


@pytest.fixture(scope="module")
def park(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("park") / "park.laz", *car_park())


def objects(paths, folder, exporting=CARS_ONLY, reading=Reading()):
    export(paths, folder / "objects.csv", exporting, reading)
    with (folder / "objects.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_touching_cars_are_counted_and_measured(park, tmp_path):
    rows = objects([park], tmp_path)
    places = np.column_stack([column(rows, "x"), column(rows, "y")]) - ORIGIN[:2]
    assert len(rows) == len(CARS)
    assert np.linalg.norm(places[:, None] - CARS, axis=2).min(axis=0).max() < 0.3
    assert column(rows, "area") == pytest.approx(1.9 * 4.4, rel=0.2)
    assert column(rows, "height") == pytest.approx(1.45, abs=0.2)
    assert column(rows, "points").sum() == (car_park()[1] == 3).sum()
    assert column(rows, "length") == pytest.approx(4.4, abs=0.5) and column(rows, "width") == pytest.approx(
        1.9, abs=0.5
    )
    assert set(column(rows, "heading")) == {0} and {row["ridge"] for row in rows} == {""}
    assert set(column(rows, "score")) == {0.75}
    assert len(objects([park], tmp_path, Exporting(only="car", split=False))) == 3


def test_a_house_and_the_ground_stay_whole(park, tmp_path):
    assert [row["class"] for row in objects([park], tmp_path, Exporting(only="building,ground"))] == list(NAMES[:2])


def test_a_house_has_square_corners_and_a_roof(tmp_path):
    xyz, label = car_park()
    turned = ((xyz - ORIGIN)[:, :2] @ (1, 1j)) * np.exp(0.4j)
    xyz[:, :2] = np.column_stack([turned.real, turned.imag]) + ORIGIN[:2]
    export([labelled(tmp_path / "a.laz", xyz, label)], tmp_path / "a.fgb", Exporting(only="building"))
    about, _, (outline,), values = pyogrio.raw.read(tmp_path / "a.fgb")
    sides = np.diff(shapely.get_coordinates(shapely.from_wkb(outline)) @ (1, 1j))
    assert np.abs(np.angle(sides / np.roll(sides, 1), deg=True)) == pytest.approx([90] * 6, abs=0.01)
    house = {name: value[0] for name, value in zip(about["fields"], values, strict=True)}
    assert (house["ground"], house["eave"], house["ridge"]) == pytest.approx((100.5, 4.5, 7.2), abs=0.5)


def test_a_cloud_that_someone_else_classified_gives_objects(tmp_path):
    xyz, label = car_park()
    write_cloud(path := tmp_path / "theirs.laz", xyz, classification=np.array([0, 2, 6, 64], np.uint8)[label])
    assert {row["class"] for row in objects([path], tmp_path, Exporting())} == {"ground", "building", "code 64"}


@pytest.mark.parametrize("ground", ["ground", "something"])
def test_rasters_are_in_the_cloud_s_own_unit_with_the_terrain_under_everything(tmp_path, ground):
    xyz, label = car_park()
    path = labelled(tmp_path / "feet.laz", xyz / 0.3048, label, (ground, "houses", "oak tree"), "EPSG:2994")
    for kind, house, plant in (
        ("terrain", 100.6, 101.4),
        ("surface", 107.6, 102.85),
        ("canopy", 0, 1.45),
        ("codes", 6, 4),
    ):
        export([path], tmp_path / "a.tif", Exporting(raster=kind, cell=0.25))
        with rasterio.open(tmp_path / "a.tif") as raster:
            found = np.ravel(list(raster.sample((ORIGIN[:2] + [(15, 22), (35, 30)]) / 0.3048)))
            assert found * (1 if kind == "codes" else 0.3048) == pytest.approx([house, plant], abs=0.1)
            assert raster.crs.to_epsg() == 2994 and raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert kind == "codes" or (raster.units, raster.nodata) == (("foot",), -9999)


def test_the_terrain_crosses_blocks_under_a_roof_wider_than_they_are(tmp_path):
    from ou3d.gis.terrain import Terrain

    xy = np.random.default_rng(0).uniform(-130, 130, (20_000, 2))
    xyz, terrain = np.column_stack([xy, xy @ (0.3, -0.1)]), Terrain(tmp_path, 1, 64)
    for part in np.array_split(xyz[np.abs(xy).max(axis=1) > 100], 3):
        terrain.add(part)
    assert np.abs(terrain.level(xy) - xyz[:, 2]).max() < 0.05


def test_files_do_not_show_even_with_their_classes_in_another_order(park, tmp_path):
    xyz, label = read_cloud(park).xyz, read_labels(park).label
    west = xyz[:, 1] < ORIGIN[1] + 8 + 15 * (xyz[:, 0] > ORIGIN[0] + 18.7)  # through the row of cars and the house
    halves = [
        labelled(tmp_path / "west.laz", xyz[west], label[west]),
        labelled(tmp_path / "east.laz", xyz[~west], 4 - label[~west], NAMES[::-1]),
    ]
    parts, whole = (objects(paths, tmp_path, Exporting(cell=0.25)) for paths in (halves, [park]))
    assert [row | {"score": 0} for row in parts] == [row | {"score": 0} for row in whole]


def test_blocks_do_not_show(park, tmp_path):
    from ou3d.gis.mosaic import Mosaic
    from ou3d.gis.objects import find_objects
    from ou3d.gis.raster import write_raster

    found, rasters, inputs = [], [], Inputs([park], Exporting(), Reading())
    for block in (53, 4096):
        (folder := tmp_path / str(block)).mkdir()
        mosaic = Mosaic(inputs, folder, objects_of, block)
        found.append(find_objects(mosaic, inputs))
        write_raster(mosaic, inputs, folder / "classes.tif", "")
        with rasterio.open(folder / "classes.tif") as raster:
            rasters.append(raster.read(1))
    assert shapely.equals(found[0].outline, found[1].outline).all() and shapely.is_valid(found[0].outline).all()
    assert np.array_equal(*(each.measures["points"] for each in found)) and np.array_equal(*rasters)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:4978", "+proj=utm +zone=31 +datum=WGS84 +units=ft"])
def test_areas_are_square_metres_and_places_agree_whatever_the_crs(crs, tmp_path):
    xyz, label = car_park()
    moved = np.column_stack(Transformer.from_crs(32631, crs, always_xy=True).transform(*xyz.T))
    moved[:, 2] /= 0.3048 if "ft" in crs else 1
    export(
        [labelled(tmp_path / "moved.ply", moved, label, crs=crs, ids=true_objects(xyz, label))],
        tmp_path / "all.geojson",
    )
    features = json.loads((tmp_path / "all.geojson").read_text())["features"]
    (house,) = [each for each in features if each["properties"]["class"] == "building"]
    assert house["properties"]["area"] == pytest.approx(16 * 6 + 10 * 6, rel=0.05)
    assert house["properties"]["height"] == pytest.approx(7, abs=0.3)
    inside = Transformer.from_crs(32631, 4326, always_xy=True).transform(*ORIGIN[:2] + (20, 22))
    assert shapely.geometry.shape(house["geometry"]).contains(shapely.Point(inside))
    assert len(features) == 2 + len(CARS)


def test_the_default_cell_follows_the_whole_file_and_not_its_first_chunk(park):
    from ou3d.gis.grid import _usual_cell

    cloud = read_cloud(park)
    chunks = [replace(cloud, xyz=cloud.xyz[start::16], usable=cloud.usable[start::16]) for start in range(16)]
    assert _usual_cell(chunks, lambda xyz: xyz) == 0.2 and _usual_cell(chunks[:1], lambda xyz: xyz) >= 0.8


def test_the_raster_shows_the_highest_point_of_each_cell(park, tmp_path):
    export([park], tmp_path / "classes.tif", Exporting(cell=1))
    xyz, label = read_cloud(park).xyz, read_labels(park).label
    with rasterio.open(tmp_path / "classes.tif") as raster:
        expected = np.zeros(raster.shape, int)
        for i in np.argsort(xyz[:, 2]):
            expected[int(raster.bounds.top - xyz[i, 1]), int(xyz[i, 0] - raster.bounds.left)] = label[i]
        assert np.array_equal(raster.read(1), expected)
        assert raster.crs.to_epsg() == 32631 and raster.tags(1)["CLASS_3"] == "car"


@pytest.mark.parametrize("name", ["coloured.laz", "coloured.ply"])
def test_a_coloured_cloud_has_the_scheme_s_colours(park, tmp_path, name):
    export([park], tmp_path / name, Exporting(scheme="asprs"))
    cloud, label = read_cloud(tmp_path / name), read_labels(tmp_path / name).label
    assert np.abs(cloud.xyz - read_cloud(park).xyz).max() < 1e-3 and np.array_equal(label, read_labels(park).label)
    assert [len(np.unique(cloud.rgb[label == i], axis=0)) for i in (1, 2, 3)] == [1, 1, 1]
    assert (cloud.rgb[label == 2] == Inputs([park], Exporting(scheme="asprs"), Reading()).colours[2]).all()


def test_phrases_stay_text(tmp_path):
    names = ("=1+1", 'l\'été, "vert"\n</Item>', "'; DROP TABLE objects; --")
    path = labelled(tmp_path / "odd.laz", *car_park(), names)
    assert {row["class"] for row in objects([path], tmp_path, Exporting())} == {"'=1+1", *names[1:]}
    for name in ("odd.gpkg", "odd.geojson", "odd.shp", "odd.fgb"):
        export([path], tmp_path / name)
        assert set(pyogrio.raw.read(tmp_path / name, columns=["class"])[3][0]) == set(names)
    export([path], tmp_path / "odd.tif")
    with rasterio.open(tmp_path / "odd.tif") as raster:
        assert tuple(raster.tags(1).values()) == names


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp", "a.fgb", "a.csv", "a.tif", "a.laz"])
def test_an_empty_result_is_written_and_known_again(park, tmp_path, name):
    nothing = Exporting(min_score=0.9)
    export([park], tmp_path / name, nothing, recipe="one")
    assert is_current([park], tmp_path / name, nothing, Reading(), "one")
    assert not is_current([park], tmp_path / name, Exporting(), Reading(), "two")


def test_mistakes_are_refused(park, tmp_path, monkeypatch):
    other = labelled(tmp_path / "other.laz", *car_park(), crs="EPSG:32632")
    for paths, name, exporting, cause in (
        ([tmp_path / ".raw.laz"], "a.gpkg", Exporting(), "not labelled"),
        ([park, other], "a.gpkg", Exporting(), "differ in CRS"),
        ([park], "a.kml", Exporting(), "end the name"),
        ([park], "a.gpkg", Exporting(raster="terrain"), "makes a GeoTIFF"),
        ([park], "a.gpkg", Exporting(only="boat"), "choose among ground"),
    ):
        with pytest.raises(UserError, match=cause):
            export(paths, tmp_path / name, exporting)
    monkeypatch.setattr("ou3d.gis.export.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[gis\]"'):
        export([park], tmp_path / "a.gpkg")


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL's tools are not installed")
def test_gdal_reads_what_the_command_writes(ou3d, tmp_path):
    def gdal(*command):
        done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
        assert not done.stderr
        return done.stdout

    (tmp_path / "tiles").mkdir()
    labelled(tmp_path / "tiles" / "local.laz", *car_park(), crs=None)
    assert ou3d("export", "tiles", "--only", "car", cwd=tmp_path) == "local.objects.gpkg\n"
    assert f"Feature Count: {len(CARS)}" in gdal("ogrinfo", "-so", "local.objects.gpkg", "objects")
    ou3d("export", "tiles", "--crs", "EPSG:32631", "-o", "classes.tif", cwd=tmp_path)
    info = json.loads(gdal("gdalinfo", "-json", "classes.tif"))
    assert "UTM zone 31N" in info["coordinateSystem"]["wkt"] and info["bands"][0]["colorInterpretation"] == "Palette"
    assert gdal("gdallocationinfo", "-valonly", "-geoloc", "classes.tif", "500035", "4900030") == "3\n"


@pytest.mark.parametrize("half_width", [5, 55])
def test_the_ground_runs_on_under_a_roof_of_any_size(half_width):
    cells = np.indices((160, 160)).reshape(2, -1).T
    true = 0.1 * cells[:, 0] + np.sin(cells[:, 1] / 12) / 2
    roofed = np.abs(cells - 80).max(1) < half_width
    error = np.abs(ground_level(cells, np.where(roofed, 25, true), 1.0) - true)
    assert error[~roofed].max() < 0.3
    assert np.median(error[roofed]) < 1.5


def test_every_kind_of_ground_is_known_as_ground():
    assert {asprs_class(name).name for name in ("railway", "Tennis courts", "paved surface", "mud")} == {"ground"}
    assert asprs_class("solar panel") is None
