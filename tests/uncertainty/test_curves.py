from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import relisten as rl
from tests import reference


def assert_posteriors(table, outcomes, prior):
    assert table.select("events", "listens").rows() == [(len(o), sum(o)) for o in outcomes]
    found = table.select("mean", width=pl.col("hdi_high") - pl.col("hdi_low"))
    np.testing.assert_allclose(found, [reference.posterior(o, prior) for o in outcomes], atol=1e-7)


@pytest.mark.usefixtures("tiny_partitions")
def test_playcount_curve_takes_the_first_event_at_each_count():
    plays, first = reference.random_plays(0), defaultdict(dict)
    for event in reference.history(plays):
        first[event["playcount"]].setdefault((event["user"], event["item"]), event["listened"])
    outcomes = [first[count].values() for count in sorted(first)]
    assert_posteriors(rl.playcount_curve(rl.read(plays), preset="paper"), outcomes, (5, 5))


@pytest.mark.usefixtures("tiny_partitions")
def test_recency_curve_equals_the_reference():
    plays = reference.random_plays(1)
    repeats = [e | {"playcount": 1} for e in reference.history(plays) if e["playcount"]]
    slow = reference.Surface(repeats, (2, 3), 30, 134, 1, "prior")
    curve = rl.recency_curve(rl.read(plays), bins=30, prior=(2, 3), min_recency=134)
    assert_posteriors(curve, [slow.outcomes[1, b] for b in range(30)], (2, 3))
    np.testing.assert_allclose(curve["recency"], slow.positions)


@pytest.mark.parametrize(("events", "tolerance"), [(2000, 0.06), (200_000, 0.04)])
@pytest.mark.parametrize("probability", [0.8, 1.0])
def test_a_constant_listen_probability_gives_flat_defaults(events, tolerance, probability):
    log = rl.simulate(events // 200, 300, events, listen_probability=probability)
    for table in (rl.playcount_curve(log), rl.recency_curve(log), rl.Surface.fit(log).cells):
        assert (table["mean"] - probability).abs().max() < tolerance


def test_the_papers_filters_make_a_flat_curve_fall():
    log = rl.simulate(3000, 2000, 900_000, listen_probability=0.8)
    filtered = rl.filter_log(log, max_listens=20, drop_single_listens=True)
    flat, fallen = (rl.playcount_curve(x, preset="paper")["mean"] for x in (log, filtered))
    assert flat[20] == pytest.approx(0.8, abs=0.03)
    assert fallen[20] < 0.1
    assert fallen[19] < fallen[10] - 0.05 < fallen[1] - 0.05


def test_a_log_without_repeats_has_no_recency_curve():
    log = rl.read(pl.DataFrame({"item": [1, 2], "time": [0, 100]}))
    assert rl.recency_curve(log).is_empty()
    assert rl.playcount_curve(log).select("playcount", "events").rows() == [(0, 2)]
