"""From a track's tally to its status."""

import numpy as np
import polars as pl
from scipy.special import betainc

STATUSES = ("rising", "steady", "tiring", "dormant", "unjudged")

_LEVEL = 0.025
"""The greatest chance, for each test, of finding a change in a track that has none."""
_LEAST_DAYS = 4
_LEAST_SKIPS = 3
_LEAST_CHANGE = 1.5
_STEADY_DAYS = 2
_STEADY_CHANGE = 2.0


def judge(tallies: pl.DataFrame, window: int) -> pl.DataFrame:
    """`tallies` with `status`, `evidence`, `recent`, `usual` and the skip rate of each period."""
    column = {name: tallies[name].to_numpy() for name in tallies.columns if name != "last_listen"}
    recent, usual = column["recent_listens"], column["usual_listens"]
    recent_skips, usual_skips = column["recent_skips"], column["usual_skips"]
    days = column["days"]

    # A change must show against the listener's active days and against their other listens, so
    # that neither a holiday nor a busy month is taken for a change of heart.
    by_days = _share(column["recent_active"], column["usual_active"])
    by_others = _share(column["recent_volume"] - recent, column["usual_volume"] - usual)
    most, least = np.fmax(by_days, by_others), np.fmin(by_days, by_others)
    by_events = _share(recent + recent_skips, usual + usual_skips)
    skipped = _is_large(recent_skips, usual_skips, by_events)
    skipped &= (recent_skips >= _LEAST_SKIPS) & (column["listens"] >= _LEAST_DAYS)
    skipped = _is_clear(recent_skips, usual_skips, by_events, column["skip_clump"], skipped)
    enough = days >= _LEAST_DAYS
    more = _is_large(recent, usual, most) & (column["recent_days"] >= _LEAST_DAYS)
    fewer = _is_large(usual, recent, 1 - least) & (enough | skipped)
    pull, usual_pull, clump = column["recent_pull"], column["usual_pull"], column["pull_clump"]
    more = _is_clear(pull, usual_pull, most, clump, more)
    fewer = _is_clear(usual_pull, pull, 1 - least, clump, fewer)

    # Solow's test of extinction: the chance that every day with a listen fell before the silence.
    before_silence = _share(column["span"], column["silence"]) ** np.maximum(days - 1, 0)
    share = _share(recent * (1 - by_days), usual * by_days)
    level = np.abs(share - 0.5) <= _STEADY_CHANGE / (1 + _STEADY_CHANGE) - 0.5
    regular = np.minimum(column["recent_days"], column["usual_days"]) >= _STEADY_DAYS

    rules = [
        (more, "rising", "played more than usual"),
        (skipped & fewer, "tiring", "skipped more and played less"),
        (skipped, "tiring", "skipped more than usual"),
        (
            enough & (recent == 0) & (fewer | (before_silence <= _LEVEL)),
            "dormant",
            "no longer played",
        ),
        (enough & fewer, "tiring", "played less than usual"),
        (regular & level & (days >= 2 * _LEAST_DAYS), "steady", "played about as usual"),
        (~enough, "unjudged", "heard on too few days"),
        (enough, "unjudged", "no clear pattern"),
    ]
    applies, statuses, evidence = zip(*rules, strict=True)
    rule = np.argmax(applies, axis=0)
    figures = {
        "recent": recent,
        "usual": usual * window / np.where(column["usual_length"], column["usual_length"], np.nan),
        "recent_skip_rate": _share(recent_skips, recent),
        "usual_skip_rate": _share(usual_skips, usual),
        "status": pl.Series(statuses).gather(rule),
        "evidence": pl.Series(evidence).gather(rule),
    }
    return tallies.hstack(pl.DataFrame(figures, nan_to_null=True))


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """NaN where there is neither."""
    whole = part + rest
    return part / np.where(whole > 0, whole, np.nan)


def _is_large(count: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Whether `count`, given its `share` of the chances, comes far more often than `other`."""
    return (count * (1 - share) > _LEAST_CHANGE * other * share) & (share > 0)


def _is_clear(
    count: np.ndarray, other: np.ndarray, share: np.ndarray, clump: np.ndarray, among: np.ndarray
) -> np.ndarray:
    """Whether `count` exceeds its `share` of the total by more than chance (Jeffreys' test).

    Counts are divided by `clump`, since ten plays on one day are not ten separate choices. The
    test is slow, so rows that are not `among` those in question fail without it.
    """
    count, other, share, clump = (values[among] for values in (count, other, share, clump))
    clear = among.copy()
    clear[among] = betainc(count / clump + 0.5, other / clump + 0.5, share) <= _LEVEL
    return clear
