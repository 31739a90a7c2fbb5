"""What the page says: its sections, from the analyses of a log."""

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
from relisten.loves.result import Loves
from relisten.report import figures, words
from relisten.report.curves import PlaycountCurve, RecencyCurve
from relisten.report.figure import Figure, FigureCall
from relisten.tracks.status import tracks
from relisten.uncertainty.surface import Surface

COMPARISON = "Which weighting is best?"

_LISTED = 8
_CALIBRATION_EVENTS = 200_000
_LISTENER = "What is rising, tiring and dormant"
_PLAYCOUNT = (
    "Is a track skipped more or less as it grows familiar? The band is the 95% highest-density "
    "interval (HDI), which takes every event as independent. A sentence claims a change only if a "
    "bootstrap of the raw counts supports it, and orange bars then mark the ranges that it names."
)
_SURFACE = (
    "Each cell has a posterior of its own. Its mean and HDI say how far a listen there can be "
    "trusted, which is what the confidence weights are made from."
)
_NO_SKIPS = (
    "The curves and the surface need skips, and this log has none. For scrobbles, --skips gaps "
    "guesses them as Sguerra et al. do."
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

    def draw(self, source: Any, *calls: FigureCall) -> None:
        """Add the figures that `source` supports, and each reason for leaving one out."""
        for call in calls:
            try:
                self.figures[call.__name__] = call(source)
            except InputError as reason:
                self.notes += [str(reason)] * (str(reason) not in self.notes)


def listener(log: Log, user: Any) -> Section:
    by_track = tracks(log, user=user)
    days = by_track.window_days
    section = Section(
        "listener",
        _LISTENER,
        f"Each is judged from its own plays and skips: the log's last {words.counted(days, 'day')} "
        "against what was usual before. Where the evidence is thin, there is no verdict.",
    )
    has_artists = "artist" in log.catalogue.columns and "title" in log.catalogue.columns
    for found in (by_track, *([tracks(log, by="artist", user=user)] if has_artists else [])):
        counts = found.counts
        listings = [
            Listing(status, counts[status], getattr(found, status).head(_LISTED).to_dicts())
            for status in ("rising", "tiring", "dormant")
        ]
        rest = f"{counts['steady']:,} steady, {counts['unjudged']:,} unjudged"
        if any(listing.total for listing in listings):
            section.listings[f"{found.by.capitalize()}s"] = listings
            section.notes.append(f"Other {found.by}s: {rest}.")
        else:
            section.notes.append(f"No {found.by} is measurably rising, tiring or dormant ({rest}).")
    return section


def listeners(count: int) -> Section:
    reason = f"This is judged for one listener, and the log has {count:,}. Choose one with --user."
    return Section("listener", _LISTENER, notes=[reason])


def curves(log: Log, preset: str | None, seed: int) -> list[Section]:
    by_playcount = PlaycountCurve.of(log, preset=preset, seed=seed)
    by_recency = RecencyCurve.of(log, preset=preset, seed=seed)
    if not log.totals.skips:
        counts = Section("repeats", "Repeats", "How often tracks come back, and how soon.")
        counts.draw(by_playcount, figures.playcount_evidence)
        counts.draw(by_recency, figures.recency_evidence)
        return [counts, Section("surface", "The chance of a listen", notes=[_NO_SKIPS])]

    playcount = Section("playcount", "Play count", _PLAYCOUNT)
    playcount.draw(by_playcount, figures.playcount, figures.playcount_evidence)
    recency = Section("recency", "Recency", "Does it matter how long ago a track was last heard?")
    recency.draw(by_recency, figures.recency, figures.recency_evidence)
    both = Section("surface", "Play count and recency together", _SURFACE)
    surface = Surface.fit(log, preset=preset)
    both.draw(surface, figures.surface, figures.surface_projection, figures.heat_map)
    return [playcount, recency, both]


def calibration(log: Log, seed: int) -> Section:
    sample = sample_users(log, events=_CALIBRATION_EVENTS, seed=seed)
    lead = "Each event's chance of a listen is predicted from earlier events alone."
    if len(sample) < len(log):
        lead += f" This is a sample of {words.counted(len(sample.users), 'user')}."
    section = Section("calibration", "Can skips be foreseen?", lead)
    section.draw(sample, figures.calibration)
    return section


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
        loved.tables = [_profile_table(found)] if found.profiles.height > 1 else []
        loved.draw(
            found,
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
        )
    else:
        loved.notes.append("This log has no loves.")
    if found.bans is None:
        return [loved]
    banned = Section("bans", "Banned against played", found.bans.findings["joined"])
    banned.draw(found.bans, figures.love_rate, figures.controlled_effect)
    banned.figures = {f"bans_{name}": figure for name, figure in banned.figures.items()}
    return [loved, banned]


def _profile_table(found: Loves) -> Table:
    spelled = pl.DataFrame(
        {"": row["measure"]} | {name: f"{row[name]:,.1f}" for name in ("mean", "median", "sd")}
        for row in found.summary.iter_rows(named=True)
    )
    return Table(f"The {found.profiles.height:,} users with a love (Jawaheer, Table 1)", spelled)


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
    section.draw(result, figures.comparison)
    return section
