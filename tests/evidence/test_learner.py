"""Examples on made-up grains, which have one aspect and lie along a line."""

import numpy as np
import pytest

from ou3d.evidence.learner import corrected
from ou3d.files.layouts.lessons import UNMARKED, Samples

COUNT = 2000
PLACE = np.column_stack([np.arange(COUNT, dtype=float), np.zeros((COUNT, 2))])


def taught(said, true, tone, random):
    """The labels, after five examples of each of the first two classes."""
    log_odds = np.column_stack([np.full(COUNT, -np.inf), 4.0 * np.eye(3)[said - 1]])
    marks = np.concatenate([random.choice(np.flatnonzero(true == each), 5) for each in (1, 2)])
    grains, aspects = np.append(marks, np.arange(COUNT)), {"tone": tone[:, None].astype(np.float32)}
    label = np.append(true[marks], np.full(COUNT, UNMARKED))
    samples = Samples(label, PLACE[grains], log_odds[grains], {"tone": aspects["tone"][grains]})
    return corrected(log_odds, aspects, PLACE, samples, 1.0).argmax(1)


@pytest.mark.parametrize("seed", range(3))
def test_a_missed_class_is_learnt_and_one_without_examples_stays(seed):
    random = np.random.default_rng(seed)
    kind = random.integers(1, 4, COUNT)
    assert (taught(np.where(kind == 2, 1, kind), kind, random.normal(3 * kind, 0.2), random) == kind).mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_examples_of_a_rare_class_do_not_claim_all_that_is_like_them(seed):
    random = np.random.default_rng(seed)
    true = np.where(np.arange(COUNT) < 20, 2, 1)
    said = np.where(np.arange(COUNT) < 10, 2, 1)
    assert (taught(said, true, random.normal(0, 0.3, COUNT), random)[100:] == 1).mean() > 0.99
