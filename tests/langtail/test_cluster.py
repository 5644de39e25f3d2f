from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.vectors import normalised
from ou3d.evaluation.matching import default_protocol
from ou3d.files.clouds import read_labels
from ou3d.files.stage import Recipe, create_stage
from ou3d.langtail.cluster import cluster_features, write_prototypes
from ou3d.langtail.predict import Discovered
from ou3d.langtail.prototypes import SIZE_POWER, closeness, discover, merge, pseudo_labels
from ou3d.langtail.superpoints import CUES, sample_superpoints
from ou3d.scenes import SceneSource
from ou3d.settings import Computing, Querying
from ou3d.settings.langtail import Clustering
from ou3d.town import HOUSE, TREE

SPACE = Space("made up", "made up")


def long_tail():
    """Two large, wide classes and a small one."""
    random = np.random.default_rng(0)
    true = np.repeat([0, 1, 2], [500, 300, 6])
    features = np.eye(24)[true] + random.normal(0, 0.02, (len(true), 24))
    features[:, 3] += random.uniform(-0.5, 0.5, len(true))
    return np.pad(normalised(features), ((0, 0), (0, CUES))).astype(np.float32), true


def test_levels_and_branches():
    described, _ = long_tail()
    prototypes = discover(described, SPACE, Clustering("5,30,12", "both", patterns=10))
    assert np.bincount(prototypes.head).tolist() == [30, 12, 5, 30, 12, 5]
    assert np.bincount(prototypes.head, prototypes.superpoints).tolist() == [len(described)] * 6
    np.testing.assert_allclose(np.linalg.norm(prototypes.vectors, axis=1), 1, atol=1e-5)
    assert (pseudo_labels(described, prototypes).max(0) < [30, 12, 5, 30, 12, 5]).all()


def test_merging_keeps_a_rare_class():
    described, true = long_tail()
    prototypes = discover(described, SPACE, Clustering("30,12", patterns=10))
    found = merge(prototypes, 3)[closeness(described, prototypes).argmax(1)]
    assert len(set(zip(true, found, strict=True))) == len(set(found)) == 3


def test_merging_takes_the_cheapest_pair_each_time():
    prototypes = discover(long_tail()[0], SPACE, Clustering("14", "local"))
    centres, sizes = np.hstack([prototypes.vectors, prototypes.cues]), prototypes.superpoints

    def cost(pair):
        first, second = (np.average(centres[group], axis=0, weights=sizes[group]) for group in pair)
        return np.square(first - second).sum() / sum(1 / sizes[group].sum() for group in pair) ** SIZE_POWER

    groups = [[number] for number in range(14)]
    while len(groups) > 2:
        pair = min(combinations(groups, 2), key=cost)
        groups = [group for group in groups if group not in pair] + [sorted(pair[0] + pair[1])]
        found = merge(prototypes, len(groups))
        assert sorted(np.flatnonzero(found == number).tolist() for number in range(len(groups))) == sorted(groups)


@pytest.mark.parametrize("method", ["ward", "kmeans"])
def test_cues_take_part_only_with_priors(method):
    described, _ = long_tail()
    described[:, -1] = raised = np.arange(len(described)) % 2 * 3

    def follows_the_cue(priors):
        prototypes = discover(described, SPACE, Clustering("2", "local", priors=priors, method=method))
        return len(set(zip(raised, closeness(described, prototypes).argmax(1), strict=True))) == 2

    assert follows_the_cue(True) and not follows_the_cue(False)


def test_only_the_papers_preset_has_the_global_branch_unasked():
    paper, default = (discover(long_tail()[0], SPACE, Clustering("6", preset=preset)) for preset in ("paper", "best"))
    assert (len(paper.vectors), len(default.vectors)) == (12, 6)


def test_the_papers_preset_has_no_cues():
    described, _ = long_tail()
    paper, default = (discover(described, SPACE, Clustering("6", preset=preset)) for preset in ("paper", "best"))
    assert paper.cue_weight == 0 < default.cue_weight


def test_without_cues_prototypes_of_one_entity_merge_first():
    prototypes = discover(long_tail()[0][:500], SPACE, Clustering("6", "local", priors=False))
    entity = np.array([0, 1, 1, 0, 1, 0])
    assert merge(replace(prototypes, votes=100 * np.eye(2, dtype=int)[entity]), 2).tolist() == entity.tolist()
    assert merge(prototypes, 2).tolist() != entity.tolist()


def test_the_sample_is_bounded_and_even():
    sample = sample_superpoints((np.full((100 * (n % 2 + 1), 1), n) for n in range(100)), 0, 1500)[:, 0]
    assert len(sample) == 1500
    assert (sample < 50).mean() == pytest.approx(1 / 2, abs=0.05)
    assert (sample % 2).mean() == pytest.approx(2 / 3, abs=0.05)


def test_too_few_superpoints(colour_features):
    with pytest.raises(UserError, match="superpoints cannot form 900 clusters"):
        cluster_features([colour_features], Clustering("900", "local"), None)
    with pytest.raises(UserError, match="3 distinct superpoints cannot form 4"):
        discover(long_tail()[0][:3].repeat(50, 0), SPACE, Clustering("4"))


@pytest.mark.parametrize("levels", ["", "many", "20,,5", "1", "-3", "800,400"])
def test_bad_levels(levels):
    with pytest.raises(UserError, match="--levels"):
        Clustering(levels)


def test_what_prototypes_refuse(colour_features, town_file, tmp_path):
    path = tmp_path / "other.h5"
    with create_stage(path, Recipe("prototypes", None)) as writer:
        write_prototypes(writer, discover(long_tail()[0], SPACE, Clustering("4", "local")))
    with pytest.raises(UserError, match="only 4 prototypes"):
        Discovered(path, 5, Querying(), Computing())
    for source in (town_file, colour_features.path):
        with pytest.raises(UserError, match="give a features file made in the same way"):
            Discovered(path, None, Querying(), Computing()).check(SceneSource(source))


def test_cluster_then_query(ou3d, colour_features, town, tmp_path):
    prototypes = ou3d("cluster", colour_features.path, "--levels", "24,8", cwd=tmp_path).strip()
    ou3d("query", colour_features.path, "--prototypes", prototypes, "--level", 6, "-o", "out.laz", cwd=tmp_path)
    labels, codes = read_labels(tmp_path / "out.laz"), town[2]
    assert len(labels.names) == 6 and default_protocol(list(labels.names)) == "hungarian"
    for code in (HOUSE, TREE):
        own = [label for label in np.unique(labels.label) if (codes[labels.label == label] == code).mean() > 0.5]
        assert (np.isin(labels.label, own) == (codes == code)).mean() > 0.97
