from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten.recommend.pairs import DAY, HALF_LIVES, PAIR, Pairs
from relisten.recommend.resuming import EXACT_SCHEMES
from relisten.weights.opinions import BAN, LOVE, MARK, Feedback, standing_opinions


def saved(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def later(model, rows, names=("user", "item")):
    frame = pl.DataFrame(rows, schema=list(names), orient="row")
    return frame.with_columns(time=pl.lit(model.end) + pl.duration(hours=pl.row_index() + 1))


def test_pair_state_equals_a_walk_through_the_events(als, plays):
    model = als._model
    events = plays.events.filter(pl.col("user") < 10).with_columns(pl.col("time").dt.epoch("us"))
    for row, (_, own) in zip(
        model.pairs.rows,
        events.sort("user", "item", maintain_order=True).group_by(
            "user", "item", maintain_order=True
        ),
        strict=False,
    ):
        times, heard = own["time"].to_numpy(), own["listened"].to_numpy()
        listens = times[heard]
        occasions = listens[np.diff(listens, prepend=0) >= DAY / 24]
        half_lives = HALF_LIVES[:, None] * model.memory.horizon * DAY
        assert (row["last"], row["listens"], row["skips"]) == (times[-1], heard.sum(), sum(~heard))
        assert row["occasions"] == len(occasions)
        assert row["streak"] == np.append(heard[::-1], True).argmax()
        recent = (0.5 ** ((times[-1] - occasions) / half_lives)).sum(axis=1)
        np.testing.assert_allclose(row["recent"], recent, 1e-3, 1e-6)
        if len(listens):
            days = np.diff([listens[0], listens[-1], times[-1]]) / DAY
            np.testing.assert_allclose([row["span"], row["rest"]], days, 1e-3, 1e-6)


@pytest.mark.parametrize("scheme", [name for name in EXACT_SCHEMES if name != "log-popularity"])
def test_updating_reaches_the_state_and_weights_of_the_whole_log(plays, scheme):
    early = plays.between(stop=(plays.totals.first + plays.totals.last) // 2)
    recommender = rl.Recommender("als", scheme=scheme, factors=16, iterations=1).fit(early)
    model = recommender.update(plays)._model
    whole = Pairs.joined(plays.map(model.memory.summarise))
    np.testing.assert_array_equal(model.pairs.offsets, whole.offsets)
    for name in PAIR.names:
        tolerance = 5e-3 * (PAIR[name].base.kind == "f")
        np.testing.assert_allclose(model.pairs.rows[name], whole.rows[name], tolerance, 1e-6)
    weights = rl.weigh(plays, scheme, surface=rl.Surface.fit(early, preset="paper")).to_csr()
    np.testing.assert_allclose(model.taste.weights.toarray(), weights.toarray(), 2e-3)


@pytest.mark.parametrize("scheme", ["log", "combined"])
def test_the_same_events_twice_change_nothing(plays, scheme, tmp_path):
    cut = (plays.totals.first + plays.totals.last) // 2
    model = rl.Recommender(scheme=scheme, factors=16).fit(plays.between(stop=cut))
    before = saved(model, tmp_path)
    assert saved(model.update(plays.between(stop=cut)), tmp_path) == before
    once = saved(model.update(plays.between(start=cut)), tmp_path)
    assert once != before
    assert saved(model.update(plays.between(start=cut)).update(plays), tmp_path) == once


def test_new_users_and_items_join_a_loaded_model(model, tmp_path):
    model.save(tmp_path / "model")
    fans = [(str(user), "debut") for user in range(30)]
    updated = rl.load(tmp_path / "model").update(later(model, [("ann", "1"), ("ann", "2"), *fans]))
    assert {*updated.recommend("ann", kind="repeat")["item"]} == {"1", "2"}
    assert {*updated.recommend("ann")["source"]} == {"new"}
    assert updated.recommend(40, allow=["debut"]).height == 1
    assert updated.similar("debut").height == 10
    updated.save(tmp_path / "model")
    assert rl.load(tmp_path / "model").recommend().equals(updated.recommend())


def test_a_late_event_or_the_rest_of_a_basket_is_not_lost(als):
    basket = later(als, [(1000, 1)])
    model = copy(als).update(basket).update(basket.with_columns(item=2))
    model.update(basket.with_columns(item=3, time=pl.col("time").dt.offset_by("-1d")))
    assert sorted(model.recommend(1000, kind="repeat")["item"]) == [1, 2, 3]
    assert model.users.dtype == als.users.dtype and len(als.users) == 300


def test_a_ban_holds_until_a_later_unban(model):
    model, item = copy(model), model.recommend(3)["item"][0]
    feedback = later(model, [(3, item, "ban"), (3, item, "unban")], ["user", "item", "kind"])
    assert item not in model.update(feedback[0]).recommend(3)["item"]
    assert item in model.update(feedback[1]).recommend(3)["item"]
    assert item in model.update(feedback[0]).recommend(3)["item"]


@pytest.mark.parametrize("kinds", list(product(["love", "unlove", "ban", "unban"], repeat=3))[::3])
def test_lists_and_weights_agree_on_a_ban_in_any_order_of_delivery(als, kinds):
    standing = None
    for kind in kinds:
        standing = {f"un{standing}": None, "love": "love", "ban": "ban"}.get(kind, standing)
    model, item = copy(als), als.recommend(3)["item"][0]
    feedback = later(model, [(3, item, kind) for kind in kinds], ["user", "item", "kind"])
    for row in (2, 0, 1):
        model.update(feedback[row])
    assert (item not in model.recommend(3)["item"]) == (standing == "ban")
    opinions = standing_opinions(rl.read(feedback).coded_feedback)["opinion"].to_list()
    assert opinions == {"love": [1], "ban": [-1], None: []}[standing]


@pytest.mark.parametrize("deliveries", [[[0, 1]], [[0], [1]], [[1], [0]]])
def test_a_ban_with_no_time_outlasts_a_love_but_not_an_unban(als, deliveries):
    model, item = copy(als), als.recommend(3)["item"][0]
    rows = [(3, item, kind) for kind in ("ban", "love", "unban")]
    feedback = later(model, rows, ["user", "item", "kind"])
    feedback[0, "time"] = None
    for delivery in deliveries:
        model.update(feedback[delivery])
    assert item not in model.recommend(3)["item"]
    assert standing_opinions(rl.read(feedback[:2]).coded_feedback)["opinion"].to_list() == [-1]
    assert item in model.update(feedback[2]).recommend(3)["item"]


def test_a_file_with_both_a_love_and_a_ban_keeps_the_ban(als, tmp_path):
    model, item = copy(als), als.recommend(3)["item"][0]
    key = model.users.index_of(3) << 32 | model.items.index_of(item)
    marks = np.array([(key, 1, BAN), (key, 2, LOVE)], MARK)  # As 0.1 wrote them.
    model._model = replace(model._model, feedback=Feedback.latest(marks))
    model.save(tmp_path / "model")
    assert item not in rl.load(tmp_path / "model").recommend(3)["item"]


def test_a_track_in_another_letter_case_is_the_same_track():
    def play(artist, time):
        return pl.DataFrame({"artist": [artist], "title": ["Roads"], "time": [time]})

    model = rl.Recommender().fit(play("Portishead", 1)).update(play("PORTISHEAD", 9000))
    assert model.explain(None, "Portishead - Roads")["listens"].to_list() == [2]
    assert len(model.items) == 1


def test_another_kind_of_clock_is_refused(als, plays):
    with pytest.raises(rl.InputError, match="relative times"):
        copy(als).update(replace(plays, clock=replace(plays.clock, calendar=False)))


def test_deliveries_count_once_in_any_order(plays, tmp_path):
    first, second, third = np.linspace(plays.totals.first, plays.totals.last, 5)[1:4].astype(int)
    model = rl.Recommender("als", factors=4, iterations=1).fit(plays.between(stop=first))
    in_order = copy(model).update(plays)._model
    for start, stop in [(third, None), (first, second), (third, None), (first, third)]:
        model.update(plays.between(start, stop)).save(tmp_path / "model")
        model = rl.load(tmp_path / "model")
    assert saved(model, tmp_path) == saved(model.update(plays), tmp_path)
    for name in ("item", "last", "listens", "skips"):
        np.testing.assert_array_equal(model._model.pairs.rows[name], in_order.pairs.rows[name])
    assert (model._model.taste.weights != in_order.taste.weights).nnz == 0


def test_a_play_is_known_by_its_end_when_its_start_has_moved(tmp_path):
    def export(*plays):
        names = {"master_metadata_track_name": "Roads", "master_metadata_album_artist_name": "P"}
        rows = [names | {"ts": f"2024-01-0{end}Z", "ms_played": 1000 * s} for end, s in plays]
        return pl.DataFrame(rows)

    earlier, overlapping = ("2T10:00:00", 60), ("2T10:00:10", 300)
    model = rl.Recommender("als").fit(export(("1T10:00:00", 60)))
    model.update(export(overlapping)).update(export(earlier, overlapping))
    assert model._model.pairs.rows["listens"].tolist() == [3]
