"""Soft expectations about geometry, such as "a car is about 1.5 m tall"."""

from typing import Any, NamedTuple

import numpy as np

from ou3d.core.errors import UserError

Expectations = dict[str, tuple[float, float]]  # the usual range of some traits


class Penalty(NamedTuple):
    ramp: float  # how far outside its range a trait must lie to cost the most
    most: float  # in the units of a class's log-odds


PENALTIES = {
    "height": Penalty(0.12, 10),  # the ramps of height and top are on log(1 + metres)
    "top": Penalty(0.25, 4),
    "foliage": Penalty(0.25, 5),
    "slope": Penalty(20, 3),
    "roof": Penalty(0.5, 4),
    "deck": Penalty(0.4, 6),
    "intensity": Penalty(0.25, 4),
    "green": Penalty(0.04, 2),
}


def parse_expectations(entry: dict[str, Any], where: str) -> Expectations:
    ranges = {trait: entry[trait] for trait in PENALTIES if trait in entry}
    for trait, usual in ranges.items():
        numbers = isinstance(usual, list) and len(usual) == 2 and all(type(end) in (int, float) for end in usual)
        if not (numbers and usual[0] <= usual[1]):
            raise UserError(f"{where}: {trait} is {usual!r}; give its usual range as [low, high], with inf for no end")
    return {trait: (float(low), float(high)) for trait, (low, high) in ranges.items()}


class Misfit:
    """Scores places against expectations. A trait that the cloud lacks, or that is NaN, costs nothing."""

    def __init__(self, traits: dict[str, np.ndarray]) -> None:
        self.traits = {name: _scaled(name, values.astype(np.float32)) for name, values in traits.items()}
        self.count = len(traits["height"])

    def __call__(self, expectations: Expectations) -> np.ndarray:
        total = np.zeros(self.count, np.float32)
        for trait, usual in expectations.items():
            if trait in self.traits:
                (ramp, most), values = PENALTIES[trait], self.traits[trait]
                low, high = _scaled(trait, np.array(usual, np.float32))
                total += most * np.minimum(np.fmax(np.maximum(low - values, values - high), 0) / ramp, 1)
        return total


def _scaled(trait: str, values: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(values, -0.5)) if trait in ("height", "top") else values
