"""The memory that a job may use."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import psutil

from relisten import checks
from relisten.errors import MemoryLimitError, ParameterError
from relisten.threads import thread_count

MB = 1_000_000
PROGRAM_BYTES = 300 * MB
"""Python, the libraries and the compiled kernels."""

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Budget:
    """A limit on the memory of the whole process, in bytes. None is all that the machine has."""

    given: int | None = None
    reserved: int = PROGRAM_BYTES
    """What the process holds, whatever the job."""

    @classmethod
    def of(cls, memory: int | str | None) -> "Budget":
        """From bytes, or text such as "4GB", "1.5 GiB" or "800m"."""
        if not isinstance(memory, str):
            return cls(None if memory is None else checks.integer("memory (bytes)", memory))
        size = re.fullmatch(
            r"(\d{1,18}(?:\.\d*)?|\.\d+)\s*(?:([kmgt])(i?))?b?", memory.strip().lower()
        )
        if not size:
            raise ParameterError(f"memory must be a size such as 4GB or 800MB, not {memory!r}.")
        unit = (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " ")
        return cls(round(float(size[1]) * unit))

    @property
    def limit(self) -> int:
        return machine_memory() if self.given is None else self.given

    @property
    def spare(self) -> int:
        """What is left for data."""
        return self.limit - self.reserved

    def beside(self, job: str, size: int) -> "Budget":
        """What is left while `job` holds `size` bytes, which must fit."""
        self.require(job, size)
        return replace(self, reserved=self.reserved + size)

    def require(self, job: str, size: float) -> None:
        """Refuse `job` unless its `size` bytes of data fit."""
        if size <= self.spare:
            return
        needed = spell(size + self.reserved)
        if self.given is None:
            cause = f"this machine has {spell(self.limit)}. Use a larger one, or fewer users"
        else:
            setting = needed.replace(" ", "")
            cause = (
                f"the limit is {spell(self.limit)}. Raise it with --memory {setting} "
                f'(in Python, memory="{setting}")'
            )
        raise MemoryLimitError(f"{job} needs about {needed} of memory, but {cause}.")

    def threads(self, each: float, on_disk: bool = False) -> int:
        """How many threads of `each` bytes may run: one, or what half of the memory holds."""
        return max(1, min(thread_count(on_disk), int(self.spare / 2 / each)))


@cache
def machine_memory() -> int:
    """The memory of this machine, or of the container that this runs in."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def spell(size: float) -> str:
    """A size in words, rounded up."""
    if size < MB:
        return f"{size:.0f} bytes"
    if size <= 999 * MB:
        return f"{math.ceil(size / MB)} MB"
    return f"{math.ceil(size / (100 * MB)) / 10:g} GB"
