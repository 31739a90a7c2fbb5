"""What `rl.loves` gives back, and how it reads in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from relisten.display import Printable
from relisten.loves.bootstrap import LEAST_LOVES, Estimate

_PRINTED_INTERVALS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Loves(Printable):
    """The analyses of one kind of feedback. For bans, read "ban" wherever a name says "love".

    A table that the log cannot support is empty, an estimate is None, and `findings` says why.
    """

    kind: str
    """love or ban."""
    loves: int
    """Loved tracks, each counted once for a user."""
    dated: int
    joined: int
    """Those with a date and a listen, which alone have an effect."""
    summary: pl.DataFrame
    """Table 1: measure, users, mean, median, sd."""
    love_distribution: pl.DataFrame
    """Figure 1: count, and the share of users with at most that."""
    play_distribution: pl.DataFrame
    """Figure 2, in the same form."""
    profiles: pl.DataFrame
    """Figure 3: user, plays, loves."""
    user: Any
    """Whose Figures 4 and 7 these are: the user asked for, or the one with most joined loves."""
    accumulation: pl.DataFrame
    """Figure 4: plays, loves."""
    rate: pl.DataFrame
    """plays_from, plays_to, and the users who get that far. Figures 5 and 6: share, sd.
    Corrected: observed, expected, ratio, low, high."""
    late_share: Estimate | None
    """The share of loves in the later half of a history. A constant rate gives 0.5."""
    track_effects: pl.DataFrame
    """Figure 7: item, any artist and title, time, before, after, effect."""
    user_effects: pl.DataFrame
    """Figure 8: user, tracks, effect."""
    window_days: float
    controlled: Estimate | None
    """Extra listens in the window after a love, against matched tracks not yet loved."""
    placebo: Estimate | None
    """The same, one window before the love."""
    cut: Any
    """The time that `prediction` looks forward from."""
    prediction: pl.DataFrame
    """scheme, loves, auc, low, high; and gain, gain_low, gain_high over the linear scheme."""
    bans: "Loves | None" = None
    """The same analyses of the log's bans, if it has any."""

    @property
    def negative_share(self) -> float | None:
        """The share of users whose mean effect, by the paper's measure, is below zero."""
        return self.user_effects.select((pl.col("effect") < 0).mean()).item()

    @property
    def mean_effect(self) -> float | None:
        """The mean over users of the paper's effect."""
        return self.user_effects.select(pl.col("effect").mean()).item()

    @property
    def estimates(self) -> pl.DataFrame:
        """measure, value, low, high, loves: a row for each of the three estimates that exists."""
        names = ("late_share", "controlled", "placebo")
        rows = [(name, *found) for name in names if (found := getattr(self, name))]
        return pl.DataFrame(rows, {"measure": str, **Estimate.__annotations__}, orient="row")

    @property
    def findings(self) -> dict[str, str]:
        """What each part shows, or why it is missing, in a sentence."""
        return {
            "joined": f"{self.joined:,} of {self.loves:,} {self.kind}s could be joined to plays: "
            f"{self.loves - self.dated:,} have no date, and {self.dated - self.joined:,} more "
            "are of a track with no listen.",
            "rate": self._rate_finding(),
            "effect": self._effect_finding(),
            "controlled": self._controlled_finding(),
            "placebo": self._placebo_finding(),
            "prediction": self._prediction_finding(),
        }

    def blocks(self) -> Iterator[str | pl.DataFrame]:
        findings, kind = self.findings, self.kind
        if self.loves or self.summary.height:
            yield findings["joined"]
            yield f"Plays and {kind}s of the users with a {kind}:"
            yield self.summary.with_columns(pl.col("measure").replace("loves", f"{kind}s"))
            yield findings["rate"]
            if self.rate.height:
                yield (
                    f"By running play count: the paper's mean share of a user's {kind}s, and the "
                    f"ratio of observed to expected {kind}s, which is 1 at a constant rate."
                )
                yield self.rate.head(_PRINTED_INTERVALS)
            if self.rate.height > _PRINTED_INTERVALS:
                yield f"The rate table has {self.rate.height - _PRINTED_INTERVALS} more rows."
            yield "\n".join(findings[part] for part in ("effect", "controlled", "placebo"))
            yield findings["prediction"]
            if self.prediction.height:
                yield self.prediction.drop("loves")
        if self.bans:
            yield from self.bans.blocks()

    @property
    def _loved(self) -> str:
        return "loved" if self.kind == "love" else "banned"

    def _rate_finding(self) -> str:
        if (share := self.late_share) is None:
            return f"Under {LEAST_LOVES} {self.kind}s fall within a history: too few for a trend."
        trend = "falls" if share.high < 0.5 else "rises" if share.low > 0.5 else "shows no change"
        return (
            f"The {self.kind} rate {trend} as plays accumulate: {share.value:.1%} of {self.kind}s "
            "come in the later half of a history "
            f"(95% interval {share.low:.1%} to {share.high:.1%})."
        )

    def _effect_finding(self) -> str:
        if not self.joined:
            return f"No {self.kind} has both a date and a listen, so none has an effect."
        users = self.user_effects.height
        among = f", and below zero for {self.negative_share:.0%} of {users:,} users" * (users > 1)
        return (
            f"The paper's effect of a {self.kind}, (after - before) / all listens, is "
            f"{self.mean_effect:+.2f} on average{among}; it has no control."
        )

    def _controlled_finding(self) -> str:
        days = f"{self.window_days:g} days"
        if (found := self.controlled) is None:
            return (
                f"There is no controlled estimate: too few {self.kind}s have {days} of history on "
                "each side and a similar track to compare with."
            )
        return (
            f"Against similar tracks not yet {self._loved}, a {self.kind} goes with "
            f"{_difference(found)} in the next {days} ({_figures(found, self.kind)}); "
            "this is an association."
        )

    def _placebo_finding(self) -> str:
        if (found := self.placebo) is None:
            return f"There is no placebo: too few matched {self.kind}s have enough history before."
        differs = found.low > 0 or found.high < 0
        return (
            f"The placebo, {self.window_days:g} days before the {self.kind}, shows "
            f"{_difference(found)} ({_figures(found, self.kind)})"
            + ", so the tracks compared differ beforehand" * differs
            + "."
        )

    def _prediction_finding(self) -> str:
        if self.prediction.is_empty():
            return (
                f"The weighting schemes are not compared: under {LEAST_LOVES} tracks were heard "
                f"before the cut and {self._loved} after it."
            )
        low, high, loves = self.prediction.select(
            low=pl.col("auc").min(), high=pl.col("auc").max(), loves=pl.col("loves").first()
        ).row(0)
        return (
            f"From plays before the cut, the weighting schemes rank the {loves:,} tracks "
            f"{self._loved} after it with an AUC of {low:.3f} to {high:.3f}, where 0.5 is chance."
        )


def _difference(found: Estimate) -> str:
    if found.low > 0:
        return "more listens"
    return "fewer listens" if found.high < 0 else "no measurable change in listens"


def _figures(found: Estimate, kind: str) -> str:
    return (
        f"{found.value:+.2f}, 95% interval {found.low:+.2f} to {found.high:+.2f}, "
        f"from {found.loves:,} matched {kind}s"
    )
