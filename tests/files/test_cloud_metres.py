"""The same place, stated in many ways, must come out the same size and shape."""

import numpy as np
import pyproj
import pytest
from scipy.spatial.distance import pdist

from ou3d.core.errors import UserError
from ou3d.files.clouds import Cloud, Reading, metre_converter, to_metres

UTM, ORIGIN = "EPSG:32632", np.array([500_000, 5_700_000, 100])


def scene(width=100, height=20, count=2000):
    return np.random.default_rng(0).uniform(0, (width, width, height), (count, 3))


def bare(xyz):
    return Cloud(xyz, None, None, None, None, np.isfinite(xyz).all(axis=1))


def restated(crs):
    transformer = pyproj.Transformer.from_crs(UTM, crs, always_xy=True)
    return np.column_stack(transformer.transform(*(scene() + ORIGIN).T))


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:4979", "EPSG:4978", "EPSG:3857", "EPSG:4087"])
def test_any_crs_gives_true_lengths_with_z_up(crs):
    metres = to_metres(bare(restated(crs)), Reading(crs=crs))
    assert np.allclose(pdist(metres[:100]), pdist(scene()[:100]), rtol=1e-3)
    assert np.allclose(metres[:, 2], scene()[:, 2] + ORIGIN[2], atol=1e-3)


@pytest.mark.parametrize(
    ("reading", "factors"),
    [
        (Reading(unit="Feet"), 0.3048),
        (Reading(unit="ftUS"), 1200 / 3937),
        (Reading(unit="mm"), 0.001),
        (Reading(crs="EPSG:2994"), 0.3048),
        (Reading(crs="EPSG:32632+6360"), (1, 1, 1200 / 3937)),
        (Reading(crs="EPSG:2994", unit="meters"), 1),
        (Reading(crs="EPSG:4326", unit="metre"), 1),
        (Reading(crs="EPSG:2154"), 1),  # moved to a local origin, where this projection would distort
    ],
)
def test_units(reading, factors):
    assert np.allclose(to_metres(bare(scene() / factors), reading), scene(), rtol=1e-9)


def test_unit_means_the_heights_of_a_cloud_in_degrees():
    degrees = restated("EPSG:4326")
    in_feet = to_metres(bare(degrees / (1, 1, 0.3048)), Reading(crs="EPSG:4326", unit="foot"))
    assert np.allclose(in_feet, to_metres(bare(degrees), Reading(crs="EPSG:4326")), rtol=0, atol=1e-6)


def test_y_up_turns_without_mirroring():
    assert to_metres(bare(np.array([[1.0, 2, 3]])), Reading(up="y")).tolist() == [[1, -3, 2]]


def test_one_converter_serves_every_chunk():
    degrees, reading = restated("EPSG:4326"), Reading(crs="EPSG:4326")
    degrees[7] = np.nan
    convert = metre_converter(bare(degrees[:50]), reading)
    assert np.array_equal(convert(degrees), to_metres(bare(degrees), reading), equal_nan=True)


ACCEPTED = {
    "room": scene(5, 2.5),
    "object": scene(0.1, 0.2),
    "vehicle scan": scene(160, 6) - 80,
    "stray points": np.vstack([scene() + ORIGIN, [0, 0, 0], [1e9, 1e9, 1e9]]),
    "distant patches": np.vstack([scene(50), scene(50) + (20_000, 0, 300)]),
    "northing like the Earth's radius": scene() + (400_000, 6_360_000, 50),
    "one point": np.ones((1, 3)),
    "no usable point": np.full((3, 3), np.nan),
}
REFUSED = {
    "degrees": restated("EPSG:4326"),
    "geocentric": restated("EPSG:4978"),
    "town in millimetres": scene() * 1000,
    "town in centimetres": scene() * 100,
    "room in millimetres": scene(5, 2.5) * 1000,
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_can_be_metres_is_left_alone(name):
    assert np.array_equal(to_metres(bare(ACCEPTED[name])), ACCEPTED[name], equal_nan=True)


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_metres_is_refused_unless_the_user_insists(name):
    with pytest.raises(UserError, match="(?=.*--unit)(?=.*--crs)"):
        to_metres(bare(REFUSED[name]))
    assert np.array_equal(to_metres(bare(REFUSED[name]), Reading(unit="metre")), REFUSED[name])


@pytest.mark.parametrize("options", [{"unit": "cubit"}, {"crs": "EPSG:0"}, {"up": "x"}, {"density": -1}])
def test_a_bad_option_is_named(options):
    with pytest.raises(UserError, match=f"--{next(iter(options))}"):
        to_metres(bare(scene()), Reading(**options))


def test_a_crs_that_cannot_hold_the_coordinates_is_refused():
    with pytest.raises(UserError, match="cannot be in the declared CRS"):
        to_metres(bare(scene() + ORIGIN), Reading(crs="EPSG:4326"))
