"""How well each weighting scheme foretells loves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relisten import checks
from relisten.log.log import Log
from relisten.log.lookup import with_pairs
from relisten.log.partition import Partition
from relisten.loves.bootstrap import LEAST_LOVES, estimate_means
from relisten.weights.evidence import Context, Evidence
from relisten.weights.schemes import PAPER_SCHEMES, SCHEMES

_USUAL_SCHEMES = (*PAPER_SCHEMES, "decay", "aged-confidence")
_SHARE_BEFORE_CUT = 0.7
_FIGURES = ("auc", "low", "high", "gain", "gain_low", "gain_high")


def choose_schemes(schemes: Sequence[str] | str | None) -> list[str]:
    """The names, checked, after that of the baseline."""
    names = checks.listed(schemes) or _USUAL_SCHEMES
    return list(dict.fromkeys(["linear", *(checks.one_of("scheme", n, SCHEMES) for n in names)]))


def usual_cut(log: Log, loves: pl.DataFrame) -> int:
    """The moment by which 70% of the loves and bans since the log's first event were given."""
    first = log.totals.first or 0
    times = loves["time"].filter(loves["time"] >= first).sort()
    return times[int(_SHARE_BEFORE_CUT * len(times))] if len(times) else first


def rank_later_loves(log: Log, loves: pl.DataFrame, cut: int, schemes: list[str]) -> pl.DataFrame:
    """user, kind and a column a scheme, for each track heard before `cut` and loved from then on.

    A column holds the share of the user's heard and never loved tracks that the scheme weighs
    lower, ties counting half. Weights come from events before the cut alone.
    """
    past = replace(log, coded_feedback=log.coded_feedback.clear()).between(stop=cut)
    context = Context(past)

    def rank(partition: Partition) -> pl.DataFrame:
        evidence, user = Evidence(partition, context), partition.pair_user.astype(np.int64)
        keys = {name: _sort_keys(user, SCHEMES[name](evidence)) for name in schemes}
        heard = with_pairs(loves, partition, heard_only=True).drop_nulls("pair")

        def rank_kind(kind: str) -> pl.DataFrame:
            own = heard.filter(pl.col("kind") == kind)
            unloved = partition.history.pair_listens > 0
            unloved[own["pair"].to_numpy()] = False
            later = own.filter(pl.col("time") >= cut)
            pair = later["pair"].to_numpy()
            first, stop = np.searchsorted(user[unloved], [user[pair], user[pair] + 1])
            shares = {}
            for name, key in keys.items():
                rivals = np.sort(key[unloved])
                lower = np.searchsorted(rivals, key[pair])
                tied = np.searchsorted(rivals, key[pair], "right") - lower
                shares[name] = (lower + tied / 2 - first) / np.maximum(stop - first, 1)
            return later.select("user", "kind", **shares).filter(stop > first)

        return pl.concat([rank_kind("love"), rank_kind("ban")])

    # A trial run fills in the context, once and not in every thread.
    empty = np.zeros(0, np.int64)
    rank(Partition(0, np.zeros(1, np.int64), empty.astype(np.int32), empty, empty > 0, {}))
    return pl.concat(past.map(rank, "Ranking later loves"))


def compare_schemes(ranks: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each scheme's AUC, and its paired gain over counting listens. Empty if loves are too few."""
    rows = []
    if ranks.height >= LEAST_LOVES:
        by_scheme = ranks.drop("user", "kind")
        shares = by_scheme.to_numpy().T
        aucs = estimate_means(ranks["user"], shares, seed)
        gains = estimate_means(ranks["user"], shares - ranks["linear"].to_numpy(), seed)
        rows = [
            (name, auc.loves, auc.value, max(auc.low, 0), min(auc.high, 1), *gain[:3])
            for name, auc, gain in zip(by_scheme.columns, aucs, gains, strict=True)
        ]
    schema = {"scheme": pl.String, "loves": pl.Int64} | dict.fromkeys(_FIGURES, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def _sort_keys(user: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Integers in the order of user and then weight, which sort far faster than two columns."""
    bits = np.asarray(weight, np.float32).view(np.int32)
    return (user << 32) + np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
