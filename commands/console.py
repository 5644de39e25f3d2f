"""What goes to stderr: notices, errors and progress."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator

from ou3d.core import progress

QUIET_SECONDS = 10  # between progress lines in a log file


def attach() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("ou3d: %(message)s"))
    logger = logging.getLogger("ou3d")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    progress.display = _bar if sys.stderr.isatty() else _lines


def complain(problem: object) -> None:
    print("ou3d: error:", *str(problem).split("\n"), file=sys.stderr)


def _bar(items: Iterable, what: str, total: int) -> Iterable:
    from tqdm import tqdm

    return tqdm(items, what, total, leave=False, delay=0.5, unit="")


def _lines(items: Iterable, what: str, total: int) -> Iterator:
    start = said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) > said + QUIET_SECONDS and done < total:
            print(f"ou3d: {what} {done}/{total}, {(now - start) * (total / done - 1):.0f} s left", file=sys.stderr)
            said = now
