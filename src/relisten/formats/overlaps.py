"""Exports of one listener that cover the same time: count each play once, or refuse to guess.

Two exports in one format repeat a play exactly, and the log's own rule for duplicates finds it.
Across formats, one stamps a play's start and another its end, one to the second and one to the
minute. There, plays of a track are paired one to one by nearness, and the better record stays.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from relisten.errors import InputError
from relisten.formats import lastfm
from relisten.formats.batch import Batch
from relisten.formats.values import fold
from relisten.units import DAY_SECONDS, SECOND

SLACK = 90
"""Seconds by which two records of a play may differ: a minute's rounding, and a slow clock."""
PAUSE = 1800
"""A pause makes a start that is worked out from the end seem later, by up to this many seconds."""
LEAST_EVIDENCE = 5
LEAST_AGREEMENT = 0.2
MONTH = 30 * DAY_SECONDS
MAX_HELD_ROWS = 20_000_000
MAX_WITNESS_ROWS = 1_000_000
NAMES = ("artist", "title")


def reconcile(batches: Iterable[Batch], one_listener: bool) -> Iterator[Batch]:
    """Hold personal exports back until all are known. Other tables pass, but may bear witness."""
    held: list[Batch] = []
    witnesses: list[Batch] = []
    held_rows = witness_rows = 0
    for batch in batches:
        rows = 0 if batch.events is None else batch.events.height
        if batch.personal:
            held.append(batch)
            held_rows += rows
            if held_rows > MAX_HELD_ROWS:
                yield from _reconciled(held, witnesses, one_listener)
                held, held_rows = [], 0
            continue
        witness_rows += rows
        if witness_rows > MAX_WITNESS_ROWS:
            witnesses.clear()
        elif batch.calendar and _can_overlap(batch):
            witnesses.append(batch)
        yield batch
    yield from _reconciled(held, witnesses, one_listener)


def _reconciled(held: list[Batch], witnesses: list[Batch], one_listener: bool) -> Iterator[Batch]:
    held = _with_punctuation(held)
    if not held:
        witnesses = [batch for batch in witnesses if "user" not in batch.events]  # type: ignore[operator]
    sources = [*witnesses, *filter(_can_overlap, held)]
    if len({(batch.export, batch.format) for batch in sources}) < 2:
        yield from held
        return
    plays = _plays(sources)
    repeats = [plays.clear()]
    for of_user in plays.partition_by("user"):
        if not one_listener:
            _check_agreement(of_user, sources)
        repeats += _repeats(of_user)
    rows_of = pl.concat(repeats).partition_by("batch", as_dict=True)
    numbers = {id(batch): number for number, batch in enumerate(sources)}
    for batch in held:
        found = rows_of.get((numbers.get(id(batch)),))
        if found is None or batch.events is None:
            yield batch
            continue
        events = batch.events.filter(~pl.int_range(pl.len()).is_in(found["row"].implode()))
        dropped = batch.dropped + Counter({"also in another export": found.height})
        yield replace(batch, events=events, dropped=dropped)


def _can_overlap(batch: Batch) -> bool:
    """Whether it has plays that an export may repeat, or that may be taken for someone else's."""
    events = batch.events
    if events is None or events.is_empty():
        return False
    return "user" not in events or any(name in events for name in NAMES)


def _loose_key(rows: pl.DataFrame) -> pl.Expr:
    """A track's names without what exports spell differently; or else its id."""
    names = pl.concat_str(
        [name for name in NAMES if name in rows] or ["item"], separator="\x1f", ignore_nulls=True
    )
    return fold(names.str.replace_all('[,"]', ""))


def _plays(sources: list[Batch]) -> pl.DataFrame:
    """Every play, in seconds. A low `rank` is a good record, and each format has its own."""

    def quality(batch: Batch) -> tuple[bool, bool, bool, str]:
        if not batch.personal:
            return False, False, False, ""  # It has been passed on, so its rows stay.
        return True, "played" not in batch.events, batch.coarse_clock, batch.format  # type: ignore[operator]

    best = {(q[0], q[3]): q for q in sorted(map(quality, sources), reverse=True)}
    ranks = sorted(best, key=best.__getitem__)
    exports = {(batch.export, batch.format): number for number, batch in enumerate(sources)}
    origins = {batch.origin: number for number, batch in enumerate(sources)}
    frames = []
    for number, batch in enumerate(sources):
        assert batch.events is not None
        has = batch.events.columns
        frames.append(
            batch.events.select(
                user=pl.col("user").cast(pl.String) if "user" in has else pl.lit(None, pl.String),
                track=_loose_key(batch.events),
                time=pl.col("time") // SECOND,
                start=pl.coalesce(name for name in ("start", "time") if name in has) // SECOND,
                short=(pl.col("played") < 30).fill_null(False) if "played" in has else False,
                row=pl.int_range(pl.len()),
                batch=number,
                origin=origins[batch.origin],
                export=exports[batch.export, batch.format],
                rank=ranks.index((batch.personal, quality(batch)[3])),
                coarse=batch.coarse_clock,
            )
        )
    plays = pl.concat(frames).with_columns(
        pl.col("track").rank("dense").cast(pl.Int64), named=pl.col("user").is_not_null()
    )
    names = plays["user"].drop_nulls().unique()
    return plays.with_columns(pl.col("user").fill_null(names[0])) if len(names) == 1 else plays


