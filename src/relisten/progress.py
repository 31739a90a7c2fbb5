"""What relisten says while it works: notes to the `relisten` logger, and bars to a terminal."""

import logging
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

note = logging.getLogger("relisten").info
warn = logging.getLogger("relisten").warning
"""For input or a setting that went unused. Python shows it without any set-up of logging."""


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar with the time left, once `steps` has run for a second and stderr is a terminal."""
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total, unit="", delay=1, leave=False, disable=None)
