import os
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.als import fold_in


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    """A shuffled file, keyed by names, with ties, duplicates, other spellings, gaps and loves."""
    path = tmp_path_factory.mktemp("plays") / "plays.parquet"
    rl.write(rl.simulate(users=60, items=80, events=5000, love_rate=0.2), path)
    rows = pl.read_parquet(path).select(
        pl.format("0{}", "user"),
        "artist",
        "title",
        pl.col("time").dt.truncate("5m"),
        "played",
        "kind",
    )
    odd = rows.head(200).with_columns(pl.col("title").str.to_uppercase(), pl.col("played") + 20)
    nobody = rows.head(3).with_columns(user=pl.lit(None, pl.String))
    mixed = pl.concat([rows, odd, nobody]).sample(fraction=1, shuffle=True, seed=0)
    mixed.rename({"played": "seconds.played"}).write_parquet(path)
    return path


@pytest.fixture(scope="module")
def here(plays):
    return rl.read(plays, played="seconds.played")


@pytest.fixture(scope="module")
def there(rls, spark, plays):
    return rls.read(
        spark.createDataFrame(pl.read_parquet(plays).to_arrow()), played="seconds.played"
    )


def collected(rows):
    frame = pl.DataFrame(rows.toArrow())
    return frame.with_columns(pl.selectors.datetime().dt.convert_time_zone("UTC"))


def test_two_executors_share_the_log(there):
    assert len(there.partitions) > 4
    daemons = set(there.map(lambda _: os.getppid()))
    assert len(daemons - {os.getppid()}) == 2


def test_history_is_as_on_one_machine(rls, there, here):
    assert_frame_equal(collected(rls.history(there)), here.events, check_exact=True)
    assert_frame_equal(there.feedback, here.feedback)
    assert there.dropped == here.dropped
    assert len(here.dropped) > 1


def test_the_surface_and_scores_are_as_on_one_machine(rls, there, here):
    surface = rl.Surface.fit(here, preset="lastfm")
    assert_frame_equal(collected(rls.surface(there, preset="lastfm")), surface.cells, rel_tol=1e-9)
    assert_frame_equal(collected(rls.score(there, surface)), surface.score(here))


@pytest.mark.parametrize("scheme", ["sum-confidence", "log-popularity", "combined"])
def test_weights_are_as_on_one_machine(rls, there, here, scheme):
    expected = rl.weigh(here, scheme, epsilon=0.5).to_frame()
    assert_frame_equal(collected(rls.weights(there, scheme, epsilon=0.5)), expected, rel_tol=1e-9)


def test_a_plain_dataframe_of_numbers(rls, spark):
    rows = spark.sql("select cast(id % 3 as int) as song, id * 10 as ts from range(0, 3, 1, 4)")
    found = collected(rls.weights(rows, "linear")).rows()
    assert found == [("listener", song, 1.0) for song in range(3)]


def test_our_solver_gives_the_model_of_one_machine(rls, there, here, tmp_path):
    rls.train(there, factors=8, iterations=3).save(tmp_path / "model")
    expected = rl.Recommender("als", factors=8, iterations=3).fit(here)
    for kind in ("new", "repeat"):
        found = rl.load(tmp_path / "model").recommend(kind=kind)
        assert_frame_equal(found, expected.recommend(kind=kind))


def test_fold_in_on_mllib_items_gives_its_users(rls, there, here, tmp_path):
    settings = {"scheme": "signed", "factors": 6, "iterations": 2, "penalty_per_entry": 0.3}
    rls.train(there, solver="mllib", **settings).save(tmp_path / "model")
    model = rl.load(tmp_path / "model")
    taste = model._fitted.taste
    confidence = rl.weigh(here, "signed").to_confidence(model.settings.alpha)
    assert confidence.min() < 0 < np.abs(taste.user_factors).mean()
    folded = fold_in(taste.item_factors, confidence, penalty=0, penalty_per_entry=0.3)
    np.testing.assert_allclose(folded, taste.user_factors, atol=1e-4)
    assert model.recommend(n=2).height == 2 * len(here.users)


def test_mistakes_give_plain_errors(rls, spark, there, here):
    with pytest.raises(rl.InputError, match="no time column"):
        rls.read(spark.sql("select 1 as user, 2 as item"))
    with pytest.raises(rl.InputError, match="classic Spark"):
        rls.read(here.events)
    with pytest.raises(rl.ParameterError, match="not on Spark"):
        rls.weights(here, "linear")
    with pytest.raises(rl.ParameterError, match="penalty_per_entry"):
        rls.train(there, solver="mllib", penalty=5)
    with pytest.raises(rl.RelistenError, match="stay on Spark"):
        there.partitions[0]


def test_the_example(spark, tmp_path):
    log = rl.simulate(users=20, items=50, events=600)
    plays, weights, model = (str(tmp_path / name) for name in ("plays.parquet", "weights", "model"))
    rl.write(log, plays)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "spark_submit.py"))
    example["main"]([plays, "--weights", weights, "--model", model, "--scheme", "linear"])
    found = pl.read_parquet(f"{weights}/*.parquet").sort("user", "item")
    assert_frame_equal(found, rl.weigh(log, "linear").to_frame())
    assert rl.load(model).users.equals(log.users)
