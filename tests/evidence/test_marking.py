from dataclasses import replace

import numpy as np
import pyproj
import pytest

from ou3d.core.errors import UserError
from ou3d.evidence.marking import Marker, Places, labels_of
from ou3d.files.clouds import Cloud
from ou3d.files.marks import marks_of, marks_of_rows
from ou3d.geometry.coordinates import Coordinates
from ou3d.language.scheme import typed_scheme
from ou3d.settings import Reading


def coordinates_near(point, step, **reading):
    xyz = point + np.random.default_rng(0).random((200, 3)) * (step, step, 10)
    return Coordinates(Cloud(xyz, None, None, None, None, np.ones(200, bool)), Reading(**reading)), xyz


@pytest.mark.parametrize(
    ("point", "step", "reading"),
    [
        ((636000, 849000, 400), 300, {"crs": "EPSG:2992"}),
        ((4.4, 52.0, 0), 0.001, {"crs": "EPSG:4326"}),
        ((1_000_000, 8_000_000, 0), 100, {"crs": "EPSG:3857"}),
        ((3924000, 301000, 5002000), 100, {"crs": "EPSG:4978"}),
        ((0, 0, 0), 5000, {"unit": "mm", "up": "y"}),
    ],
)
def test_the_way_to_metres_and_back(point, step, reading):
    coordinates, xyz = coordinates_near(point, step, **reading)
    for metres in coordinates.metres(xyz[-3:]):
        assert np.abs(coordinates.metres(coordinates.own(metres)[None]) - metres).max() < 2e-4


def test_marks_in_another_crs_land_on_a_cloud_in_feet():
    coordinates, xyz = coordinates_near((636000, 849000, 400), 300, crs="EPSG:2992")
    degrees = pyproj.Transformer.from_crs(2992, 4326, always_xy=True).transform(*xyz[0, :2])
    for xy in degrees, xyz[0, :2]:  # GeoJSON claims to hold degrees even when it does not
        marks = marks_of([(*xy, xyz[0, 2], "car")], crs="EPSG:4326")
        assert np.allclose(Places.of(marks, np.array([1]), coordinates).spots, 0.3048 * xyz[0], atol=1e-3, rtol=0)


def test_a_cloud_that_is_no_map_needs_heights():
    with pytest.raises(UserError, match="need all of x, y and z"):
        Places.of(marks_of_rows([(1, 2, "car")]), np.array([1]), coordinates_near((0, 0, 0), 50, up="y")[0])


def test_names_are_matched_as_people_mean_them():
    assert labels_of(("Trees", "RED_car", "shed"), typed_scheme("red car,tree", False)).tolist() == [2, 1, 0]
    with pytest.raises(UserError, match="'shed', which was not asked for"):
        labels_of(("tree", "shed"), typed_scheme("red car,tree"))


def test_a_spot_on_a_point_finds_that_points_voxel(scene, town):
    assert np.array_equal(Marker(scene).voxels_at(town[0][::50]), scene.voxel_of_point[::50])
    assert Marker(scene).voxels_at(town[0][:2] + [(0, 0, 50), (500, 0, 0)]).tolist() == [-1, -1]


@pytest.fixture
def layers(scene):
    """A roof at 5 m, with ground under its west half and a crown at 10 m over its north half."""
    plan = np.indices((20, 20)).reshape(2, -1).T * scene.survey.voxel
    west, north = plan[:, 0] < plan.mean(), plan[:, 1] > plan.mean()
    xyz = np.vstack([np.insert(plan[where], 2, z, 1) for where, z in ((west, 0), (..., 5), (north, 10))])
    return Marker(replace(scene, xyz=xyz.astype("f4"), survey=replace(scene.survey, origin=(0, 0, 0))))


def test_a_spot_without_a_height_is_on_top(layers):
    assert layers.xyz[layers.voxels_at(np.array([[1, 1, np.nan], [1, 5, np.nan]])), 2].tolist() == [5, 10]


def test_an_area_takes_the_top_unless_its_class_lies_below(layers):
    box = np.array([pytest.importorskip("shapely").box(-1, -1, 9, 9)])
    places, z = Places(layers.xyz[-1:].astype(float), np.array([3]), box, np.array([2])), layers.xyz[:, 2]
    mistaken, right = layers(places, np.ones(len(z))), layers(places, z // 5 + 1)
    assert set(z[mistaken.voxel]) == {5, 10} and (z[mistaken.voxel] == 10).sum() == (z == 10).sum()
    assert np.array_equal(right.voxel[right.label == 2], np.flatnonzero(z == 5))
    assert mistaken.label[-1] == 3 and mistaken.met.tolist() == [0, 1]
