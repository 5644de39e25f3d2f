import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.files.clouds import Labels, read_cloud, write_cloud, write_labelled
from ou3d.files.layouts import Features
from ou3d.files.layouts.langtail import Bank
from ou3d.files.layouts.tiles import Origins, Tile
from ou3d.files.stage import Recipe, create_stage
from ou3d.language.scheme import Class, Scheme
from ou3d.pictures.canvas import Canvas
from ou3d.pictures.clouds import WRONG
from ou3d.pictures.palette import class_colours
from ou3d.pictures.preview import draw, preview
from ou3d.pictures.sample import sample_cloud
from ou3d.pictures.sheet import Panel, sheet
from ou3d.settings import Reading
from ou3d.settings.delivery import Framing, Showing

NAMES = ("ground", "tree", "building", "water")
SMALL = Framing(size=200)


@pytest.fixture(scope="module")
def label(town):
    return np.select([town[2] == 5, town[2] == 6, town[2] == 9], [2, 3, 4], 1).astype(np.uint16)


def labelled(source, path, label, names=NAMES):
    write_labelled(source, path, Labels(label, (label > 0).astype(np.float32), names))
    return path


def near(picture, colour):
    """How many pixels have about this colour."""
    return (np.abs(np.asarray(picture, int) - colour).max(axis=2) < 25).sum()


def test_each_pixel_shows_its_highest_point_with_north_up():
    random = np.random.default_rng(0)
    xyz = random.uniform(0, 1, (60_000, 3)) * (40, 20, 0.5)
    canvas = Canvas(xyz, Framing(size=64))
    expected, west, north = np.full((canvas.height, canvas.width), -1), xyz[:, 0].min(), xyz[:, 1].max()
    for i in np.argsort(xyz[:, 2]):
        expected[round((north - xyz[i, 1]) / canvas.pixel), round((xyz[i, 0] - west) / canvas.pixel)] = i
    assert (canvas.index == expected).mean() > 0.99


def test_a_sparse_roof_hides_the_floor_unless_it_is_cut_away():
    grid = np.indices((30, 30)).reshape(2, -1).T
    xyz = np.vstack([np.pad(grid + 0.5, ((0, 0), (0, 1))), np.column_stack([grid, np.full(900, 9)])])
    assert (Canvas(xyz, Framing(size=90)).index[5:-5, 5:-5] >= 900).all()
    assert (Canvas(xyz, Framing(size=90, ceiling=2)).index < 900).all()


def test_a_stray_does_not_shrink_the_scene(town):
    assert Canvas(np.vstack([town[0], [9e4, 9e4, 0]]), SMALL).pixel == Canvas(town[0], SMALL).pixel


def test_the_scale_bar_is_as_long_as_it_says():
    picture = np.asarray(sheet([Panel("", Image.new("RGB", (400, 100), "red"), pixel=0.25)]))
    row = (picture.max(axis=2) < 60).sum(axis=1).argmax()
    assert np.argmin(np.trim_zeros(picture[row].max(axis=1) < 60)) == 20 / 0.25


def test_a_streamed_sample_is_bounded_and_keeps_its_labels(town_file, label, tmp_path):
    path = labelled(town_file, tmp_path / "labelled.laz", label)
    sample = sample_cloud(path, Reading(), most=2000, size=7000)
    assert 1800 < len(sample.xyz) < 2200 and np.array_equal(sample.counts, np.bincount(label))
    assert np.array_equal(sample.labels.label, label[sample.row])
    assert np.array_equal(sample.xyz, read_cloud(path).xyz[sample.row])


def test_colours_suit_their_names_and_differ():
    names = ["Trees", "river", "road bridge", "bridge", "car", "cars", *(f"cluster {i}" for i in range(200))]
    colours = class_colours(names)
    assert colours[1].argmax() == 1 and colours[2].argmax() == 2 and len(np.unique(colours, axis=0)) == len(colours)
    assert np.array_equal(colours[4], class_colours(["road bridge"])[1])
    assert class_colours(["Tree"], Scheme((Class("tree", ("tree",), colour="#010203"),)))[1].tolist() == [1, 2, 3]


@pytest.mark.parametrize("known", [(), ("bridge",), ("railway", "car"), ("ground", "tree", "house", "water", "bridge")])
def test_other_classes_keep_clear_of_the_usual_colours_and_of_each_other(known):
    colours = class_colours([*known, *(f"kind {i}" for i in range(12))]).astype(int)
    for label in range(len(known) + 1, len(colours)):
        assert np.linalg.norm(colours[:label] - colours[label], axis=1).min() > 70


