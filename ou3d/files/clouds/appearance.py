"""Colour and intensity must be judged on a whole file for its chunks to agree, and on a site for its files to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ou3d.files.clouds.colour import is_blank, sampled, white_of
from ou3d.files.clouds.fields import RGB, roles
from ou3d.files.clouds.model import Table

DARKEST_FILE = 8  # times darker than its site; a file that seems darker still has a depth of its own


@dataclass(frozen=True)
class Appearance:
    white: int  # the colour value of full brightness
    has_colour: bool
    has_intensity: bool

    @classmethod
    def of(cls, tables: Iterable[Table], count: int) -> Appearance:
        """From all `count` points of a file. Reads no further than it must."""
        samples, start, low, high = [], 0, np.inf, -np.inf
        for table in tables:
            role = roles(table)
            if "intensity" in role:
                values = table[role["intensity"]]
                low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
            if "red" in role:
                samples.append(np.column_stack([sampled(table[role[name]], start, count) for name in RGB]))
                start += len(table[role["red"]])
            elif low < high or "intensity" not in role:
                break
        colour = np.concatenate(samples) if samples else np.zeros((1, 3), np.uint8)
        return cls(white_of(colour), not is_blank(colour), bool(low < high))


def agreed(files: Sequence[Appearance]) -> list[Appearance]:
    """The files of one site, with the dark ones no longer taken for having fewer bits than the rest."""
    white = max(file.white * file.has_colour for file in files)
    least = max(255, white // DARKEST_FILE - 1)
    return [replace(file, white=white) if file.white > least else file for file in files]
