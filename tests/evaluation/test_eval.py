import itertools
import json
import tracemalloc

import numpy as np
import pytest
from sklearn import metrics as sklearn

from ou3d.core.errors import UserError
from ou3d.evaluation import scoring
from ou3d.evaluation.pairs import Pair, pair_chunks, pair_with_truth, splitter
from ou3d.files.clouds import Labels, write_cloud, write_labelled
from ou3d.language.scheme import BUILT_IN, read_scheme
from ou3d.settings import Reading
from ou3d.settings.delivery import Matching

NAMES, CODES = ("ground", "vegetation", "building"), np.array([2, 5, 6])


def clusters(count):
    return tuple(f"cluster {number}" for number in range(1, count + 1))


@pytest.fixture
def write(tmp_path):
    """A truth and its labelled copy, along a line from west to east."""

    def pair(codes, label, names=NAMES, name="tile.laz", truth_name=None):
        truth, labelled = tmp_path / "truth" / (truth_name or name), tmp_path / "labelled" / name
        for path in truth, labelled:
            path.parent.mkdir(exist_ok=True)
        xyz = np.random.default_rng(0).random((len(codes), 3))
        xyz[:, 0] = np.arange(len(codes))
        write_cloud(truth, xyz, np.zeros((len(codes), 3), np.uint8), np.array(codes, np.uint8))
        write_labelled(truth, labelled, Labels(np.array(label, np.uint16), np.ones(len(codes), np.float32), names))
        return Pair(labelled, truth)

    return pair


def score(*pairs, fit=(), **matching):
    return scoring.score(pairs, read_scheme("asprs"), Matching(**matching), Reading(), fit)


def test_one_matrix_over_files_agrees_with_scikit_learn(write):
    random = np.random.default_rng(1)
    true = random.choice(3, 3000, p=[0.7, 0.25, 0.05])
    label = np.where(random.random(3000) < 0.6, true + 1, random.integers(0, 4, 3000))
    report = score(write(CODES[true[:500]], label[:500]), write(CODES[true[500:]], label[500:], name="other.ply"))
    each = {"y_true": true + 1, "y_pred": label, "labels": [1, 2, 3]}
    assert report["miou"] == pytest.approx(100 * sklearn.jaccard_score(**each, average="macro"))
    assert report["macc"] == pytest.approx(100 * sklearn.recall_score(**each, average="macro"))
    assert report["oa"] == pytest.approx(100 * sklearn.accuracy_score(true + 1, label))
    assert report["coverage"] == pytest.approx(100 * np.mean(label > 0))
    assert np.array_equal(np.array(report["confusion"]["counts"])[:3, :3], sklearn.confusion_matrix(**each))
    assert (report["protocol"], list(report["classes"])) == ("name", list(NAMES))


def test_classes_match_by_name_and_never_by_position(write):
    assert score(write(CODES, [3, 2, 1], ("Building", "TREES", "lawn")))["miou"] == 100
    report = score(write(CODES, [1, 2, 3], ("this", "that", "thing")))
    assert (report["oa"], report["unmatched"]) == (0, ["this", "that", "thing"])


def test_map_overrides_names(write):
    pair = write(CODES, [1, 2, 3], ("ground", "grass", "shed"))
    assert score(pair)["oa"] == pytest.approx(100 / 3)
    assert score(pair, pairs="grass=vegetation, Shed=building")["oa"] == 100
    for wrong in "hut=building", "shed=hut", "shed":
        with pytest.raises(UserError, match="--map"):
            score(pair, pairs=wrong)


def test_asprs_joins_vegetation_and_leaves_unclassified_out(write):
    report = score(write([2, 11, 3, 4, 5, 0, 1, 200], [1, 1, 2, 2, 2, 3, 3, 3]))
    assert report["miou"] == 100
    assert {name: each["points"] for name, each in report["classes"].items()} == {"ground": 2, "vegetation": 3}
    with pytest.raises(UserError, match="--scheme"):
        score(write([1, 1], [1, 2]))


def test_asprs_scores_wires_towers_and_noise(write):
    names = ("wire", "tower", "low noise", "high noise")
    report = score(write([13, 14, 15, 7, 18], [1, 1, 2, 3, 4], names))
    assert report["miou"] == 100
    assert tuple(report["classes"]) == names


def test_other_points_are_refused(write):
    pair, longer = write(CODES, [1, 2, 3]), write([2] * 6, [1] * 6, name="longer.laz")
    moved = pair.truth.with_name("moved.laz")
    write_cloud(moved, np.eye(3), np.zeros((3, 3), np.uint8), CODES.astype(np.uint8))
    for labelled, truth in (pair.labelled, moved), (pair.labelled, longer.truth), (longer.labelled, pair.truth):
        for size in 3, 100:
            with pytest.raises(UserError, match="same points"):
                list(pair_chunks(Pair(labelled, truth), Reading(), size))


@pytest.mark.parametrize(("name", "truth_name"), [("a.laz", "a.ply"), ("a.ply", "a.laz"), ("a.csv", "a.las")])
def test_formats_stream_in_step(write, name, truth_name):
    true = np.random.default_rng(2).integers(0, 3, 1000)
    chunks = list(pair_chunks(write(CODES[true], true + 1, name=name, truth_name=truth_name), Reading(), 300))
    assert [len(xyz) for xyz, _, _ in chunks] == [300, 300, 300, 100]
    assert all(np.array_equal(CODES[labels.label - 1], codes) for _, labels, codes in chunks)


