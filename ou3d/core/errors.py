"""The one error that users are meant to see."""


class UserError(Exception):
    """A mistake that the user can put right. The message is one line: the cause, then the remedy."""


def first_line(error: BaseException) -> str:
    """What a library had to say, cut down to fit inside a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:200]
