"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def best_time(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The least wall time of `repeats` runs, in seconds, and the last run's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
