import pytest

from ou3d.language.plurals import singular

PAIRS = "red cars:red car,lorries:lorry,shelves:shelf,leaves:leaf,benches:bench,buses:bus,houses:house,caves:cave"


@pytest.mark.parametrize(
    "pair",
    [
        *PAIRS.split(","),
        "grass:grass",
        "bus:bus",
        "tennis:tennis",
        "gas:gas",
        "lens:lens",
        "canvas:canvas",
        "lenses:lens",
    ],
)
def test_singular(pair):
    plural, expected = pair.split(":")
    assert singular(plural) == expected