def _repeats(plays: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The plays of one listener of which a better format has a record."""
    better, *others = plays.sort("rank").partition_by("rank")
    for worse in others:
        # A file's own duplicates go together with the row that they repeat.
        copy = pl.when("coarse").then("row").otherwise(-1)
        worse = worse.with_columns(copy=copy)
        same = ["origin", "track", "time", "copy"]
        paired = _paired(worse.unique(same), better)
        yield worse.join(paired, on=same, how="semi").drop("copy")
        better = pl.concat([better, worse.join(paired, on=same, how="anti").drop("copy")])


def _check_agreement(plays: pl.DataFrame, sources: list[Batch]) -> None:
    """Two exports that name nobody are one person's only if they tell of the same plays."""
    if plays["named"].all():
        return
    exports = plays.filter(~pl.col("short")).sort("rank", "export").partition_by("export")
    spans = [(rows["time"].min(), rows["time"].max(), rows) for rows in exports]
    for (first, last, one), (other_first, other_last, other) in combinations(spans, 2):
        since, until = max(first, other_first), min(last, other_last)  # type: ignore[type-var]
        if since > until or (one["named"][0] and other["named"][0]):  # type: ignore[operator]
            continue
        month = pl.col("time") // MONTH
        ours, theirs = (
            rows.filter(pl.col("time").is_between(since, until)) for rows in (one, other)
        )
        ours = ours.filter(month.is_in((theirs["time"] // MONTH).unique().implode()))
        theirs = theirs.filter(month.is_in((ours["time"] // MONTH).unique().implode()))
        fewest = min(ours.height, theirs.height)
        if fewest < LEAST_EVIDENCE:
            continue
        shared = _paired(theirs, one).height
        if shared < LEAST_AGREEMENT * fewest:
            raise _disagreement(
                sources[one["batch"][0]], sources[other["batch"][0]], shared, fewest
            )


def _disagreement(one: Batch, other: Batch, shared: int, plays: int) -> InputError:
    return InputError(
        f"{one.origin} and {other.origin} cover the same time, but share only {shared:,} of "
        f"{plays:,} plays there, so they seem to be different people's. To read them so, give "
        "--user-per-file (in Python, user_per_file=True). If they are one person's, give "
        "--one-listener (one_listener=True)."
    )


def _paired(worse: pl.DataFrame, better: pl.DataFrame) -> pl.DataFrame:
    """The rows of `worse` that have a partner in `better`: by their starts, or else loosely."""
    start, time = pl.col("start"), pl.col("time")
    worse, better = worse.sort("origin", "track", "start"), better.sort("track", "start")
    partners = _partners(worse, start, better, start - SLACK, start + SLACK)
    rest = worse.filter(partners < 0).sort("origin", "track", "time")
    free = better.filter(~np.isin(np.arange(better.height), partners))
    earliest = start - pl.when(start < time).then(PAUSE).otherwise(SLACK)
    loose = _partners(rest, time, free, earliest, time + SLACK)
    return pl.concat([worse.filter(partners >= 0), rest.filter(loose >= 0)])


def _partners(
    worse: pl.DataFrame, point: pl.Expr, better: pl.DataFrame, low: pl.Expr, high: pl.Expr
) -> np.ndarray:
    """For each row of `worse`, the first row of `better` around it that its file has not taken."""

    def along_one_line(rows: pl.DataFrame, seconds: pl.Expr) -> np.ndarray:
        return rows.select(pl.col("track") * 2**39 + seconds).to_series().to_numpy()

    points = along_one_line(worse, point)
    lows, highs = along_one_line(better, low), along_one_line(better, high)
    firsts = np.searchsorted(np.maximum.accumulate(highs), points)
    stops = np.searchsorted(np.minimum.accumulate(lows[::-1])[::-1], points, side="right")
    origins = worse["origin"].to_numpy()
    partners = np.full(worse.height, -1)
    taken: dict[int, int] = {}
    rows = np.flatnonzero(firsts < stops)
    candidates = (each.tolist() for each in (rows, origins[rows], firsts[rows], stops[rows]))
    for row, origin, first, stop in zip(*candidates, strict=True):
        partner = max(first, taken.get(origin, -1) + 1)
        if partner < stop:
            partners[row] = taken[origin] = partner
    return partners


def _with_punctuation(held: list[Batch]) -> list[Batch]:
    """One export tool deletes commas and quotes from names. Take them back from the others."""
    lacking = lastfm.WITHOUT_HEADER.name
    intact = [
        rows.select(*NAMES).unique(maintain_order=True)
        for batch in (held if any(batch.format == lacking for batch in held) else [])
        for rows in (batch.events, batch.feedback)
        if rows is not None and all(name in rows for name in NAMES)
    ]
    if not intact:
        return held
    names = pl.concat(intact).filter(pl.any_horizontal(pl.col(*NAMES).str.contains('[,"]')))
    names = names.with_columns(key=_loose_key(names)).unique("key", keep="first")

    def restored(batch: Batch) -> Batch:
        if batch.format != lacking or batch.events is None or "title" not in batch.events:
            return batch
        keyed = batch.events.with_columns(key=_loose_key(batch.events))
        return replace(batch, events=keyed.update(names, on="key").drop("key"))

    return list(map(restored, held))
