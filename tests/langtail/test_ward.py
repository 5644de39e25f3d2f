import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from ou3d.langtail import ward as module
from ou3d.langtail.ward import cut, ward

RANDOM = np.random.default_rng(0)
INPUTS = {
    "wide": RANDOM.normal(size=(700, 384)).astype(np.float32),
    "flat": RANDOM.random((900, 2)),
    "long-tailed": RANDOM.normal(size=(30, 16))[RANDOM.zipf(1.5, 800) % 30] + 0.1 * RANDOM.normal(size=(800, 16)),
    "far from the origin": 1e4 + RANDOM.normal(size=(300, 8)),
    "tighter than float32": RANDOM.normal(size=(4, 8)).repeat(100, 0) + 1e-4 * RANDOM.normal(size=(400, 8)),
    "a chain": 1.05 ** np.arange(150.0)[:, None],
    "fewer than a shortlist": RANDOM.normal(size=(5, 3)),
}


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("name", INPUTS)
def test_the_tree_is_scipys(name, monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 100)
    points = INPUTS[name]
    tree, reference = ward(points), linkage(points, "ward")
    np.testing.assert_allclose(tree[:, 2], reference[:, 2], rtol=1e-5)
    for count in (2, 3, 20, 80, 120):
        if count < len(points):
            assert same_partition(cut(tree, count), fcluster(reference, count, "maxclust"))


def test_a_size_stands_for_repeated_points():
    points, sizes = INPUTS["flat"][:100], np.arange(100) % 7 + 1
    reference = fcluster(linkage(points.repeat(sizes, 0), "ward"), 10, "maxclust")
    assert same_partition(cut(ward(points, sizes), 10).repeat(sizes), reference)


@pytest.mark.parametrize("points", [np.indices((9, 9)).reshape(2, -1).T * 1.0, np.zeros((40, 3)), np.eye(30)])
def test_ties_still_give_a_whole_tree(points):
    tree = ward(points)
    assert [cut(tree, count).max() + 1 for count in (1, 7, len(points))] == [1, 7, len(points)]
    assert np.square(tree[:, 2]).sum() / 2 == pytest.approx(np.square(points - points.mean(0)).sum())
