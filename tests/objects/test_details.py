from dataclasses import replace

import numpy as np
import pytest

from ou3d.geometry.groups import group_mean
from ou3d.objects.details import details

SPOTS = {"chimney": (3, 1), "skylight": (-3, -2)}


@pytest.fixture(scope="module", params=["flat", "gabled", "hipped"])
def house(request, scene_of):
    """A scene whose roof is known without fault, and each voxel's distance from each of SPOTS."""
    random = np.random.default_rng(0)
    xy = random.uniform(-15, 15, (20_000, 2))
    x, y = np.abs(xy).T
    fall = {"flat": 0 * x, "gabled": y, "hipped": np.maximum(x, y)}[request.param]
    z, rgb = np.where(np.maximum(x, y) < 7, 10 - 0.8 * fall, 0), np.tile([150, 80, 60], (len(xy), 1))
    chimney, skylight = (np.abs(xy - spot).max(1) < 0.45 for spot in SPOTS.values())
    z[chimney], rgb[chimney | skylight] = z[chimney].max() + 1.3, 220
    scene = scene_of(np.c_[xy, z + random.normal(0, 0.03, len(z))], rgb.astype(np.uint8))
    places = group_mean(scene.voxel_of_point, np.c_[xy, z])
    roof = group_mean(scene.superpoints[0], places[:, 2] > 1)
    scene = replace(scene, traits=scene.traits | {"roof": roof, "foliage": 0 * roof})
    return scene, {name: np.abs(places[:, :2] - spot).max(1) for name, spot in SPOTS.items()}


@pytest.mark.parametrize(("name", "raised"), [("chimney", True), ("skylight", False)])
def test_a_detail_is_found_and_no_ridge_eave_or_other_detail(house, name, raised):
    scene, distances = house
    found = details(scene, raised)[scene.superpoints[0]]
    assert found[distances[name] < 0.4].mean() > 0.7 and not found[distances[name] > 1].any()


def test_painted_colours_show_no_skylight(house):
    assert not details(replace(house[0], painted=True), raised=False).any()


@pytest.mark.parametrize("raised", [True, False])
def test_no_roof_has_no_details(house, raised):
    scene = house[0]
    assert not details(replace(scene, traits=scene.traits | {"roof": 0 * scene.traits["roof"]}), raised).any()
