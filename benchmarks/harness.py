"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


def best_time(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The least wall time of `repeats` runs, in seconds, and the last run's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str
    cpu_seconds: float


def whole_process(command: list[str], folder: Path | None = None) -> Run:
    """Run `command` in `folder`, and measure it from start to exit."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read().strip()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Run(seconds, peak_bytes / 1e6, output, cpu_seconds)
