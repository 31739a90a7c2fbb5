import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import relisten as rl

KINDS = ["new", "repeat", "forgotten", "all"]
PAIR = ["user", "item"]
DAY = 86_400


def table(rows, names=("user", "item", "time")):
    return pl.DataFrame(rows, schema=list(names), orient="row")


@pytest.mark.parametrize("kind", KINDS)
def test_lists_are_ranked_and_of_their_kind(model, plays, kind):
    lists, events = model.recommend(n=20, kind=kind), plays.events
    assert lists.height and not lists.select(PAIR).is_duplicated().any()
    assert lists.select((pl.col("rank") == pl.col("item").cum_count().over("user")).all()).item()
    assert lists.select((pl.col("score").diff().over("user") <= 0).all()).item()
    repeats, others = lists.filter(source="repeat"), lists.filter(pl.col("source") != "repeat")
    assert repeats.join(events.filter("listened"), on=PAIR, how="anti").is_empty()
    assert others.join(events, on=PAIR, how="semi").is_empty()
    assert repeats.is_empty() == (kind == "new")
    assert lists.filter(source="new").is_empty() == (kind in ("repeat", "forgotten"))


def test_a_banned_item_is_never_listed(model, plays):
    bans = plays.feedback.filter(kind="ban")
    assert bans.height > 10
    assert model.recommend(n=400, kind="all").join(bans, on=PAIR).is_empty()


def test_als_is_the_papers_model(plays):
    settings = {"scheme": "sum-confidence", "alpha": 2.0, "penalty": 5.0, "factors": 16}
    model = rl.Recommender("als", **settings).fit(plays)
    als = rl.ALS(16, 5.0).fit(rl.weigh(plays, "sum-confidence").to_confidence(2.0))
    lists = model.recommend(n=3).filter(source="new")
    users, items = (
        plays.users.search_sorted(lists["user"]),
        plays.items.search_sorted(lists["item"]),
    )
    expected = (als.user_factors[users] * als.item_factors[items]).sum(axis=1)
    np.testing.assert_allclose(lists["score"], expected, atol=5e-3)


def test_a_preset_brings_its_scheme_and_factors():
    settings = rl.Recommender("als", preset="deezer").settings
    assert (settings.scheme, settings.factors) == ("sum-confidence", 32)
    assert rl.Recommender(preset="deezer", factors=8, scheme="log").settings.factors == 8


def test_a_list_does_not_depend_on_who_else_is_asked_for(model):
    everyone = model.recommend(kind="all")
    for user in (0, 17, 299):
        assert model.recommend(str(user), kind="all").equals(everyone.filter(user=user))


def test_unknown_items_in_allow_and_deny_are_told_of(als, caplog):
    als.recommend(5, allow=[1, 2], deny=[])
    assert not caplog.text
    assert als.recommend(5, deny=["x"]).equals(als.recommend(5))
    als.recommend(5, allow=[1, "01", "y"])
    assert "1 of the 1 items in deny, such as 'x'" in caplog.text
    assert "2 of the 3 items in allow, such as '01'" in caplog.text
    assert als.recommend(5, allow=["x", "y"]).is_empty()
    assert "2 of the 2 items in allow" in caplog.text


def test_allow_and_deny_give_short_lists_without_padding(model, plays):
    unseen = sorted(
        {*plays.events.filter("listened")["item"]} - {*plays.events.filter(user=5)["item"]}
    )
    lists = model.recommend(5, allow=[*unseen[-4:], "no such item"], deny=unseen[-1])
    assert sorted(lists["item"]) == unseen[-4:-1]
    assert model.recommend(5, allow=[]).is_empty()


@pytest.mark.parametrize("user", [5, "stranger"])
def test_the_cap_on_artists_looks_as_deep_as_it_must(model, user):
    capped = model.recommend(user, n=400, per_artist=1)
    artists = model.recommend(user, n=400)["artist"].n_unique()
    assert capped.height == capped["artist"].n_unique() == artists
    assert model.recommend(user, n=artists, per_artist=1).height == artists


def test_an_unknown_user_gets_trending_items_marked_so(model):
    lists = model.recommend([3, 10**6], n=2)
    assert lists["user"].to_list() == [3, 3, 10**6, 10**6]
    assert lists["source"].to_list() == ["new", "new", "trending", "trending"]
    assert model.recommend([3, "03"], n=1)["user"].to_list() == ["3", "03"]


def test_trending_follows_recent_listeners():
    old = [(user, "old", user) for user in range(20)]
    rising = [(user, "rising", 100 * DAY + user) for user in range(5)]
    model = rl.Recommender().fit(table(old + rising))
    assert model.recommend("nobody")["item"].to_list() == ["rising", "old"]


def test_forgotten_is_once_liked_long_unplayed_and_not_worn_out():
    rows = [(item, day * DAY, True) for item in ("lost", "worn", "current") for day in range(5)]
    rows += [("once", 0, True), ("worn", 6 * DAY, False), ("worn", 7 * DAY, False)]
    rows += [("current", 100 * DAY, True)]
    model = rl.Recommender().fit(table(rows, ["item", "time", "listened"]))
    assert model.recommend(kind="forgotten")["item"].to_list() == ["lost"]
    later = model.recommend(kind="forgotten", at=200 * DAY)
    assert sorted(later["item"]) == ["current", "lost"]


