"""Outputs appear under their final name whole or not at all."""

import errno
import glob
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ou3d.core.errors import UserError, first_line

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None)  # libraries report a full disk with no number


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same name, and move it to `path`, or where that links to, once the block succeeds.

    Of two writers at once, both succeed and the later one's file stays.
    """
    _require_replaceable(path)
    real = real_path(path)
    try:
        with _workshop(real) as folder:
            partial = folder / path.name
            yield partial
            if real.exists():
                _copy_access(real, partial)
            partial.replace(real)
    except Exception as error:
        if not isinstance(error, OSError) and type(error).__name__ != "LazrsError":  # lazrs wraps a full disk's error
            raise
        cause = getattr(error, "strerror", None) or first_line(error)
        remedy = "free some space" if getattr(error, "errno", None) in NO_ROOM else "try again"
        raise UserError(f"{path} could not be written ({cause}); {remedy}, or write elsewhere") from error


def try_to_keep(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file of a cache. A read-only home costs only time."""
    with suppress(OSError, UserError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as partial:
            write(partial)


def real_path(path: Path) -> Path:
    """Where a write to `path` lands. Unlike `Path.resolve`, it does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def check_target(path: Path) -> None:
    """Refuse before the slow work what could not be written after it."""
    _require_replaceable(path)
    folder = real_path(path).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise UserError(f"the folder {folder} does not exist; create it, or write elsewhere")
    check_folder(folder)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be written in, or made if it is not there. Nothing is made yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UserError(f"{nearest} is not a folder; name one to write in")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"the folder {nearest} is not writable ({error.strerror}); write elsewhere") from error


def _require_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a {'folder' if path.is_dir() else 'device or pipe'}; name a file to write")


@contextmanager
def _workshop(path: Path) -> Iterator[Path]:
    """A folder beside `path` that only its owner can enter. It is locked while in use."""
    prefix = f".{path.name[:50]}."
    # A killed run cannot tidy up, so the next writer of the same output does it. `work` is made under the lock.
    for work in list(path.parent.glob(f"{glob.escape(prefix)}*.partial/work")):
        with _locked(work.parent) as abandoned:
            pass
        if abandoned:
            shutil.rmtree(work.parent, ignore_errors=True)
    folder = path.with_name(f"{prefix}{secrets.token_hex(4)}.partial")
    folder.mkdir(0o1700)  # given just 0o700, Windows would make the finished file private too
    try:
        with _locked(folder):
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Whether the lock was had: not if another writer holds it, nor on a file system without locks."""
    from filelock import FileLock

    with ExitStack() as stack:
        lock = FileLock(folder / "lock", timeout=0)
        with suppress(OSError, NotImplementedError):
            stack.enter_context(lock)
        yield lock.is_locked


def _copy_access(old: Path, new: Path) -> None:
    """The owner, group, mode and access list, as far as this user and file system allow."""
    status = old.stat()
    if sys.platform == "win32":  # access comes from the folder
        return
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(new, owner, group)
    with suppress(OSError):
        shutil.copystat(old, new)
    with suppress(OSError):
        new.touch()
        if new.stat().st_gid != status.st_gid:  # one group's rights must not pass to another
            new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)
