import numpy as np
import pytest

from ou3d import town as codes
from ou3d.geometry import traits
from ou3d.geometry.groups import group_cells
from ou3d.geometry.nearest import NEIGHBOURS, nearest_neighbours
from ou3d.geometry.neighbourhoods import fit_planes
from ou3d.geometry.points import Points
from ou3d.geometry.survey import measure_survey
from ou3d.geometry.voxels import voxelise
from ou3d.settings.traits import TRAITS


def per_point(scene, per_grain):
    return per_grain[scene.superpoints[0][scene.voxel_of_point]].astype(np.float32)


@pytest.mark.parametrize("spread", [5, 2**40])
def test_cells_are_numbered_as_numpy_numbers_rows(spread):
    cells = np.random.default_rng(0).integers(-spread, spread, (300, 3)).repeat(2, axis=0)
    assert (group_cells(cells) == np.unique(cells, axis=0, return_inverse=True)[1].ravel()).all()


@pytest.mark.parametrize("seed", range(12))
def test_neighbours_match_a_search_of_all_pairs(seed):
    random = np.random.default_rng(seed)
    xyz = (random.integers(-40, 40, (3 ** (seed % 8), 3)) // random.choice([1, 4, 50], 3)).astype(np.float32)
    xyz[: seed // 6] = 3e7  # a stray
    reach, own = random.choice([2.5, 7.5, 30.5]), np.arange(len(xyz))[:, None]
    apart = np.linalg.norm(xyz[:, None].astype(float) - xyz, axis=2) + 1e9 * np.eye(len(xyz))
    apart = np.pad(apart, ((0, 0), (0, NEIGHBOURS)), constant_values=1e9)
    nearest = apart.argsort(1, kind="stable")[:, :NEIGHBOURS]
    assert (nearest_neighbours(xyz, reach) == np.where(apart[own, nearest] < reach, nearest, own)).all()


def test_planes_match_a_full_eigendecomposition():
    xyz = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    neighbours = nearest_neighbours(xyz, 20)
    normal, spread = fit_planes(xyz, neighbours)
    for i, near in enumerate(neighbours):
        values, vectors = np.linalg.eigh(np.cov(xyz[[i, *near]].T, bias=True))
        assert abs(normal[i] @ vectors[:, 0]) == pytest.approx(1, abs=1e-3)
        assert spread[i] == pytest.approx(np.sqrt(values), abs=1e-3)


def test_highest_nearby_matches_a_search():
    random = np.random.default_rng(0)
    xyz, values = random.uniform(-8, 8, (400, 3)), random.random(400)
    cell = np.floor(xyz[:, :2] / 0.7)
    expected = [values[(np.abs(cell - own) <= 1).all(axis=1)].max() for own in cell]
    assert (traits.highest_nearby(xyz, values, 0.7) == expected).all()


def test_superpoints_nest_and_respect_classes(scene, town):
    for finer, coarser in zip(scene.superpoints, scene.superpoints[1:], strict=False):
        assert len(np.unique([finer, coarser], axis=1).T) == finer.max() + 1 > 2 * coarser.max()
    table = np.zeros((scene.superpoints[1].max() + 1, 12))
    np.add.at(table, (scene.superpoints[1][scene.voxel_of_point], town[2]), 1)
    assert table.max(axis=1).sum() / table.sum() > 0.96


def test_traits_describe_the_town(scene, town):
    def typical(trait, code):
        return np.median(per_point(scene, scene.traits[trait])[town[2] == code])

    assert abs(typical("height", codes.ROAD)) < 0.1
    assert 1.2 < typical("top", codes.CAR) < 2.1
    assert typical("foliage", codes.TREE) > 0.8 > 0.1 > typical("foliage", codes.HOUSE)
    assert typical("roof", codes.HOUSE) > 0.8 > 0.1 > typical("roof", codes.TREE)


def test_shift_and_order_change_nothing(scene, scene_of, town):
    order = np.random.default_rng(0).permutation(len(town[0]))
    moved = scene_of(town[0][order] + (500_000, 5_700_000, 2500), town[1][order])
    assert (moved.voxel_of_point == scene.voxel_of_point[order]).all()
    assert (moved.superpoints == scene.superpoints).all()
    assert all((moved.shapes[name] == scene.shapes[name]).all() for name in scene.shapes)


@pytest.mark.parametrize("stray", [(30, 30, 900), (-5000, 20, 0), (30, 30, -400), (np.nan, 0, 0)])
def test_a_stray_point_moves_no_grid(scene, scene_of, town, stray):
    with_stray = scene_of(np.vstack([town[0], stray]), np.vstack([town[1], town[1][0]]))
    assert with_stray.survey == scene.survey
    assert (with_stray.voxel_of_point[-1] == -1) == np.isnan(stray[0])


@pytest.mark.parametrize("kind", ["aerial", "street", "indoor"])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_handful_of_points_is_a_scene(scene_of, count, kind):
    scene = scene_of(np.random.default_rng(count).uniform(0, 3, (count, 3)), kind=kind)
    assert scene.painted
    assert np.isfinite(scene.traits["height"]).all()


GRID = np.indices((40, 40, 1)).reshape(3, -1).T * 0.5
ODD_CLOUDS = {
    "flat": GRID,
    "wall": GRID[:, ::-1],
    "line": GRID[:40],
    "mast": GRID[:40, [0, 2, 1]],
    "one place": 0 * GRID,
    "far apart": np.vstack([GRID, GRID + (90_000, 90_000, 3000)]),
}


@pytest.mark.parametrize("kind", ["aerial", "indoor"])
@pytest.mark.parametrize("name", ODD_CLOUDS)
def test_a_cloud_of_any_form_is_a_scene(scene_of, name, kind):
    scene = scene_of(ODD_CLOUDS[name], kind=kind)
    assert all(np.isfinite(values).all() for values in (*scene.traits.values(), scene.looks, scene.contacts.data))
    assert tuple(scene.shapes) == scene.survey.profile.shapes


@pytest.mark.parametrize(
    ("levels", "measured"), [((0, 1), False), ((7,), False), ((0, 0.5, 0.9), True), ((0, 900), True)]
)
def test_intensity_that_is_only_a_flag_is_ignored(levels, measured):
    points = Points(GRID, np.ones(len(GRID), bool), intensity=np.resize(levels, len(GRID)))
    voxels, _ = voxelise(points, measure_survey(points, "aerial"))
    assert (voxels.intensity is not None) == measured


def test_what_is_measured_is_what_may_be_expected(scene):
    assert scene.traits.keys() == TRAITS.keys() - {"intensity"}  # which the town lacks


def test_threads_change_nothing(town, scene_of, monkeypatch):
    monkeypatch.setattr("ou3d.geometry.recognise.BLOCK", 40)
    scenes = []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        scenes.append(scene_of(*town[:2]))
    one, other = scenes
    assert (one.superpoints == other.superpoints).all() and (one.votes == other.votes).all()
    assert (one.contacts != other.contacts).nnz == 0
