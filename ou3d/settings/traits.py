"""The traits of a grain: what `prepare` measures, and what a concept or a scheme may expect a range of."""

from typing import NamedTuple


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
