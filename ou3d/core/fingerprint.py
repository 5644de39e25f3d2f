"""Telling files apart without reading them whole."""

import hashlib
from pathlib import Path

from ou3d.core.errors import require_file

BLOCK = 65536


def fingerprint(path: Path, blocks: int = 512) -> str:
    """A hash of a file's size and content: all of it if it fits in `blocks`, else as many evenly spread."""
    require_file(path)
    size = path.stat().st_size
    hashed = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for block in range(blocks):
            if size > blocks * BLOCK:
                file.seek((size - BLOCK) * block // (blocks - 1))
            hashed.update(file.read(BLOCK))
    return hashed.hexdigest()[:24]
