import json
import logging

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.evaluation.splits import TEST, Fold, Split
from relisten.scorers import Past, WeightedALS
from relisten.weights.schemes import PAPER_SCHEMES, SCHEMES

QUICK = {"trials": 4, "factors": 16, "baselines": False, "recommender": False}


def test_every_method_is_measured_on_every_target(result):
    simple = ["popularity", "trending", "own counts", "decayed history", "ACT-R"]
    for target in ("new", "repeat", "all"):
        methods = result.table.filter(target=target)["method"].to_list()
        assert methods == [*SCHEMES, *simple, "recommender"]
    budgets = result.trials.filter(pl.col("method").is_in([*SCHEMES]))["method"].value_counts()
    assert set(budgets["count"]) == {4}


def test_each_scheme_searches_the_settings_that_it_reads(result):
    searched = {row[0]: set(json.loads(row[1])) for row in result.trials.rows()}
    assert searched["linear"] == {"alpha", "penalty", "factors"}
    assert searched["sum-confidence"] - searched["linear"] == {"epsilon", "preset", "bins"}
    assert searched["decay"] - searched["linear"] == {"half_life"}


def test_the_winner_led_on_validation_and_is_fitted_again_for_the_test(log, result):
    trials = result.trials.filter(pl.col("method").is_in([*SCHEMES]))
    assert result.winner == trials["method"][trials["new"].arg_max()]
    measured = Split.of(log).fold(TEST).measure(WeightedALS(result.settings))["new"][2].mean()
    row = result.table.filter(target="new", method=result.winner)
    assert row["ndcg@10"].item() == pytest.approx(measured)


def test_the_recommender_is_set_against_the_rivals_that_led_on_validation(result):
    assert len(result.gains) == 6
    for gain in result.gains.to_dicts():
        rows = result.table.filter(target=gain["target"])
        rival = rows.filter(group=gain["group"]).top_k(1, by="validation")
        ours = rows.filter(group="recommender")["ndcg@10"].item()
        assert gain["gain"] == pytest.approx(ours / rival["ndcg@10"].item() - 1)
        assert gain["low"] <= gain["gain"] <= gain["high"]


def test_tune_gives_the_winner_and_training_takes_it(log):
    options = QUICK | {"schemes": ["log", "decay"], "target": "all"}
    settings = rl.tune(log, **options)
    assert settings == rl.compare(log, **options).settings
    model = rl.Recommender(method="als", **settings.to_dict()).fit(log)
    scorer = WeightedALS(settings).fit(Past(log))
    users = np.arange(20)
    # The recommender solves for each user once more, which can swap close items.
    served, measured = model.top_k(users, 10, "new"), scorer.top(users, 10)["new"]
    assert (served[:, :, None] == measured[:, None]).any(axis=2).mean() > 0.9


def test_the_recorded_arguments_repeat_the_run_on_any_number_of_threads(log, monkeypatch):
    first = rl.compare(log, schemes=["log", "sum-posterior"], seed=5, **QUICK)
    monkeypatch.setenv("RELISTEN_THREADS", "1")
    again = rl.compare(log, **json.loads(first.to_json())["arguments"])
    assert again.to_json() == first.to_json()


@pytest.mark.parametrize("protocol", ["default", "paper"])
def test_test_events_change_nothing_that_was_fitted_or_chosen(log, protocol, monkeypatch):
    events = log.events.select("user", pl.col("item") * 2, "time", "listened")
    cuts = Split.of(log).times
    is_test = pl.col("time") >= pl.lit(cuts[1]).str.to_datetime(time_zone="UTC")
    # More events, of other outcomes, with items that sort among the known ones.
    added = events.filter(is_test).with_columns(pl.col("item") + 1, ~pl.col("listened"))
    loves = added.drop("listened").with_columns(pl.col("item") - 1, kind=pl.lit("love"))
    changed = [events, added.with_columns(pl.col("time") + pl.duration(days=400)), loves]
    if protocol == "default":
        changed[0] = events.with_columns(
            item=pl.when(is_test).then(pl.col("item").reverse()).otherwise("item")
        )
    fit, fitted, results = WeightedALS.fit, [], []

    def recording_fit(scorer, past):
        fitted[-1].add(fit(scorer, past).item_factors.tobytes())
        return scorer

    monkeypatch.setattr(WeightedALS, "fit", recording_fit)
    options = (
        {"trials": 3} if protocol == "default" else {"alpha": [1, 9], "epsilon": 1, "seeds": 2}
    )
    # The paper gives more seeds to the two schemes in a t-test, and needs a baseline for one.
    options["schemes"] = None if protocol == "default" else ["log-sum-posterior", "sum-confidence"]
    for frames in ([events], changed):
        fitted.append(set())
        played = [frame.with_columns(kind=pl.lit("play")) for frame in frames[:2]]
        log = rl.read(pl.concat(played + frames[2:], how="diagonal"))
        results.append(
            rl.compare(log, protocol=protocol, cuts=cuts, factors=16, recommender=False, **options)
        )
    one, other = results
    assert fitted[0] == fitted[1]
    assert one.settings == other.settings
    assert_frame_equal(one.trials, other.trials, check_exact=True)
    chosen = ["target", "method", "validation", "against", "settings"]
    assert_frame_equal(one.table[chosen], other.table[chosen], check_exact=True)
    assert protocol == "paper" or not one.table.equals(other.table)


