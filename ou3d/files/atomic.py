"""Outputs appear under their final name whole or not at all."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`, with the same extension, and rename it once the block succeeds."""
    # A killed run cannot tidy up, so the next writer of the same output does it.
    for leftover in path.parent.glob(glob.escape(f".{path.name}.") + "[0-9a-f]" * 8 + ".partial*"):
        leftover.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
