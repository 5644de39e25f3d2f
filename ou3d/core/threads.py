"""Sharing the cores among jobs. It pays for those that spend their time in numpy, torch or compiled loops."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from importlib import import_module
from threading import Thread
from typing import Any

from ou3d.core.cpus import cpu_count

_share = ContextVar("share", default=0)  # of a job that runs beside others


def thread_count() -> int:
    """How many the caller may keep busy."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return _share.get() or (max(int(asked), 1) if asked.isdecimal() else cpu_count())


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Their results."""
    return list(in_order(jobs, min(len(jobs), thread_count()), len(jobs) - 1))


def import_ahead(module: str) -> None:
    """Begin a slow import on a spare core. Whoever imports the module next waits for the rest."""
    if thread_count() > 1:
        Thread(target=import_module, args=(module,)).start()


def in_order[Result](jobs: Iterable[Callable[[], Result]], at_once: int, ahead: int = 0) -> Iterator[Result]:
    """Their results, with so many running at once, and no more than `ahead` others waiting to be taken."""
    if min(at_once + ahead, thread_count()) < 2:
        yield from (job() for job in jobs)
        return
    pool = ThreadPoolExecutor(at_once, initializer=_share.set, initargs=(max(thread_count() // at_once, 1),))
    started: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            started.append(pool.submit(job))
            if len(started) >= at_once + ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