def test_identical_schemes_are_not_declared_different(log):
    twins = {"log": "log", "twin": lambda pairs: np.log1p(pairs.listens / pairs.epsilon)}
    result = rl.compare(log, schemes=twins, **QUICK | {"trials": 8})
    assert result.verdict.startswith("There is no measurable difference")
    assert set(result.table["difference"]) == {0}
    assert set(result.table["p"]) == {1}


def test_a_planted_advantage_is_found():
    # What users skip belongs to another taste than what they go on to listen to.
    random, rows = np.random.default_rng(0), 9000
    user, listened = random.integers(200, size=rows), random.random(rows) < 0.4
    taste = np.where(listened, user % 8, user // 8 % 8)
    item = 30 * taste + random.integers(30, size=rows)
    plays = pl.DataFrame({"user": user, "item": item, "time": range(rows), "listened": listened})

    def every_event(pairs):
        return pairs.listens + pairs.skips

    result = rl.compare(rl.read(plays), schemes=[every_event, "linear"], **QUICK)
    assert result.verdict.startswith("The best weighting on new items is linear, measurably")
    assert result.table.filter(target="new", method="every_event")["high"].item() < 0


def test_own_schemes_join_the_usual_ones_under_names_of_their_own():
    def linear(pairs):
        return np.sqrt(pairs.listens)

    log = rl.simulate(80, 100, 5000, listen_probability=1, love_rate=0, ban_rate=0)
    result = rl.compare(log, own=[linear, linear], **QUICK | {"trials": 1})
    groups = dict(result.table.select("method", "group").rows())
    assert groups.keys() > {*PAPER_SCHEMES, "binary", "decay", "linear (2)", "linear (3)"}
    assert (groups["linear"], groups["linear (2)"]) == ("paper", "own")
    assert not groups.keys() & {"signed", "loved"}


def test_an_interrupted_run_resumes_to_the_same_result(log, monkeypatch, caplog, private_cache):
    options, measure, calls = QUICK | {"schemes": ["linear", "log"], "seed": 9}, Fold.measure, []
    before = set(private_cache.rglob("*.npz"))

    def counted(fold, scorer):
        calls.append(scorer)
        if len(calls) == interruption:
            raise KeyboardInterrupt
        return measure(fold, scorer)

    monkeypatch.setattr(Fold, "measure", counted)
    monkeypatch.setenv("RELISTEN_THREADS", "1")
    interruption = 0
    whole, fits = rl.compare(log, **options), len(calls)
    interruption = fits + 6
    with pytest.raises(KeyboardInterrupt):
        rl.compare(log, **options)
    with caplog.at_level(logging.INFO, "relisten"):
        resumed = rl.compare(log, **options)
    assert "Resuming: 5 fits" in caplog.text
    assert len(calls) == 2 * fits + 1
    assert resumed.to_json() == whole.to_json()
    assert set(private_cache.rglob("*.npz")) == before


def test_a_changed_function_does_not_resume(log, monkeypatch):
    def run(power, **options):
        return rl.compare(log, schemes=[lambda pairs: pairs.listens**power], **QUICK, **options)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("relisten.evaluation.trials.Runner.by_user", lambda *_: 1 / 0)
        run(2)
    assert_frame_equal(run(0.5).trials, run(0.5, resume=False).trials)


def test_without_a_terminal_notes_give_the_time_left(log, monkeypatch, caplog):
    monkeypatch.setattr("relisten.evaluation.trials.NOTE_SECONDS", 0)
    with caplog.at_level(logging.INFO, "relisten"):
        rl.tune(log, schemes="log", **QUICK)
    assert "Comparing: 4 of about 4 fits, 00:00 left." in caplog.text


def test_a_large_log_is_sampled_and_says_so(log):
    result = rl.compare(log, schemes="log", max_events=8000, **QUICK)
    assert result.parts["events"].sum() <= 8000
    assert f"a sample of {result.source['sampled_users']} of the 150 users" in str(result)
    on_sample = json.loads(result.table["settings"][0])["penalty"]
    assert 1 < result.settings.penalty / on_sample < 2**0.5


def test_a_log_without_repeats_is_compared_on_the_other_targets(log):
    once = log.events.unique(["user", "item"], keep="first").select("user", "item", "time")
    assert set(rl.compare(rl.read(once), schemes="log", **QUICK).table["target"]) == {"new", "all"}
    with pytest.raises(rl.InputError, match="no repeats there, which leaves 0"):
        rl.compare(rl.read(once), target="repeat")


def test_an_empty_part_is_named(log):
    with pytest.raises(rl.InputError, match="train 15,000, validation 0, test 0"):
        rl.compare(log, cuts=["2100-01-01", "2101-01-01"])


def test_one_listener_is_too_few():
    with pytest.raises(rl.InputError, match=r"needs 10 users .* which leaves 1\."):
        rl.compare(rl.simulate(users=1, items=500, events=500))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "best"}, "protocol must be one of"),
        ({"preset": "spotify"}, "preset must be one of"),
        ({"protocol": "paper", "target": "all"}, "only the target new"),
        ({"schemes": ["lineal"]}, "must be one of linear"),
        ({"schemes": []}, "at least one scheme"),
        ({"own": lambda pairs: [1.0]}, "one finite weight a pair"),
        ({"own": {"trending": "log"}}, "Two rows would be named trending"),
        ({"trials": 0}, "trials must be"),
        ({"alpha": [1, -1]}, "alpha must be above 0"),
        ({"factors": []}, "at least one value"),
    ],
)
def test_bad_options_are_named(log, options, message):
    with pytest.raises(rl.ParameterError, match=message):
        rl.compare(log, **options)
