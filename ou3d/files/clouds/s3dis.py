"""Read an S3DIS room as published: a folder whose Annotations hold one text file for each object."""

import logging
import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.fields import RGB, XYZ
from ou3d.files.clouds.model import Reading, Source
from ou3d.files.clouds.units import Frame

log = logging.getLogger(__name__)

CLASSES = "ceiling floor wall beam column window door table chair sofa bookcase board clutter".split()  # noqa: SIM905
NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
ROW = re.compile(rb"[ \t]*%b(?:[ \t]+%b){5}[ \t]*" % (NUMBER, NUMBER))


def read(path: Path, reading: Reading) -> Source:
    files = sorted(path.glob("Annotations/[!.]*.txt"))
    if not files:
        raise UserError(f"{path / 'Annotations'} has no .txt file; give a room of S3DIS as published")
    objects = [_rows(file) for file in files]
    values = np.concatenate(objects).T
    classes = np.repeat([_code(file) for file in files], [len(rows) for rows in objects]).astype(np.uint8)
    table = dict(zip(XYZ, values[:3], strict=True)) | dict(zip(RGB, values[3:].astype(np.uint8), strict=True))
    return Source.of("S3DIS", table | {"class": classes}, Frame(unit="metre"))


def _code(file: Path) -> int:
    """Early copies have names such as ceiiling_2.txt and floor.txt. Stairs are clutter."""
    (name,) = get_close_matches(file.stem.split("_")[0].lower(), CLASSES, n=1, cutoff=0.85) or ["clutter"]
    return CLASSES.index(name)


def _rows(file: Path) -> np.ndarray:
    """A few lines of the release hold a control byte, in place of a space or of a digit, so none can be repaired."""
    rows = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if ROW.fullmatch(line):
            rows.append(line)
        elif line.strip():
            log.warning(f"line {number} of {file} is corrupt, and was dropped")
    return np.loadtxt(rows, ndmin=2) if rows else np.empty((0, 6))
