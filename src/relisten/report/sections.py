"""What the page says: its sections, from the analyses of a log."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from relisten.compare import layout
from relisten.compare.result import Comparison
from relisten.compare.verdict import TARGET_WORDS
from relisten.errors import InputError
from relisten.log.log import Log
from relisten.log.sample import sample_users
from relisten.loves.analysis import loves
from relisten.report import figures, words
from relisten.report.curves import PlaycountCurve, RecencyCurve
from relisten.report.figure import Figure
from relisten.tracks.status import tracks
from relisten.uncertainty.surface import Surface

COMPARISON = "Which weighting is best?"

_LISTED = 8
_CALIBRATION_EVENTS = 200_000
_RAW_RATE = (
    "The band is the 95% highest-density interval (HDI), which takes every event as independent. "
    "A sentence claims a change only if a bootstrap of the raw counts supports it; orange bars "
    "mark the ranges that it names."
)


class Table(NamedTuple):
    caption: str
    cells: pl.DataFrame
    """Already spelled out."""


class Listing(NamedTuple):
    """The first tracks or artists that have a status."""

    status: str
    total: int
    rows: list[dict[str, Any]]


@dataclass
class Section:
    """A part of the page. With nothing but `notes`, it is one line that says why."""

    name: str
    title: str
    lead: str = ""
    figures: dict[str, Figure] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    listings: dict[str, list[Listing]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def filled(self) -> bool:
        return bool(self.figures or self.tables or self.listings)

    def drawing(self, source: Any, calls: Iterable[Callable[[Any], Figure]]) -> "Section":
        """Add the figures that `source` supports, and each reason for leaving one out."""
        for call in calls:
            try:
                self.figures[call.__name__] = call(source)
            except InputError as reason:
                self.notes += [str(reason)] * (str(reason) not in self.notes)
        return self


def listener(log: Log) -> Section:
    by_track = tracks(log)
    days = by_track.window_days
    section = Section(
        "listener",
        "What is rising, tiring and dormant",
        f"Each is judged from its own plays and skips: the log's last {words.counted(days, 'day')} "
        "against what was usual before. Where the evidence is thin, there is no verdict.",
    )
    has_artists = "artist" in log.catalogue.columns and "title" in log.catalogue.columns
    for found in (by_track, *([tracks(log, by="artist")] if has_artists else [])):
        counts = found.counts
        listings = [
            Listing(status, counts[status], getattr(found, status).head(_LISTED).to_dicts())
            for status in ("rising", "tiring", "dormant")
        ]
        rest = f"{counts['steady']:,} are steady and {counts['unjudged']:,} unjudged"
        if any(listing.total for listing in listings):
            section.listings[f"{found.by.capitalize()}s"] = listings
            section.notes.append(f"Of the other {found.by}s, {rest}.")
        else:
            section.notes.append(f"No {found.by} is measurably rising, tiring or dormant: {rest}.")
    return section


def curves(log: Log, preset: str | None, seed: int) -> list[Section]:
    by_playcount = Section(
        "playcount",
        "Play count",
        f"Is a track skipped more or less as it grows familiar? {_RAW_RATE}",
    ).drawing(
        PlaycountCurve.of(log, preset=preset, seed=seed),
        [figures.playcount, figures.playcount_evidence],
    )
    by_recency = Section(
        "recency", "Recency", "Does it matter how long ago the track was last heard?"
    ).drawing(
        RecencyCurve.of(log, preset=preset, seed=seed), [figures.recency, figures.recency_evidence]
    )
    by_both = Section(
        "surface",
        "Play count and recency together",
        "Each cell has a posterior of its own. Its mean and HDI say how far a listen there can be "
        "trusted, which is what the confidence weights are made from.",
    ).drawing(
        Surface.fit(log, preset=preset),
        [figures.surface, figures.surface_projection, figures.heat_map],
    )
    return [by_playcount, by_recency, by_both]


def calibration(log: Log, seed: int) -> Section:
    sample = sample_users(log, events=_CALIBRATION_EVENTS, seed=seed)
    lead = "Each event's chance of a listen is predicted from earlier events alone."
    if len(sample) < len(log):
        lead += f" This is a sample of {words.counted(len(sample.users), 'user')}."
    section = Section("calibration", "Can skips be foreseen?", lead)
    return section.drawing(sample, [figures.calibration])


def feedback(log: Log, seed: int) -> list[Section]:
    loved = Section("loves", "Loved against played")
    try:
        found = loves(log, seed=seed)
    except InputError as reason:
        loved.notes.append(str(reason))
        return [loved]
    if found.loves:
        loved.lead = (
            f"{found.findings['joined']} Two of the figures of Jawaheer et al. mislead, so a "
            "corrected one follows each."
        )
        caption = (
            f"Plays and loves of the {words.counted(found.profiles.height, 'user')} with a love"
        )
        spelled = {
            name: ["–" if value is None else f"{value:,.1f}" for value in found.summary[name]]
            for name in ("mean", "median", "sd")
        }
        if found.profiles.height > 1:
            loved.tables.append(
                Table(caption, found.summary.select("measure").hstack(pl.DataFrame(spelled)))
            )
        loved.drawing(
            found,
            [
                figures.love_distribution,
                figures.play_distribution,
                figures.loves_against_plays,
                figures.love_accumulation,
                figures.love_share,
                figures.love_rate,
                figures.love_share_spread,
                figures.track_effects,
                figures.user_effects,
                figures.controlled_effect,
                figures.love_prediction,
            ],
        )
    else:
        loved.notes.append("This log has no loves.")
    if found.bans is None:
        return [loved]
    banned = Section("bans", "Banned against played", found.bans.findings["joined"])
    banned.drawing(found.bans, [figures.love_rate, figures.controlled_effect])
    banned.figures = {f"bans_{name}": figure for name, figure in banned.figures.items()}
    return [loved, banned]


def compared(result: Comparison, events: int) -> Section:
    source = result.source
    lead = (
        "Settings and the leader are chosen on validation data, and then measured on later test "
        "data. Differences are in NDCG@10; their 95% intervals and p are paired over users, and "
        "corrected for the number of methods."
    )
    if source["sampled_users"] < source["users"]:
        lead += (
            f" This is a sample of {source['sampled_users']:,} of the {source['users']:,} users."
        )
    if source["events"] != events:
        lead += f" The comparison was run on another log, of {source['events']:,} events."
    if result.arguments["protocol"] == "paper":
        lead += " Metrics are mean ± sd over seeds, and stars measure only that noise."
    section = Section("comparison", COMPARISON, lead)
    for rows in result.table.partition_by("target", maintain_order=True):
        caption = f"On {TARGET_WORDS[rows['target'][0]]}, for {rows['users'][0]:,} users, in %"
        section.tables.append(Table(caption, layout.scores(rows)))
    if not result.gains.is_empty():
        section.tables.append(
            Table("The recommender's gain in NDCG@10", layout.gains(result.gains))
        )
    return section.drawing(result, [figures.comparison])
