"""The corrected measures, on logs whose truth is known."""

from bisect import bisect_right

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import relisten as rl
from relisten.loves.bootstrap import estimate_means
from relisten.loves.listens import NEVER, index_listens, match


def analyse(**effects):
    log = rl.simulate(400, 2_000, 400_000, days=365, ban_rate=0, **effects)
    return rl.loves(log, schemes="linear")


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_a_constant_rate_falls_in_the_papers_curve_and_is_flat_in_the_corrected_one():
    found = analyse(love_burst=0)
    rate = found.rate.filter(pl.col("expected") > 30)
    assert rate["share"][0] > 10 * rate["share"][-1]
    assert ((rate["low"] <= 1) & (rate["high"] >= 1)).mean() > 0.85
    assert "no change" in found.findings["rate"]


def test_a_fading_rate_is_found():
    found = analyse(love_burst=0, love_fading=1)
    assert found.rate["low"][0] > 1 > found.rate["ratio"][9]
    assert "falls" in found.findings["rate"]


def test_loves_that_follow_bursts_mislead_only_the_papers_measure():
    found = analyse(love_rate=0, love_trigger=0.2, repeats=0.5)
    assert found.mean_effect < -0.05
    assert found.negative_share > 0.55
    assert covers(found.controlled, 0)
    assert covers(found.placebo, 0)
    assert "no measurable change" in found.findings["controlled"]


@pytest.mark.parametrize("loves", [{"love_burst": 0}, {"love_rate": 0, "love_trigger": 0.1}])
def test_a_planted_effect_is_recovered(loves):
    found = analyse(love_effect=2, **loves)
    assert found.controlled.value == pytest.approx(2, abs=0.4)
    assert covers(found.placebo, 0)
    assert "more listens" in found.findings["controlled"]


@pytest.mark.parametrize("users", [1, 8, 2_000])
def test_intervals_cover_when_users_differ_in_size_and_in_mean(users):
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(users), rng.integers(20, 60, users) if users < 100 else 2)
    spread = rng.standard_normal((400, users))[:, user] * (users > 1)
    found = estimate_means(pl.Series(user), spread + rng.standard_normal(spread.shape), seed=0)
    assert 0.92 < np.mean([covers(estimate, 0) for estimate in found]) < 0.98


@pytest.mark.parametrize("seed", range(3))
def test_matching_equals_a_slow_search(seed):
    [partition] = rl.simulate(3, 60, 1_200, seed=seed, repeats=0.5).partitions
    history, window = partition.history, 20 * 86_400 * 10**6
    pairs = np.arange(len(history.pair_item))
    times = [list(partition.time[partition.listened & (history.pair == pair)]) for pair in pairs]
    rng = np.random.default_rng(seed)
    cases = np.array([pair for pair in pairs if 0 < len(times[pair]) <= 7])[::2].copy()
    dates = np.array([rng.choice(times[pair]) + rng.choice([0, window // 9]) for pair in cases])
    loved_at = np.full(len(pairs), NEVER)
    loved_at[cases] = dates

    def count(pair, start, stop):
        return bisect_right(times[pair], stop) - bisect_right(times[pair], start)

    def state(pair, date):
        return [
            count(pair, date - span, date) for span in (date, window, window // 4, window // 30)
        ]

    def change(pair, date):
        return count(pair, date, date + window) - count(pair, date - window, date)

    def expected(pair, date):
        user = partition.pair_user[pair]
        own = partition.time[partition.user == user]
        first, last = own[0] + window, own[-1] - window
        recency = date - max(time for time in times[pair] if time <= date)
        controls = [
            (other, time + recency)
            for other in pairs[(partition.pair_user == user) & (pairs != pair)]
            for time in times[other]
            if first <= time + recency <= last
            and loved_at[other] > time + recency
            and count(other, time, time + recency) == 0
            and state(other, time + recency) == state(pair, date)
        ]
        controls = sorted(controls, key=lambda control: abs(control[1] - date))[:10]
        if not controls or not first <= date <= last:
            return [0] * 5
        loved = [max(0, at + window - loved_at[other]) / window for other, at in controls]
        past = [
            change(pair, date - window) - change(other, at - window)
            for other, at in controls
            if min(at, date) - window >= first
        ]
        difference = change(pair, date) - np.mean([change(*control) for control in controls])
        return len(controls), difference, np.mean(loved), len(past), np.mean(past or 0)

    found = match(partition, *index_listens(partition), loved_at, cases, dates, window)
    assert found.placebo_controls.sum() > 5
    np.testing.assert_allclose(np.transpose(found), list(map(expected, cases, dates)), atol=1e-9)


@pytest.mark.parametrize("scheme", ["linear", "sum-confidence", "signed"])
def test_the_auc_equals_scikit_learns_on_weights_from_before_the_cut(scheme):
    log = rl.simulate(1, 800, 6_000, love_rate=0.05, ban_rate=0)
    found = rl.loves(log, cut="2024-03-15", schemes=scheme)
    past = rl.filter_log(log, until="2024-03-15")
    heard = past.events.filter("listened").select("item").unique()
    tracks = (
        heard.join(rl.weigh(past, scheme).to_frame(), on="item", how="left")
        .join(log.feedback, on="item", how="left")
        .filter((pl.col("time") >= found.cut).fill_null(True))
    )
    weight = tracks["weight"].fill_null(0).cast(pl.Float32)
    row = found.prediction.row(-1, named=True)
    assert (row["scheme"], row["loves"]) == (scheme, tracks["time"].count())
    assert row["auc"] == pytest.approx(roc_auc_score(tracks["time"].is_not_null(), weight))


def test_a_scheme_that_reads_loves_is_shown_none():
    found = rl.loves(rl.simulate(30, 300, 20_000), schemes=["loved", "combined"])
    assert found.prediction["auc"].is_between(0.5, 0.9).all()
    assert found.prediction["scheme"].to_list() == ["linear", "loved", "combined"]