def test_a_posted_history_gets_the_list_of_the_same_known_user(model, plays):
    user = min({*plays.users} - {*plays.feedback["user"]})
    events = plays.events.filter(user=user).select("user", "item", "time", "listened")
    known = model.recommend(user, kind="all")
    for history in (events, events.drop("user").reverse().to_dicts()):
        posted = model.recommend(history=history, kind="all")
        assert len({*posted["item"]} & {*known["item"]}) >= 9
        np.testing.assert_allclose(posted["score"], known["score"], atol=0.03)


def test_a_posted_history_may_be_bare_ids_or_all_unknown(model):
    lists = model.recommend(history=[1, "2", "no such item"])
    assert {*lists["source"]} == {"new"} and {1, 2}.isdisjoint(lists["item"])
    assert {*model.recommend(history=["no such item"])["source"]} == {"trending"}


def test_similar_is_the_cosine_of_item_factors(als):
    factors = als._model.taste.item_factors
    cosines = factors @ factors[7] / np.linalg.norm(factors, axis=1).clip(1e-9)
    expected = als.items.gather(np.argsort(-cosines)[1:6])
    assert als.similar(als.items[7], n=5)["item"].to_list() == expected.to_list()


def test_one_listener_gets_repeats_and_items_heard_side_by_side():
    model = rl.Recommender().fit(
        table([(item, item * 200) for item in range(30)], ["item", "time"])
    )
    assert {*model.recommend()["source"]} == {"repeat"}
    assert model.recommend(kind="new").is_empty()
    assert sorted(model.similar(10, n=2)["item"]) == [9, 11]
    assert model.explain(None, 10)["item"][0] == 10


def test_an_item_is_found_by_artist_and_title(als, plays):
    item, artist, title = plays.catalogue.unique(["artist", "title"], keep="none").row(0)
    assert als.similar(f"{artist} - {title}".upper(), n=1)["query"].to_list() == [item]


@pytest.mark.parametrize("method", ["ranker", "als"])
@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 5)],
        [("a", "x", 5), ("b", "y", 5), ("b", "x", 5)],
        [(user, user, user) for user in range(50)],
        [("a", "x", 10**9), ("a", "y", 10**9 + 9), ("b", "x", 2 * 10**9)],
    ],
)
def test_tiny_logs_give_finite_lists(method, rows):
    model = rl.Recommender(method).fit(table(rows))
    lists = model.recommend(kind="all")
    assert lists.height >= len(rows) and lists["score"].is_finite().all()
    assert model.explain(*rows[0][:2])["contribution"].is_finite().all()


def test_a_second_fit_starts_afresh(plays):
    small = table([("a", "x", 1), ("b", "y", 2)])
    refitted = rl.Recommender("als").fit(plays).fit(small)
    assert refitted.recommend().equals(rl.Recommender("als").fit(small).recommend())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.recommend(n=0), "n must be"),
        (lambda m: m.recommend(kind="old"), "kind must be"),
        (lambda m: m.recommend(1.5), "text or a whole number"),
        (lambda m: m.recommend(at=m.end - timedelta(days=1)), "before the model's last event"),
        (lambda m: m.recommend(1, history=[1]), "not both"),
        (lambda m: m.recommend(history=[{"song": 1}]), "item, time, listened"),
        (lambda m: m.recommend(history=[{"item": 1, "time": "soon"}]), "time must be"),
        (lambda m: m.similar("nothing"), "no item 'nothing'"),
        (lambda m: m.explain("nobody", 1), "no user 'nobody'"),
        (lambda m: m.explain(None, 1), "Say which"),
        (lambda m: m.top_k([300], 5), "codes below"),
        (lambda m: rl.Recommender(alpha=float("nan")), "alpha"),
        (lambda m: rl.Recommender(alhpa=1), "alhpa"),
        (lambda m: rl.Recommender().recommend(), "not fitted"),
        (
            lambda m: rl.Recommender().fit(table([(1, 1, False)], ["item", "time", "listened"])),
            "no listens",
        ),
        (lambda m: rl.Recommender().fit(table([(1, 1, 1)])).recommend(per_artist=1), "artists"),
    ],
)
def test_bad_requests_name_their_cause(als, call, message):
    with pytest.raises(rl.RelistenError, match=message):
        call(als)


def answers(model):
    return [
        model.recommend(range(300), kind="all", per_artist=2, deny=[1]).rows(),
        model.recommend(["stranger", 10**7], kind="forgotten").rows(),
        model.recommend(history=[1, 2, 3]).rows(),
        model.similar([1, 2]).rows(),
        model.explain(3, 4).rows(),
    ]


def test_threads_get_the_same_answers(ranker):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, [ranker] * 4)) == [answers(ranker)] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_the_same_answers(ranker, tmp_path):
    ranker.save(tmp_path / "model")
    expected = answers(ranker)

    def check():
        assert answers(ranker) == answers(rl.load(tmp_path / "model")) == expected

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_using_a_model_does_not_import_xgboost(ranker, tmp_path):
    ranker.save(tmp_path / "model")
    code = "import sys, relisten; relisten.load(sys.argv[1]).recommend(1); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert "relisten.forest" in printed and "xgboost" not in printed.split()
