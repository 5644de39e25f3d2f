"""The one error that users are meant to see."""

from pathlib import Path


class UserError(Exception):
    """A mistake that the user can put right. The message is one line: the cause, then the remedy."""


class DamagedFile(UserError):
    """A file that is not as it was written."""


def first_line(error: BaseException) -> str:
    """What a library had to say, cut down to fit inside a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:200]


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}; check the path")
