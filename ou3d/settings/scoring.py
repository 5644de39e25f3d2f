"""How predicted classes are paired with true ones."""

from dataclasses import dataclass
from typing import Literal

from ou3d.settings import setting

Protocol = Literal["name", "hungarian", "majority"]
Halves = Literal["sides", "chessboard"]


@dataclass(frozen=True)
class Matching:
    match: Protocol | None = setting(
        None,
        "Pair classes by name, one-to-one for the most points right, or each with its commonest true class, which "
        'flatters (by default name, or hungarian for classes called like "cluster 7").',
    )
    pairs: str | None = setting(None, 'Predicted=true classes, as in "lawn=ground".', flags=("--map",))
    halves: Halves | None = setting(
        None,
        "Score each half of every cloud with a match fitted on the other halves: its two sides, or the two colours "
        "of an 8 by 8 board.",
    )
