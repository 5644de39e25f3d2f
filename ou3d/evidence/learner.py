"""The correction that samples call for: a Gaussian process over each grain's aspects and place, added to its log-odds.

People mark as many places of a rare class as of a common one. So the samples of a class are taken to tell what it is
like, more than how much of it there is: the correction makes each likely among all that its class then holds. A bush
marked as a pole thus changes the bushes beside it, and does not turn every bush into a pole.
"""

import numpy as np

from ou3d.core.vectors import softmax
from ou3d.evidence.aspects import Aspects
from ou3d.files.layouts.lessons import UNMARKED, Samples

# The usual size of a correction, in log-odds: to all of one shape, to what is alike in every way, and to what is near.
SAME_SHAPE, ALIKE, NEAR = 2.0, 3.0, 3.0
REACH = 10.0  # metres, in a scene zoomed to the size of a town
DOUBT, MISSED = 0.002, 0.1  # added to the chance of every class, and to that of one whose samples the words all miss
ROOM = 0.1  # share of a cloud that any class may grow to at little cost
FEW = 5  # samples that a class counts for at least, so that a single click shows
BLOCK = 20_000  # grains at a time


def corrected(
    log_odds: np.ndarray, aspects: Aspects, place: np.ndarray | None, samples: Samples, zoom: float
) -> np.ndarray:
    """`place` [grains, 3] is where they are, if that is in the samples' own survey."""
    names, middle = sorted(aspects.keys() & samples.aspects.keys()), samples.place.mean(0)
    given = {name: samples.aspects[name] for name in names} | {"place": zoom * (samples.place - middle)}
    asked = {name: aspects[name] for name in names} | ({} if place is None else {"place": zoom * (place - middle)})
    marks = {name: values[samples.label != UNMARKED] for name, values in given.items()}
    doubt = _doubt(samples)
    pulls = _pulls(_likeness(given, marks), _open_minded(samples.log_odds, doubt), samples.label)
    blocks = ({name: values[i : i + BLOCK] for name, values in asked.items()} for i in range(0, len(log_odds), BLOCK))
    correction = np.vstack([_likeness(block, marks) @ pulls for block in blocks])
    return (_open_minded(log_odds, doubt) + correction).astype(np.float32)


def _doubt(samples: Samples) -> np.ndarray:
    """[1 + classes]. A class such as "type B" has only its examples to go by."""
    marked, classes = samples.label != UNMARKED, samples.log_odds.shape[1]
    label = samples.label[marked]
    missed = 1 - softmax(samples.log_odds[marked])[np.arange(len(label)), label]
    return DOUBT + MISSED * (np.bincount(label, missed, classes) / np.bincount(label, minlength=classes).clip(1)) ** 4


def _open_minded(log_odds: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    return np.log(softmax(log_odds) + doubt * np.isfinite(log_odds) + 1e-30)


def _likeness(these: Aspects, those: Aspects) -> np.ndarray:
    """The covariance [these, those] of the correction."""

    def apart(name: str) -> np.ndarray:
        a, b = these[name], those[name]
        return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).astype(np.float32).clip(0)

    unlike = np.sum([apart(name) for name in these if name != "place"], axis=0)
    likeness = ALIKE**2 * np.exp(-unlike)
    if "shape" in these:
        likeness += SAME_SHAPE**2 * np.exp(-2 * apart("shape"))
    if "place" in these:
        likeness += NEAR**2 * np.exp(-unlike / 16 - np.sqrt(apart("place")) / REACH)
    return likeness


def _pulls(likeness: np.ndarray, log_odds: np.ndarray, label: np.ndarray) -> np.ndarray:
    """[marked samples, 1 + classes]: the likeliest correction, as weights on the likeness to each."""
    marked = label != UNMARKED
    spread, axes = np.linalg.eigh(likeness[marked].astype(float))
    whitening = axes[:, spread > 1e-3] / np.sqrt(spread[spread > 1e-3])
    basis, given = likeness @ whitening, np.eye(log_odds.shape[1])[label[marked]]

    count = np.maximum(FEW / (given @ given.sum(0)), 1)

    def surprise(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(basis.shape[1], -1)
        chance = softmax(log_odds + basis @ weights)
        share = chance[~marked].mean(0) + ROOM
        crowding = count @ given / share / (~marked).sum()
        slope = chance * (crowding - (chance @ crowding)[:, None])
        slope[marked] = count[:, None] * (chance[marked] - given)
        cost = count @ (given @ np.log(share) - np.log((chance[marked] * given).sum(1) + 1e-30))
        return cost + flat @ flat / 2, (basis.T @ slope + weights).ravel()

    from scipy.optimize import minimize  # which a run without examples need not wait for

    start = np.zeros(basis.shape[1] * given.shape[1])
    best = minimize(surprise, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return whitening @ best.x.reshape(basis.shape[1], -1)