def test_memory_does_not_grow_with_the_file(write):
    pair = write(np.full(400_000, 2), np.ones(400_000), name="big.las")
    tracemalloc.start()
    assert sum(len(codes) for _, _, codes in pair_chunks(pair, Reading(), 5000)) == 400_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pair.labelled.stat().st_size / 4


def test_a_folder_of_truth_pairs_by_name(write):
    pairs = [write(CODES, [1, 2, 3], name="a.labelled.laz", truth_name="a.ply"), write([2], [1], name="b.laz")]
    assert pair_with_truth([pair.labelled for pair in pairs], pairs[0].truth.parent) == pairs
    with pytest.raises(UserError, match="0 clouds named like c"):
        pair_with_truth([pairs[0].labelled.with_name("c.laz")], pairs[0].truth.parent)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_hungarian_is_the_best_one_to_one_match_and_the_default_for_clusters(write, count):
    random = np.random.default_rng(count)
    true, label = random.choice(3, 300, p=[0.6, 0.3, 0.1]), random.integers(0, count, 300)
    report = score(write(CODES[true], label + 1, clusters(count)))
    best = max(np.mean(np.array(order)[label] == true) for order in itertools.permutations(range(max(count, 3))))
    assert report["oa"] == pytest.approx(100 * best)
    assert (report["protocol"], report["fitted_on"]) == ("hungarian", "the scored points")
    assert len(set(report["matches"][0].values())) == min(count, 3) == count - len(report["unmatched"])


def test_a_clusters_guessed_name_counts_only_when_asked_for(write):
    pair = write(CODES, [1, 2, 3], ("cluster 1: road", "cluster 2: roof", "cluster 3"))
    assert score(pair)["oa"] == 100
    assert score(pair, match="name")["matches"] == [{"cluster 1: road": "ground", "cluster 2: roof": "building"}]
    assert score(write(CODES, [1, 2, 2], ("2 storey house", "4x4"), "other.laz"))["protocol"] == "name"


def test_majority_joins_clusters_and_hungarian_does_not(write):
    pair = write([2, 2, 2, 6, 6], [1, 1, 2, 3, 0], clusters(3))
    assert score(pair, match="majority")["oa"] == 80
    assert score(pair, match="hungarian")["oa"] == 60


@pytest.mark.parametrize("match", ["hungarian", "majority"])
def test_a_held_out_match_never_sees_the_scored_truth(write, match):
    west, east = write([2, 6], [1, 2], clusters(2), "west.laz"), write([6, 2], [1, 2], clusters(2), "east.laz")
    assert score(east, match=match)["oa"] == 100
    assert score(east, fit=[west], match=match)["oa"] == 0
    whole = write([2, 6] * 50 + [6, 2] * 50, [1, 2] * 100, clusters(2))
    report = score(whole, match=match, halves="sides")
    assert (report["oa"], np.sum(report["confusion"]["counts"]), len(report["matches"])) == (0, 200, 2)


@pytest.mark.parametrize(("halves", "runs"), [("sides", 2), ("chessboard", 8)])
def test_halves_are_even_and_contiguous(write, halves, runs):
    half_of = splitter(write([2] * 4000, [1] * 4000).labelled, halves)
    half = half_of(np.c_[np.arange(4000), np.full((4000, 2), 0.3)])
    assert (half.mean(), 1 + np.count_nonzero(np.diff(half))) == (0.5, runs)


def test_options_that_contradict_are_refused(write):
    pair, other = write(CODES, [1, 2, 3]), write(CODES, [1, 2, 3], name="other.laz")
    for options in (
        {"halves": "sides"},
        {"match": "majority", "pairs": "ground=ground"},
        {"match": "majority", "fit": [pair]},
        {"match": "majority", "fit": [other], "halves": "sides"},
    ):
        with pytest.raises(UserError):
            score(pair, **options)


@pytest.mark.parametrize("name", sorted(file.name.removesuffix(".toml") for file in BUILT_IN.iterdir()))
def test_no_code_of_a_built_in_scheme_is_in_two_classes(name):
    codes = [code for each in read_scheme(name).classes for code in each.codes]
    assert len(codes) == len(set(codes))


def test_the_command_names_its_protocol(ou3d, write):
    scored, fit = write(CODES, [3, 1, 2], clusters(3)), write(CODES, [3, 1, 2], clusters(3), "fit.laz")
    table = ou3d("eval", scored.labelled, "--truth", scored.truth.parent, "--match", "majority", "--fit", fit.labelled)
    assert "mIoU 100.0" in table
    assert "majority (many-to-one, which flatters) on 3 predicted classes, fitted on other clouds" in table


def test_thousands_of_paths_come_from_stdin(ou3d, write):
    pair = write(CODES, [1, 2, 2], name="0.ply")
    for number, path in itertools.product(range(1, 2000), pair):
        path.with_stem(str(number)).hardlink_to(path)
    paths = "\n".join(map(str, pair.labelled.parent.iterdir()))
    report = json.loads(ou3d("eval", "-", "--truth", pair.truth.parent, "--json", stdin=paths))
    assert report["classes"]["building"] == {"iou": 0, "accuracy": 0, "points": 2000}


def test_what_is_not_scored_is_counted_by_code(write):
    report = score(write([2, 5, 6, 1, 1, 64], [1, 2, 3, 1, 1, 1]))
    assert (report["scored"], report["unscored"], report["coverage"]) == (50, {"1": 2, "64": 1}, 100)
