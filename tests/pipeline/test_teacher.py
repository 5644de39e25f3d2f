"""Examples, from the commands and from Python."""

import numpy as np
import pytest

from ou3d import Model
from ou3d.core.errors import UserError
from ou3d.files.clouds import read_cloud, read_labels, write_cloud
from ou3d.files.marks import write_spots
from ou3d.files.stage import Stage
from ou3d.town import GROUND, HOUSE, ROAD, TREE, generate_town

NAMES = {GROUND: "grass", ROAD: "road", TREE: "tree", HOUSE: "type B"}
CLASSES = [*NAMES.values(), "water", "car"]
WORDS = ["--classes", ",".join(CLASSES)]


def spots_of(xyz, codes, names=NAMES, count=5):
    random = np.random.default_rng(0)
    rows = np.concatenate([random.choice(np.flatnonzero(codes == code), count, replace=False) for code in names])
    return rows, [(*xyz[row].tolist(), names[codes[row]]) for row in rows]


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


@pytest.fixture(scope="module")
def model():
    return Model()


@pytest.fixture(scope="module")
def taught(ou3d, chain, town, town_file, tmp_path_factory):
    """A folder with spots.csv, and the out.laz and lesson.h5 that `query` made from them."""
    folder = tmp_path_factory.mktemp("taught")
    write_spots(folder / "spots.csv", spots_of(read_cloud(town_file).xyz, town[2])[1])
    options = ["--examples", "spots.csv", "--save-lesson", "lesson.h5", "-o", "out.laz"]
    ou3d("query", chain / "town.features.h5", *WORDS, *options, cwd=folder)
    return folder


def test_a_meaningless_name_is_learnt_and_unmarked_classes_are_still_found(model, taught, town, town_file):
    label, before, codes = read_labels(taught / "out.laz").label, model.segment(town_file, CLASSES).label, town[2]
    assert iou(label == 4, codes == HOUSE) > 0.85
    for number, code in enumerate([*NAMES, 9, 1], 1):
        assert iou(label == number, codes == code) > iou(before == number, codes == code) - 0.05, CLASSES[number - 1]


def test_python_and_a_lesson_give_what_the_command_did(model, taught, town, town_file):
    wanted, cloud = read_labels(taught / "out.laz").label, read_cloud(town_file)
    by_rows = model.segment(cloud.xyz, CLASSES, rgb=cloud.rgb, examples=spots_of(cloud.xyz, town[2])[1])
    assert np.array_equal(by_rows.label, wanted)
    assert np.array_equal(model.segment(town_file, CLASSES, examples=taught / "lesson.h5").label, wanted)
    with pytest.raises(UserError, match='corrects other words.*--classes "grass,road'):
        model.segment(town_file, "grass,tree", examples=taught / "lesson.h5")


def test_a_lesson_travels_and_its_marks_stay_behind(model, taught):
    xyz, rgb, codes = generate_town(60, seed=1)
    labels = model.segment(xyz + (0, 0, 1), CLASSES, rgb=rgb, examples=str(taught / "lesson.h5"))
    far = model.segment(xyz + (600, 0, 1), CLASSES, rgb=rgb, examples=taught / "lesson.h5")
    assert iou(far.label == 4, codes == HOUSE) > 0.8 and (labels.label == far.label).mean() > 0.97


def test_marked_places_keep_their_class_even_when_it_is_wrong(model, town):
    xyz, rgb, codes = town
    rows, spots = spots_of(xyz, codes, {HOUSE: "tree", TREE: "road", ROAD: "not these"}, 1)
    labels = model.segment(xyz, find="road,tree", rgb=rgb, examples=spots)
    assert labels.label[rows].tolist() == [2, 1, 0] and labels.score[rows].tolist() == [1, 1, 0]


def test_this_and_not_that(model, town):
    xyz, rgb, codes = town
    spots = spots_of(xyz, codes, {HOUSE: "type B", TREE: "other", GROUND: "other", ROAD: "other"})[1]
    assert iou(model.segment(xyz, find="type B", rgb=rgb, examples=spots).label == 1, codes == HOUSE) > 0.8


def test_a_change_of_examples_is_noticed_and_mistakes_are_one_line(ou3d, chain, taught, tmp_path):
    def query(examples, *more, **how):
        return ou3d("query", chain / "town.features.h5", *WORDS, "--examples", examples, *more, cwd=taught, **how)

    assert query("spots.csv", "--save-lesson", "lesson.h5", "-o", "out.laz", "--skip-existing") == "out.laz\n"
    (other := tmp_path / "spots.csv").write_text("x,y,class\n1000,1000,tree\n")
    assert "other inputs or options" in query(other, "-o", "out.laz", "--skip-existing", fails=True)
    assert "lies on the cloud" in query(other, "-o", tmp_path / "new.laz", fails=True)
    assert "lesson.h5 exists" in query("spots.csv", "--save-lesson", "lesson.h5", "-o", "new.laz", fails=True)
    assert "is an input" in query("spots.csv", "-o", "spots.csv", "--overwrite", fails=True)


def test_a_survey_learns_once_from_spots_in_one_corner(ou3d, town, tmp_path):
    xyz, rgb, codes = town
    (tmp_path / "in").mkdir()
    west, corner = xyz[:, 0] < 32, (xyz[:, :2] < 32).all(axis=1)
    for name, part in ("west", west), ("east", ~west):
        write_cloud(tmp_path / "in" / f"{name}.laz", xyz[part], rgb[part], codes[part])
    write_spots(tmp_path / "spots.csv", spots_of(xyz[corner], codes[corner])[1] + [(50, 50, np.nan, "water")])
    options = ["in", *WORDS, "--mosaic", "--tile-size", "31", "--examples"]
    assert "--save-lesson" in ou3d("segment", *options, "spots.csv", "--shard", "0/2", cwd=tmp_path, fails=True)
    ou3d("segment", *options, "spots.csv", "--save-lesson", "lesson.h5", "-o", "out", cwd=tmp_path)
    east = read_labels(tmp_path / "out" / "east.laz").label
    assert Stage(tmp_path / "lesson.h5").summary["samples"] == 21 and iou(east == 4, codes[~west] == HOUSE) > 0.7
    ou3d("segment", *options, "lesson.h5", "--shard", "0/2", "-o", "shard", cwd=tmp_path)
    assert np.array_equal(read_labels(tmp_path / "shard" / "east.laz").label, east)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["east.laz", "west.laz"]


def test_footprints_in_degrees_teach_a_cloud_in_metres(model, town, tmp_path):
    shapely, pyproj = pytest.importorskip("shapely"), pytest.importorskip("pyproj")
    (xyz, rgb, codes), corner = town, (500_000, 5_000_000, 0)
    house = (codes == HOUSE) & (xyz[:, :2] < 33).all(axis=1)
    to_degrees = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform
    outline = shapely.multipoints(np.column_stack(to_degrees(*(xyz[house] + corner)[:, :2].T))).convex_hull
    (path := tmp_path / "footprints.geojson").write_text(shapely.to_geojson(outline))
    labels = model.segment(xyz + corner, CLASSES, rgb=rgb, crs="EPSG:32631", examples=path, examples_class="type B")
    assert (labels.label[house] == 4).mean() > 0.95 and iou(labels.label == 4, codes == HOUSE) > 0.7
