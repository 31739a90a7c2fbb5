"""Ordered work on a pool of threads.

A pool lives for one call, so it is safe after a fork and under concurrent callers. Work is cut
into pieces that do not depend on the number of threads, so neither do the results.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

from relisten import checks

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_most: ContextVar[int] = ContextVar("threads", default=sys.maxsize)


def thread_count(on_disk: bool = False) -> int:
    """`RELISTEN_THREADS` if it is set, else the cores that this process may use.

    Work `on_disk` gets one more, to fill the time in which another waits.
    """
    if setting := os.environ.get("RELISTEN_THREADS"):
        count = checks.integer("RELISTEN_THREADS", int(setting) if setting.isdecimal() else setting)
    elif hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0)) + on_disk
    else:
        count = (os.cpu_count() or 1) + on_disk
    return min(count, _most.get())


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Lower `thread_count` inside the block, for the calling thread."""
    token = _most.set(min(threads, _most.get()))
    try:
        yield
    finally:
        _most.reset(token)


def map_threads(
    function: Callable[[Piece], Result], pieces: Iterable[Piece], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads, and never far ahead of the consumer, so memory stays bounded."""
    threads = threads or thread_count()
    remaining = iter(pieces)
    first = list(islice(remaining, 2))
    alone = threads == 1 or len(first) < 2
    # Popping lets go of each piece as soon as it has been handed over.
    pieces = chain((first.pop(0) for _ in range(len(first))), remaining)
    if alone:
        yield from map(function, pieces)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for piece in pieces:
            running.append(pool.submit(function, piece))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """The same pieces, of which a thread gets the next while the consumer works on the last."""
    if thread_count() == 1:
        yield from pieces
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(pieces, 1))
        while arrived := coming.result():
            coming = pool.submit(list, islice(pieces, 1))
            yield arrived.pop()
