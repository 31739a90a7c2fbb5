"""Measuring jobs in a process that can be ended when one takes too long. It needs Linux."""

import ctypes
import gc
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np
import psutil

from benchmarks.cases import Case
from benchmarks.harness import whole_process
from benchmarks.jobs import COMMANDS, FUNCTIONS
from benchmarks.serve import Server

REPEAT_UNDER_SECONDS = 0.7
"""A quicker call is made twice, since the first also imports modules and loads kernels."""
REQUESTS_A_CELL = 100

Figures = dict[str, float | str]


def measured(case: Case, jobs: list[str], cap: float) -> Iterator[tuple[str, Figures]]:
    """Each job's `seconds` and `peak_mb`, or its `failure`. Preparation is outside the cap."""
    context, waiting = multiprocessing.get_context("spawn"), list(jobs)
    while waiting:
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(case, waiting, sender))
        worker.start()
        sender.close()
        try:
            while waiting:
                receiver.recv()
                if not receiver.poll(cap):
                    yield waiting.pop(0), {"failure": f"over {cap:g} s"}
                    break
                figures = receiver.recv()
                yield waiting.pop(0), figures
            else:
                worker.join()
        except EOFError:
            yield waiting.pop(0), {"failure": "failed"}
        finally:
            _end(worker)


def _end(worker: BaseProcess) -> None:
    """And any command or server that it has started."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(worker.pid).children(recursive=True):
            child.kill()
    worker.kill()
    worker.join()


def _work(case: Case, jobs: list[str], sender: Connection) -> None:
    with ExitStack() as stack:
        server = cache(lambda: stack.enter_context(closing(Server(case.model_file))))
        for job in jobs:
            if job in COMMANDS:
                measure = partial(_command, COMMANDS[job](case))
            elif job in FUNCTIONS:
                measure = partial(_call, FUNCTIONS[job](case), partial(FUNCTIONS[job], case))
            else:
                measure = partial(_requests, server(), job)
            sender.send("ready")
            sender.send(measure())


def _command(arguments: list) -> Figures:
    run = whole_process([sys.executable, "-m", "relisten", *map(str, arguments)])
    return {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds, "peak_mb": run.peak_mb}


def _call(call: Callable[[], object], afresh: Callable[[], Callable[[], object]]) -> Figures:
    figures = _timed(call)
    return _timed(afresh()) if figures["seconds"] < REPEAT_UNDER_SECONDS else figures


def _timed(call: Callable[[], object]) -> Figures:
    # Give back what earlier jobs freed, and start the high-water mark again.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    start, cpu_start = time.perf_counter(), time.process_time()
    call()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": _peak_mb(os.getpid())}


def _requests(server: Server, name: str) -> Figures:
    seconds = float(np.median(server.latencies(name, REQUESTS_A_CELL)))
    return {"seconds": seconds, "peak_mb": _peak_mb(server.process.pid)}


def _peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
