"""The traits of a grain: what `prepare` measures, and what a concept or a scheme may expect."""

from typing import Any, NamedTuple

from ou3d.core.errors import UserError

Expectations = dict[str, tuple[float, float]]  # the usual range of some traits


class Trait(NamedTuple):
    ramp: float  # how far outside its expected range it must lie to cost the most
    cap: float  # that cost, in log-odds
    logarithmic: bool = False  # the ramp is on log(1 + metres)


TRAITS = {
    "height": Trait(0.12, 10, logarithmic=True),
    "top": Trait(0.25, 4, logarithmic=True),
    "foliage": Trait(0.25, 5),
    "slope": Trait(20, 3),
    "roof": Trait(0.5, 4),
    "deck": Trait(0.4, 6),
    "intensity": Trait(0.25, 4),
    "green": Trait(0.04, 2),
}


def parse_expectations(entry: dict[str, Any], where: str) -> Expectations:
    ranges = {trait: entry[trait] for trait in TRAITS if trait in entry}
    for trait, usual in ranges.items():
        numbers = isinstance(usual, list) and len(usual) == 2 and all(type(end) in (int, float) for end in usual)
        if not (numbers and usual[0] <= usual[1]):
            raise UserError(f"{where}: {trait} is {usual!r}; give its usual range as [low, high], with inf for no end")
    return {trait: (float(low), float(high)) for trait, (low, high) in ranges.items()}
