"""What a log holds, at a glance."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from relisten.display import Printable
from relisten.log.limits import limits
from relisten.log.log import Log, require_log


@dataclass(frozen=True, repr=False)
class Summary(Printable):
    """The counts of a log. `users` and `items` are those with an event."""

    format: str
    events: int
    listens: int
    skips: int
    users: int
    items: int
    loves: int
    bans: int
    first: datetime | float | None
    last: datetime | float | None
    skip_rule: str
    dropped: dict[str, int]
    limits: list[str]
    """What will limit the results, a sentence each."""

    def blocks(self) -> Iterator[str]:
        counts = ("events", "listens", "skips", "users", "items", "loves", "bans")
        facts = {"format": self.format} | {name: f"{getattr(self, name):,}" for name in counts}
        facts |= {"first": _spell(self.first), "last": _spell(self.last)}
        facts["skip rule"] = self.skip_rule
        facts["dropped"] = ("\n" + " " * 11).join(
            [f"{count:,} {reason}" for reason, count in self.dropped.items()] or ["none"]
        )
        yield "\n".join(f"{name:<11}{value}" for name, value in facts.items())
        if self.limits:
            wrapped = (
                textwrap.fill(f"- {limit}", 80, subsequent_indent="  ") for limit in self.limits
            )
            yield "\n".join(["What will limit the results:", *wrapped])


def inspect(log: Log) -> Summary:
    """Count what `log` holds, and what was left out of it.

    >>> import relisten as rl
    >>> rl.inspect(rl.simulate(users=20, items=50, events=1000)).events
    1000
    """
    require_log(log)
    totals, kind = log.totals, log.coded_feedback["kind"]
    return Summary(
        format=log.provenance.format,
        events=len(log),
        listens=totals.listens,
        skips=totals.skips,
        users=totals.users,
        items=totals.items,
        loves=int((kind == "love").sum()),
        bans=int((kind == "ban").sum()),
        first=None if totals.first is None else log.clock.time(totals.first),
        last=None if totals.last is None else log.clock.time(totals.last),
        skip_rule=log.provenance.skip_rule,
        dropped=log.dropped,
        limits=list(limits(log)),
    )


def _spell(time: datetime | float | None) -> str:
    if time is None:
        return "-"
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if isinstance(time, datetime) else f"{time:,.0f} s"
