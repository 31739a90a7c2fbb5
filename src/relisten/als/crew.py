"""Threads that last for a whole fit.

A half-step can take a few milliseconds, and starting a pool for each would add a quarter to that.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class Crew(ThreadPoolExecutor):
    """A pool in which the calling thread works too, and each thread fetches its own next piece."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._size = threads

    def run(self, function: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any]:
        """`[function(piece) for piece in pieces]`."""
        waiting = deque(enumerate(pieces))
        results = [None] * len(pieces)

        def work() -> None:
            try:
                while True:
                    try:
                        number, piece = waiting.popleft()
                    except IndexError:
                        return
                    results[number] = function(piece)
            finally:
                waiting.clear()  # After an error or Ctrl-C, the others stop too.

        helpers = [self.submit(work) for _ in range(min(self._size, len(pieces)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results
