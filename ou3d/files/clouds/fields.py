"""What a file's fields mean, whatever its writer called them."""

import re
from collections.abc import Iterable

import numpy as np

from ou3d.files.clouds.model import ADDED, Table

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
ALIASES = {  # the best name first
    "x": ("x", "easting", "east", "longitude", "lon", "long", "lng", "xcoord", "posx", "pointx", "e"),
    "y": ("y", "northing", "north", "latitude", "lat", "ycoord", "posy", "pointy", "n"),
    "z": ("z", "elevation", "elev", "height", "altitude", "alt", "zcoord", "posz", "pointz", "h"),
    "red": ("red", "r", "diffusered", "rf", "colorred"),
    "green": ("green", "g", "diffusegreen", "gf", "colorgreen"),
    "blue": ("blue", "b", "diffuseblue", "bf", "colorblue"),
    "intensity": ("intensity", "reflectance", "reflectivity", "remission", "i"),
    "return_number": ("returnnumber",),
    "number_of_returns": ("numberofreturns",),
    "classification": ("classification", "class", "label", "semanticlabel", "semclass", "semantic", "labels"),
    **{name: (name.replace("_", ""),) for name in ADDED},
}
BRACKETED = re.compile(r"[(\[](.*?)[)\]]")


def plain(name: str) -> str:
    """A field's name without case, punctuation, a unit in brackets or CloudCompare's prefix."""
    return re.sub("[^a-z0-9]", "", BRACKETED.sub("", name).lower()).removeprefix("scalar")


def candidates(fields: Iterable[str], role: str) -> list[str]:
    """The fields that could play a role, the likeliest first."""
    aliases = ALIASES[role]
    return sorted((name for name in fields if plain(name) in aliases), key=lambda name: aliases.index(plain(name)))


def roles(fields: Iterable[str]) -> dict[str, str]:
    """The field that plays each role. Colour counts only with all three channels."""
    fields = list(fields)
    found = {role: names[0] for role in ALIASES if (names := candidates(fields, role))}
    return found if all(role in found for role in RGB) else {role: found[role] for role in found if role not in RGB}


def stacked(table: Table, wanted: Iterable[str]) -> np.ndarray:
    """[N, len(wanted)]: the columns that play these roles. Each stays in one piece, which numpy is much faster on."""
    role = roles(table)
    return np.stack([table[role[name]] for name in wanted]).T


def columns_of(records: np.ndarray) -> Table:
    """A structured array as a table in native byte order. An array-valued field gives one column per element."""
    table = {}
    for name in records.dtype.names or ():
        values = records[name].astype(records[name].dtype.newbyteorder("="), copy=False)
        if values.ndim == 1:
            table[name] = values
        else:
            table |= {f"{name}_{index}": column for index, column in enumerate(values.reshape(len(values), -1).T)}
    return table
