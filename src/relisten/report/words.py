"""Numbers, names and shapes as a sentence spells them."""

from collections.abc import Callable
from itertools import pairwise
from math import isinf
from typing import Any

from relisten.uncertainty.shape import Shape, Stretch
from relisten.units import DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS

_LONGEST_NAME = 100


def counted(count: float, noun: str) -> str:
    """1 listen, 2,000 listens."""
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def compact(count: float) -> str:
    """500, 2k, 1.5M."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.3g}{letter}"
    return f"{count:.3g}"


def duration(seconds: float) -> str:
    """40 s, 5 min, 28 hours, 3 days."""
    if seconds < MINUTE_SECONDS:
        return f"{seconds:.2g} s"
    if seconds < HOUR_SECONDS:
        return f"{seconds / MINUTE_SECONDS:.0f} min"
    return (
        counted(seconds / HOUR_SECONDS, "hour")
        if seconds < 2 * DAY_SECONDS
        else counted(seconds / DAY_SECONDS, "day")
    )


def shortened(value: Any) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def track_name(row: dict[str, Any]) -> str:
    """The title of a row of a catalogue, or else its id, or else its artist."""
    names = (row.get(column) for column in ("title", "item", "artist"))
    return shortened(next((name for name in names if name is not None), ""))


def at_playcounts(stretch: Stretch) -> str:
    start, last = stretch.start, stretch.stop - 1
    if last == 0:
        return "on first hearing"
    if isinf(last):
        return f"after {start:.0f} or more listens"
    return f"after {f'{start:.0f} to ' * (start < last)}{counted(last, 'listen')}"


def at_recencies(stretch: Stretch) -> str:
    if not stretch.start:
        return f"within {duration(stretch.stop)}"
    if isinf(stretch.stop):
        return f"after {duration(stretch.start)} or more"
    start, stop = duration(stretch.start), duration(stretch.stop)
    number, unit = start.split()
    return f"after {number if unit in stop else start} to {stop}"


def shape_sentence(shape: Shape, along: str, where: Callable[[Stretch], str]) -> str:
    """What the bootstrap supports, and nothing else."""
    if not shape.tested:
        return (
            f"There are too few skips, listens or {shape.over} to tell whether the chance of a "
            f"listen changes with {along}."
        )
    if not shape.turns:
        return (
            f"The chance of a listen shows no measurable change with {along}: its ups and downs "
            f"are within what another draw of {shape.over} would give."
        )
    first, steps = shape.turns[0], []
    for before, turn in pairwise(shape.turns):
        verb = "declines to" if turn.rate < before.rate else "rises to"
        verb += " a peak of" * (turn.rate > before.rate and turn is not shape.turns[-1])
        steps.append(f"{verb} {turn.rate:.1%} {where(turn)}")
    *early, last = steps
    return (
        f"From {first.rate:.1%} {where(first)}, the chance of a listen "
        f"{', '.join(early) + ', and ' if early else ''}{last}. "
        f"A bootstrap over {shape.over} supports {'each step' if early else 'this'}."
    )
