"""Telling files apart by their content, without reading a large one whole more than once."""

import hashlib
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ou3d.core.cache import cache_folder
from ou3d.core.errors import require_file

BLOCK, BLOCKS = 65536, 512
SHORT = 24  # digits in a hash
SETTLED = 3  # seconds; file times can be as coarse as two, so a second edit within them would leave no trace


def fingerprint(path: Path) -> str:
    """A hash of all of a file. It starts with the sampled one, which is all that release 0.1 recorded."""
    sampled, status = sampled_fingerprint(path), path.stat()
    if status.st_size <= BLOCKS * BLOCK:
        return sampled
    if time.time() - max(status.st_ctime, status.st_mtime) < SETTLED:
        return sampled + _hash_whole(path)
    return sampled + _remembered(path, f"{sampled}-{status.st_ino}-{status.st_mtime_ns}-{status.st_ctime_ns}")


def sampled_fingerprint(path: Path) -> str:
    """A hash of a file's size and content: all of it if it fits in BLOCKS, else as many evenly spread."""
    require_file(path)
    size = path.stat().st_size
    hashed = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for block in range(min(BLOCKS, size // BLOCK + 1)):
            if size > BLOCKS * BLOCK:
                file.seek((size - BLOCK) * block // (BLOCKS - 1))
            hashed.update(file.read(BLOCK))
    return hashed.hexdigest()[:SHORT]


def same_content(first: str, second: str) -> bool:
    """Whether two fingerprints agree, as far as the shorter goes."""
    return first.startswith(second) or second.startswith(first)


@cache
def code_fingerprint() -> str:
    """A hash of ou3d as it is installed: its code, its knowledge and whatever other data it ships."""
    files: dict[str, str] = {}
    for package in ("ou3d", "ou3d.commands"):  # in a clone, the second is not inside the first
        spec = find_spec(package)
        assert spec and spec.origin
        files |= _shipped(Path(spec.origin).parent, package.replace(".", "/"))
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:SHORT]


def _shipped(path: Path, name: str) -> dict[str, str]:
    if not path.is_dir():
        return {name: fingerprint(path)}
    inside = [item for item in path.iterdir() if not item.name.startswith((".", "__pycache__"))]
    return {key: value for item in inside for key, value in _shipped(item, f"{name}/{item.name}").items()}


@cache
def _remembered(path: Path, state: str) -> str:
    """Any write changes a file's `state`, even one that puts its modification time back."""
    note = cache_folder() / "fingerprints" / state
    with suppress(OSError, ValueError):
        if len(known := note.read_text("ascii")) == SHORT and known.isalnum():  # not one that is half written
            return known
    hashed = _hash_whole(path)
    with suppress(OSError):  # a read-only home costs only time
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(hashed, "ascii")
    return hashed


def _hash_whole(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:SHORT]