def test_classes_cover_their_share_of_the_picture(town_file, label, tmp_path):
    preview(labelled(town_file, tmp_path / "labelled.laz", label), tmp_path / "picture.png", SMALL)
    with Image.open(tmp_path / "picture.png") as picture:
        right = picture.crop((picture.width // 2, 0, picture.width, 226))
    assert near(right, class_colours(NAMES)[4]) / 200**2 == pytest.approx((label == 4).mean(), rel=0.15)


def test_one_class_is_a_heat_map(town_file, label, tmp_path):
    found = labelled(town_file, tmp_path / "found.laz", (label == 4).astype(np.uint16), ("池 <b>\n" * 30,))
    chosen = draw(labelled(town_file, tmp_path / "all.laz", label), SMALL, Showing(find="Water"))
    for picture in (draw(found, SMALL), chosen):
        assert near(picture, (252, 245, 110)) / 200**2 == pytest.approx((label == 4).mean(), rel=0.15)


def test_errors_show_where_the_truth_differs(town_file, label, tmp_path):
    right = labelled(town_file, tmp_path / "right.laz", label)
    wrong = labelled(town_file, tmp_path / "wrong.laz", np.where(label == 4, 1, label).astype(np.uint16))
    few, many = (near(draw(path, SMALL, Showing(truth=town_file)), WRONG) for path in (right, wrong))
    assert (many - few) / 200**2 == pytest.approx((label == 4).mean(), rel=0.15)


@pytest.mark.parametrize("xyz", [[[1, 2, 3]], [[0, 0, 0], [5, 0, 0], [np.nan, 0, 0]], [[0, 0, 0], [0, 0, 4]]])
def test_tiny_clouds_are_drawn(xyz, tmp_path):
    write_cloud(tmp_path / "tiny.ply", np.array(xyz, float))
    assert draw(tmp_path / "tiny.ply", SMALL).height > 20


@pytest.mark.parametrize("kind", ["views", "masks", "hits", "features"])
def test_stage_files_are_drawn(chain, kind):
    assert len(draw(chain / f"town.{kind}.h5", SMALL).getcolors(10**6)) > 1000


def test_scenes_and_cameras_are_drawn(ou3d, chain, tmp_path):
    ou3d("prepare", chain / "town.views.h5", "-o", tmp_path / "scene.h5")
    ou3d("poses", tmp_path / "scene.h5", "--preset", "paper", "-o", tmp_path / "poses.h5")
    assert draw(tmp_path / "scene.h5", SMALL).width > 600
    assert near(draw(tmp_path / "poses.h5", Framing(400, dip=40)), (255, 110, 0)) > 1000


def test_a_bank_is_a_chart_and_a_network_is_refused(tmp_path):
    with create_stage(tmp_path / "bank.h5", Recipe("bank", None)) as writer:
        writer.write("bank", Bank(Space("m", "i"), ("car", "tree"), np.eye(2, dtype="f4"), np.array([100, 400])))
    chart, (_, car, tree) = draw(tmp_path / "bank.h5"), class_colours(["car", "tree"])
    assert near(chart, tree) / near(chart, car) == pytest.approx(4, rel=0.05)
    with create_stage(tmp_path / "network.h5", Recipe("network", None)):
        pass
    with pytest.raises(UserError, match="nothing to draw"):
        draw(tmp_path / "network.h5")


def test_a_tile_and_its_margin(town, scene, tmp_path):
    origins = Origins(np.zeros(len(town[0]), np.int32), np.where(town[0][:, 0] < 30, 1, -1))
    tile = Tile(scene.survey, None, (1000 * town[0]).astype(np.int32), town[1], None, origins.file > 0, origins)
    with create_stage(tmp_path / "tile.h5", Recipe("tile", None)) as writer:
        writer.write("tile", tile)
    colourful = np.ptp(np.asarray(draw(tmp_path / "tile.h5", SMALL))[30:200], axis=2) > 0
    assert colourful[:, 15:100].mean() > 0.9 and not colourful[:, 115:].any()


def test_factored_features_are_written_out():
    random = np.random.default_rng(0)
    weights, table, head = sparse.random_array((9, 20), density=0.3, rng=0).tocsr(), *random.random((2, 20, 20))
    features = Features(None, None, weights, table, head, None, None)
    assert np.allclose(features.vectors(np.array([7, 2, 7])), (weights @ table @ head)[[7, 2, 7]])


def test_the_command(ou3d, town_file, tmp_path):
    assert ou3d("preview", town_file, "--size", 100, cwd=tmp_path) == "town.png\n"
    assert ou3d("preview", town_file, "--size", 100, "--skip-existing", cwd=tmp_path) == "town.png\n"
    assert "other inputs or options" in ou3d("preview", town_file, "--skip-existing", cwd=tmp_path, fails=True)
    assert "no class 'car'" in ou3d("preview", town_file, "--find", "car", "-o", tmp_path / "a.png", fails=True)


def test_a_cloud_needs_no_torch(town_file):
    code = "import sys, pathlib, ou3d.pictures.preview as p; p.draw(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, town_file], capture_output=True, text=True, check=True)
    assert not {"torch", "numba"} & set(loaded.stdout.split())
