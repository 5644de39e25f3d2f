"""Read the Point Cloud Library's PCD files."""

from itertools import islice
from pathlib import Path

import numpy as np
import pypcd4

from ou3d.files.clouds.fields import columns_of
from ou3d.files.clouds.model import Reading, Source

PADDING = "#"  # how pypcd4's names for the fields called _ begin
LONGEST_HEADER = 100  # lines


def read(path: Path, reading: Reading) -> Source:
    table = {name: column for name, column in columns_of(_records(path)).items() if not name.startswith(PADDING)}
    packed = next((name for name in table if name.lower() in ("rgb", "rgba") and table[name].itemsize == 4), None)
    if packed:
        bits = np.ascontiguousarray(table.pop(packed)).view(np.uint32)
        shifts = {"red": 16, "green": 8, "blue": 0} | ({"alpha": 24} if packed.lower() == "rgba" else {})
        table |= {name: (bits >> shift).astype(np.uint8) for name, shift in shifts.items()}
    return Source.of("PCD", table)


def _records(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        lines = []
        for line in islice(file, LONGEST_HEADER):
            lines.append(line.decode(errors="replace").strip())
            if lines[-1].startswith("DATA"):
                break
        else:
            raise ValueError("it has no DATA line")
        header = pypcd4.MetaData.parse_header(lines)
        dtype, room = header.build_dtype(), path.stat().st_size - file.tell()
        if not header.points or not room:
            records = np.empty(0, dtype)
        elif header.data == pypcd4.Encoding.ASCII:
            records = np.loadtxt(file, dtype, ndmin=1)  # pypcd4 takes nothing but single spaces between values
        elif header.data == pypcd4.Encoding.BINARY:
            records = np.fromfile(file, dtype, min(header.points, room // dtype.itemsize))
        else:
            packed, unpacked = np.fromfile(file, "<u4", 2).tolist()
            if packed > room or unpacked < header.points * dtype.itemsize:
                raise ValueError(f"its header promises {header.points:,} points, but it holds fewer")
            records = pypcd4.PointCloud.from_path(path).pc_data
    if len(records) < header.points:
        raise ValueError(f"its header promises {header.points:,} points, but it holds {len(records):,}")
    return records
