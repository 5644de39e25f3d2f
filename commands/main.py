"""The `ou3d` command. It imports next to nothing before it has taken charge of Ctrl-C."""

import os
import signal
import sys


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a script's background jobs
        signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are removed
    status: int | None = 1
    try:
        from .app import run_app

        status = run_app()
    finally:
        # A library that is being imported may turn Ctrl-C into any other error. Partial files are gone by now, and
        # an ordinary exit would wait for a model that is loading in the background.
        if interrupted and status:
            os._exit(128 + signal.SIGINT)
    sys.exit(status)
