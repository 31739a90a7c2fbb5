import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import relisten as rl
from relisten.evaluation.metrics import METRICS
from relisten.evaluation.paper_filter import paper_folds
from relisten.evaluation.splits import PARTS, Split
from relisten.scorers import WeightedALS
from relisten.weights.schemes import PAPER_SCHEMES

QUICK = {"alpha": 2, "epsilon": 0.5, "seeds": 2, "iterations": 2}


def test_the_grid_is_the_papers(log):
    result = rl.compare(log, protocol="paper", iterations=1, seeds=2)
    assert result.table["method"].to_list() == [*PAPER_SCHEMES]
    assert result.trials.group_by("method", maintain_order=True).len()["len"].to_list() == [
        8 * 3 * epsilons for epsilons in (1, 5, 5, 1, 1, 5)
    ]
    tried = pl.DataFrame(map(json.loads, result.trials.filter(method="log")["settings"]))
    assert set(tried["alpha"]) == {0.1, 0.5, 1, 1.5, 2, 10, 40, 100}
    assert set(tried["epsilon"]) == {0.1, 0.5, 0.8, 1, 1.5}
    assert set(tried["factors"]) == {16, 32, 64}
    assert result.settings.raw_weights


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_table_2_has_ten_seeds_and_stars_from_twenty(log):
    schemes = ["linear", "log-sum-posterior"]
    result = rl.compare(log, protocol="paper", schemes=schemes, alpha=0.1, factors=16)
    test, runs = paper_folds(Split.of(log, by="time")).test, {}
    for scheme in schemes:
        settings = rl.Settings(scheme=scheme, alpha=0.1, factors=16, penalty=1, raw_weights=True)
        scores = [test.measure(WeightedALS(settings, seed))["new"] for seed in range(20)]
        runs[scheme] = np.mean(scores, axis=2)
        row = result.table.filter(method=scheme)
        assert row[METRICS].row(0) == pytest.approx(runs[scheme][:10].mean(axis=0))
        spread = row[[f"{metric}_sd" for metric in METRICS]].row(0)
        assert spread == pytest.approx(runs[scheme][:10].std(axis=0, ddof=1))
    expected = stats.ttest_ind(runs["log-sum-posterior"], runs["linear"])
    starred = 0
    for metric, t, p in zip(METRICS, expected.statistic, expected.pvalue, strict=True):
        leads = result.table[metric].arg_max() == 1 and t > 0
        stars = "*" * (int(p < 0.05) + int(p < 0.001)) * int(leads)
        assert result.table[f"{metric}_stars"].to_list() == ["", stars]
        starred += bool(stars)
    assert starred
    assert "±" in str(result)


@pytest.mark.parametrize(("preset", "factors"), [("deezer", 32), ("lastfm", 64)])
def test_a_preset_fixes_surface_and_factors(log, preset, factors):
    result = rl.compare(log, preset=preset, **QUICK)
    assert result.arguments["protocol"] == "paper"
    assert (result.settings.preset, result.settings.factors) == (preset, factors)
    assert len(result.trials) == 6


def test_the_lastfm_preset_takes_skips_from_gaps(log):
    plain = rl.read(log.events.select("user", "item", "time"))
    ours = rl.compare(plain, preset="lastfm", schemes="log", **QUICK).training
    assert ours.equals(rl.compare(plain.with_gap_skips(), preset="deezer", **QUICK).training)
    assert not ours.equals(rl.compare(plain, preset="deezer", schemes="log", **QUICK).training)


def test_a_log_brings_its_own_split(log):
    place = pl.int_range(pl.len()).over("user") * 3 // pl.len().over("user")
    plays = log.events.select("user", "item", "time", split=pl.lit(pl.Series(PARTS)).gather(place))
    result = rl.compare(rl.read(plays), protocol="paper", schemes="log", factors=16, **QUICK)
    assert result.parts["events"].to_list() == [len(plays.filter(split=part)) for part in PARTS]
    assert "Split by the log's own column" in str(result)


def test_a_small_log_is_told_which_filter_removed_how_much():
    plays = pl.DataFrame(
        {"user": [1] * 3 + [2] * 12, "item": range(15), "time": [*range(13), 80, 99]}
    )
    with pytest.raises(rl.InputError) as refusal:
        rl.compare(rl.read(plays), protocol="paper")
    assert "leaves 0 of 2 users" in str(refusal.value)
    assert "1 with fewer than 10 items in train (3 events)" in str(refusal.value)
    assert "1 with fewer than 2 new items in validation (12 events)" in str(refusal.value)
