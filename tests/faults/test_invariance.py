"""What the way that a log is written down must not change, from reading to recommending."""

from datetime import timedelta
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.recommend import boosting
from relisten.weights.schemes import SCHEMES

LOVES = ("summary", "profiles", "rate", "track_effects", "user_effects", "estimates", "prediction")
BY_TIME_OF_DAY = {"context-confidence", "probability"}
BY_ORDER_OF_IDS = {"als", "ranker", "probability", "track_effects"}


def results(log):
    surface = rl.Surface.fit(log)
    loves = rl.loves(log, window_days=10)
    found = {
        "events": log.events,
        "playcount": rl.playcount_curve(log),
        "recency": rl.recency_curve(log),
        "surface": surface.cells,
        "typicality": rl.typicality(log),
        "tracks": rl.tracks(log).table,
        "probability": rl.listen_probability(log),
        **{name: getattr(loves, name) for name in LOVES},
        **{name: rl.weigh(log, name, surface=surface).to_frame() for name in SCHEMES},
    }
    for method in ("als", "ranker"):
        # So small a log would not earn trees.
        with patch.multiple(boosting, FEWEST_HITS=1, TREES=5, _steps_earned=lambda *_: 3):
            model = rl.Recommender(method, factors=4, iterations=20).fit(log)
        found[method] = model.recommend(kind="all")
    return found


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Plays and feedback, of which no two of a user have the same time."""
    path = tmp_path_factory.mktemp("log") / "plays.parquet"
    rl.write(rl.simulate(users=30, items=80, events=4000, love_rate=0.1), path)
    return pl.read_parquet(path).unique(["user", "time"], keep="first", maintain_order=True)


@pytest.fixture(scope="module")
def expected(rows):
    return results(rl.read(rows))


def assert_same(found, expected, restored=lambda frame: frame):
    assert all(frame.height for frame in expected.values())
    assert [name for name in expected if not restored(found[name]).equals(expected[name])] == []


def renamed(frame, users, items):
    names = {"user": users, "item": items}
    return frame.with_columns(
        pl.col(role).replace_strict(names[role]) for role in names if role in frame
    )


def inverse(names):
    return {new: old for old, new in names.items()}


def test_row_order_changes_nothing(rows, expected):
    assert_same(results(rl.read(rows.sample(fraction=1, shuffle=True, seed=0))), expected)


def test_splitting_across_files_changes_nothing(rows, expected, tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    share = np.random.default_rng(0).integers(4, size=rows.height)
    rows.filter(share == 0).write_parquet(folder / "a.parquet")
    rows.filter(share == 1).write_csv(folder / "b.csv")
    rows.filter(share == 2).write_ndjson(folder / "c.jsonl")
    rl.write(rl.read(rows.filter(share == 3)), store := folder.with_suffix(".store"))
    assert_same(results(rl.read(folder, store)), expected)


@pytest.mark.parametrize(
    ("shift", "changed"),
    [(timedelta(weeks=-1003), set()), (timedelta(days=999, seconds=47_000.000001), BY_TIME_OF_DAY)],
)
def test_a_shift_changes_only_what_reads_the_time_of_day(rows, expected, shift, changed):
    def shifted(frame, by):
        return frame.with_columns(pl.col(pl.Datetime("us", "UTC")) + by)

    found = results(rl.read(shifted(rows, shift)))
    kept = {name: expected[name] for name in expected.keys() - changed}
    assert_same(found, kept, lambda frame: shifted(frame, -shift))


def test_ids_renamed_in_their_order_change_nothing(rows, expected):
    users = {id_: f'={id_:03}, "é"' for id_ in rows["user"]}
    items = {id_: 2**62 + 7 * id_ for id_ in rows["item"]}
    found = results(rl.read(renamed(rows, users, items)))
    assert_same(found, expected, lambda frame: renamed(frame, inverse(users), inverse(items)))


def test_ids_renamed_in_another_order_act_as_another_seed(rows, expected):
    random = np.random.default_rng(0)
    users, items = (
        dict(zip(ids, random.permutation(ids).tolist(), strict=True))
        for ids in (rows[role].unique().sort().to_list() for role in ("user", "item"))
    )
    found = results(rl.read(renamed(rows, users, items)))
    found = {name: renamed(found[name], inverse(users), inverse(items)) for name in found}

    def comparable(frame):
        keys = [key for key in ("user", "item", "time") if key in frame] or pl.row_index()
        return frame.sort(keys).drop("low", "high", "gain_low", "gain_high", strict=False)

    for name in expected.keys() - BY_ORDER_OF_IDS:
        assert_frame_equal(comparable(found[name]), comparable(expected[name]), check_dtypes=False)
    now, then = (comparable(each["probability"])["probability"] for each in (found, expected))
    assert (now - then).abs().mean() < 0.01
    shared = found["als"].join(expected["als"], on=["user", "item"])
    assert shared.height > 0.9 * expected["als"].height
