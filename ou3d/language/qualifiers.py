"""Words that narrow a noun by something that can be measured: "white car", "tall tree", "house with a flat roof"."""

import re
from collections.abc import Collection

from ou3d.language.scheme import plain_name

# Ranges of hue in degrees, saturation and value. They overlap, as people's do: one tile is red, orange and brown.
COLOURS = {
    "red": ((335, 25), (0.15, 1), (0.2, 1)),
    "orange": ((12, 42), (0.35, 1), (0.55, 1)),
    "brown": ((10, 45), (0.2, 1), (0.15, 0.65)),
    "yellow": ((42, 70), (0.3, 1), (0.5, 1)),
    "green": ((70, 175), (0.1, 1), (0.15, 1)),
    "blue": ((180, 255), (0.3, 1), (0.35, 1)),
    "purple": ((255, 320), (0.2, 1), (0.2, 1)),
    "pink": ((300, 15), (0.15, 0.5), (0.7, 1)),
    "white": ((0, 360), (0, 0.17), (0.78, 1)),
    "grey": ((0, 360), (0, 0.17), (0.25, 0.75)),
    "black": ((0, 360), (0, 1), (0, 0.25)),
    "dark": ((0, 360), (0, 1), (0, 0.4)),
}
NEUTRAL = ("white", "grey", "black")
FORMS = ("tall", "low", "large", "small", "long", "flat", "pitched", "round")
SAME = {
    "gray": "grey", "silver": "grey", "high": "tall", "short": "low", "big": "large", "little": "small",
    "sloping": "pitched", "sloped": "pitched", "circular": "round",
}  # fmt: skip
OF_ITS_ROOF = re.compile(r"(?P<noun>.+) with (?:an? )?(?P<said>.+) roofs?|(?P<before>\S+)[ -]roofed (?P<after>.+)")


def qualified(phrase: str, known: Collection[str]) -> tuple[str, tuple[str, ...]]:
    """The noun and its qualifiers. What is `known` as a whole, such as "low noise", has none."""
    words = plain_name(phrase).split()
    if roofed := OF_ITS_ROOF.fullmatch(" ".join(words)):  # a roof is all that is measured of a building
        said = (roofed["said"] or roofed["before"]).split()
        if all(SAME.get(word, word) in (*COLOURS, *FORMS) for word in said):
            words = [*said, *(roofed["noun"] or roofed["after"]).split()]
    found: list[str] = []
    while len(words) > 1 and " ".join(words) not in known and SAME.get(words[0], words[0]) in (*COLOURS, *FORMS):
        found.append(SAME.get(words[0], words[0]))
        del words[0]
    return " ".join(words) if found else phrase, tuple(found)
