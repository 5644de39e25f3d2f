"""nuScenes' JSON tables, which alone say what belongs to a scan: its labels, its photos and their poses."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ou3d.core.errors import UserError, first_line
from ou3d.files.clouds.model import Source

Row = dict[str, Any]


class Tables:
    """One version's tables, such as v1.0-trainval. Each is read once, and only for the key frames: a sixth of it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.root = folder, folder.parent

    def read(self, table: str, keep: Callable[[Row], bool] = lambda row: True) -> list[Row]:
        path = self.folder / f"{table}.json"
        if not path.is_file():
            raise UserError(f"{path} is missing; unpack all of nuScenes' tables, and lidarseg's for labels")
        try:
            rows = json.loads(path.read_text("utf-8"), object_hook=lambda row: row if keep(row) else None)
            return [row for row in rows if row and row["token"]]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a nuScenes table ({first_line(error)}); copy it again") from error

    @cached_property
    def frames(self) -> dict[str, Row]:
        """By the name of their file."""
        rows = self.read("sample_data", lambda row: row["is_key_frame"])
        return {row["filename"].rpartition("/")[2]: row for row in rows}

    @cached_property
    def frames_of_sample(self) -> dict[str, list[Row]]:
        found = defaultdict(list)
        for row in self.frames.values():
            found[row["sample_token"]].append(row)
        return found

    @cached_property
    def ego_poses(self) -> dict[str, Row]:
        wanted = {row["ego_pose_token"] for row in self.frames.values()}
        return {row["token"]: row for row in self.read("ego_pose", lambda row: row["token"] in wanted)}

    @cached_property
    def sensors(self) -> dict[str, Row]:
        return {row["token"]: row for row in self.read("calibrated_sensor")}

    @cached_property
    def label_files(self) -> dict[str, Path]:
        return {row["sample_data_token"]: self.root / row["filename"] for row in self.read("lidarseg")}


@cache
def versions(root: Path) -> list[Tables]:
    """The smallest first, since a scan may be in both the mini version and the full one."""
    tables = sorted(root.glob("v1.0*/sample_data.json"), key=lambda table: table.stat().st_size)
    return [Tables(table.parent) for table in tables]


def root_of(scan: Path) -> Path:
    """Scans lie in ROOT/samples/LIDAR_TOP."""
    return scan.absolute().parent.parent.parent


def find_scan(scan: Path, root: Path) -> tuple[Tables, Row]:
    for tables in versions(root):
        if scan.name in tables.frames:
            return tables, tables.frames[scan.name]
    raise UserError(
        f"{scan.name} is not a key frame in {root}/v1.0-*/sample_data.json; give a scan in samples/LIDAR_TOP, "
        "with the tables beside samples"
    )


def with_lidarseg(source: Source, scan: Path) -> Source:
    """The scan with its labels. Only scoring asks for them, as the tables run to gigabytes."""
    tables, frame = find_scan(scan, root_of(scan))
    file = tables.label_files.get(frame["token"])
    if file is None or not file.is_file() or file.stat().st_size != source.count:
        raise UserError(f"{scan} has no lidarseg file with a label for each point; unpack lidarseg in {tables.root}")
    return Source.of(source.format, next(source.tables(source.count)) | {"label": np.fromfile(file, np.uint8)})
