"""Settings for sites that are too large for one scene, or come in many files."""

import re
from dataclasses import dataclass

from ou3d.core.errors import UserError
from ou3d.settings import setting


@dataclass(frozen=True)
class Tiling:
    mosaic: bool = setting(False, "Treat all the files as one survey, even if they declare no CRS.")
    tile_size: float | None = setting(
        None, "Metres on a side of a tile (by default, what holds up to 5 million points).", min=2, max=100_000
    )


def parse_shard(text: str, count: int | None = None) -> tuple[int, int]:
    """I and N of "I/N". Where a manifest has fixed N as `count`, "I" will do."""
    parts = re.fullmatch(r"\s*(\d+)\s*(?:/\s*(\d+)\s*)?", text)
    if not parts or not (total := int(parts[2] or count or 0)) or int(parts[1]) >= total:
        known = f"a number from 0 to {count - 1}" if count else "I/N with I from 0 to N - 1, such as 0/8"
        raise UserError(f"--shard {text} is not a shard; give {known}")
    if count and total != count:
        raise UserError(f"the manifest has {count} shards, not {total}; give --shard {parts[1]}")
    return int(parts[1]), total
