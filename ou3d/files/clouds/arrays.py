"""Read bare arrays: KITTI and nuScenes scans, and NumPy files."""

from pathlib import Path

import numpy as np

from ou3d.core.errors import UserError
from ou3d.files.clouds.model import Reading, Source
from ou3d.files.clouds.units import Frame

KITTI = ["x", "y", "z", "intensity"]
NUSCENES = [*KITTI, "ring"]


def read(path: Path, reading: Reading) -> Source:
    values = np.fromfile(path, "<f4")
    names = NUSCENES if path.name.lower().endswith(".pcd.bin") else KITTI
    if len(values) % len(names):
        raise UserError(f"{path} is cut short; copy it again")
    table = dict(zip(names, values.reshape(-1, len(names)).T, strict=True))
    for labels in path.with_suffix(".label"), path.absolute().parent.parent / "labels" / f"{path.stem}.label":
        if labels.is_file():
            table["label"] = np.fromfile(labels, "<u2")[::2]
    return Source.of("nuScenes" if names == NUSCENES else "KITTI", table, Frame(unit="metre"))
