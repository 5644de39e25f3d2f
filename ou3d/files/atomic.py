"""Outputs appear under their final name whole or not at all."""

import glob
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ou3d.core.errors import UserError, first_line


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`, with the same extension, and rename it once the block succeeds."""
    # A killed run cannot tidy up, so the next writer of the same output does it.
    for leftover in path.parent.glob(glob.escape(f".{path.name}.") + "[0-9a-f]" * 8 + ".partial*"):
        leftover.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except Exception as error:
        if not isinstance(error, OSError) and type(error).__name__ != "LazrsError":  # lazrs wraps a full disk's error
            raise
        cause = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"{path} could not be written ({cause}); free some space, or write elsewhere") from error
    finally:
        partial.unlink(missing_ok=True)


def try_to_keep(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file of a cache. A read-only home costs only time."""
    with suppress(OSError, UserError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as partial:
            write(partial)


def check_target(path: Path) -> None:
    """Refuse before the slow work what could not be written after it."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; name a file to write")
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist; create it, or write elsewhere")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UserError(f"the folder {path.parent} is not writable ({error.strerror}); write elsewhere") from error
