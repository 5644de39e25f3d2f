"""Soft expectations about geometry, such as "a car is about 1.5 m tall"."""

from typing import Any

from ou3d.core.errors import UserError
from ou3d.settings.traits import TRAITS

Expectations = dict[str, tuple[float, float]]  # the usual range of some traits


def parse_expectations(entry: dict[str, Any], where: str) -> Expectations:
    ranges = {trait: entry[trait] for trait in TRAITS if trait in entry}
    for trait, usual in ranges.items():
        numbers = isinstance(usual, list) and len(usual) == 2 and all(type(end) in (int, float) for end in usual)
        if not (numbers and usual[0] <= usual[1]):
            raise UserError(f"{where}: {trait} is {usual!r}; give its usual range as [low, high], with inf for no end")
    return {trait: (float(low), float(high)) for trait, (low, high) in ranges.items()}
