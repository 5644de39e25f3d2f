"""Points that keep their place in a file but are not looked at, and what the user is told about them."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import XYZ, roles
from ou3d.files.clouds.model import LAS_FORMATS, Reading, Source, Table
from ou3d.files.clouds.units import METRES_PER

log = logging.getLogger(__name__)

ASPRS_NOISE = (7, 18)
NO_DATA_HEIGHTS = (-9999, -9999.9, -9999.99, -32767, -32768, -99999, -999999)
FARTHEST = 1e9  # metres

TOO_FAR, NO_HEIGHT, NOISE = "too_far", "no_height", "noise"
REASONS = {
    TOO_FAR: "with a coordinate beyond 1e9 m; if the unit is smaller than that, give --unit",
    NO_HEIGHT: "with a height such as -9999, which stands for no data; give them real heights to have them labelled",
    NOISE: "coded 7 or 18, which LAS reserves for noise; if the codes mean something else, give --keep-noise",
}


def sift(source: Source, table: Table, reading: Reading) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """bool [N]: the usable points; and by reason, the rows of those that the file itself does not rule out."""
    role, frame = roles(table), source.frame
    axes = [table[role[axis]] for axis in XYZ]
    usable = np.logical_and.reduce([np.isfinite(axis) for axis in axes])
    limit = np.float64(FARTHEST / METRES_PER.get(frame.unit or "", 1))
    suspects = {TOO_FAR: np.logical_or.reduce([np.abs(axis) >= limit for axis in axes])}
    # In small units, or from the Earth's centre, -9999 is a coordinate like any other.
    if (frame.vertical_unit or frame.unit) not in ("centimetre", "millimetre") and not (
        frame.crs and frame.crs.is_geocentric
    ):
        suspects[NO_HEIGHT] = _stands_for_no_data(axes[XYZ.index(frame.up)])
    if source.format in LAS_FORMATS:
        usable &= table["withheld"] == 0
        if not reading.keep_noise:
            suspects[NOISE] = np.isin(table["classification"], ASPRS_NOISE)
    left_out = {}
    for reason, suspect in suspects.items():
        if len(rows := np.flatnonzero(suspect & usable)):
            left_out[reason], usable[rows] = rows, False
    return usable, left_out


def tally(left_out: dict[str, np.ndarray]) -> Counter[str]:
    return Counter({reason: len(rows) for reason, rows in left_out.items()})


def report(path: Path | str, left_out: Counter[str]) -> None:
    for reason, count in left_out.items():
        log.warning(f"{path}: left out {_described(reason, count)}")


def nothing_usable(path: Path | str, left_out: Counter[str]) -> UserError:
    if not left_out:
        return UserError(f"{path} has no usable point: all are NaN, withheld or noise; check how it was exported")
    return UserError(f"{path} has no usable point, after leaving out {_described(*left_out.most_common(1)[0])}")


def _described(reason: str, count: int) -> str:
    return f"{count:,} point{'s' * (count != 1)} {REASONS[reason]}"


def _stands_for_no_data(heights: np.ndarray) -> np.ndarray:
    found = heights < max(NO_DATA_HEIGHTS) + 1
    low = heights[found]
    found[found] = np.logical_or.reduce([np.abs(low - np.float64(value)) < 0.005 for value in NO_DATA_HEIGHTS])
    return found
