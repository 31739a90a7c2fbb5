import logging

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.evaluation.metrics import MAIN
from relisten.evaluation.splits import VALIDATION, Split
from relisten.forest import Forest, planted
from relisten.leaders import best
from relisten.ragged import owners
from relisten.recommend.boosting import Examples, fit_forest
from relisten.recommend.listeners import Scored
from relisten.recommend.lists import within_cap
from relisten.recommend.neighbours import BROAD, SHRINKAGE, Linking, link_items
from relisten.recommend.pairs import PAIR, Pairs
from relisten.scorers import DecayedHistory, OwnCounts, WeightedALS

PRIOR = Forest(np.array([1, 0, 0, 0], np.float32))


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 2)), max_size=20), max_size=4),
    st.integers(1, 8),
    st.integers(1, 3),
)
def test_best_equals_sorting_and_counting(lists, count, cap):
    offsets = np.cumsum([0, *map(len, lists)])
    scores, groups = np.array([entry for own in lists for entry in own], int).reshape(-1, 2).T
    expected = []
    for start, own in zip(offsets, lists, strict=False):
        kept = []
        for entry in sorted(range(start, start + len(own)), key=lambda at: -scores[at]):
            if groups[entry] < 0 or (groups[kept] == groups[entry]).sum() < cap:
                kept.append(entry)
        expected += kept[:count]
    kept = np.flatnonzero(within_cap(Scored(owners(offsets), groups, scores), groups, cap))
    assert kept[best(kept.searchsorted(offsets), scores[kept], count)].tolist() == expected


def test_links_and_votes_equal_dense_counting():
    rng, items = np.random.default_rng(0), 12
    orders = [rng.permutation(items)[:8] for _ in range(6)]
    rows = np.zeros(48, PAIR)
    rows["item"], rows["listens"] = np.sort(orders).ravel(), 1
    rows["last"] = np.argsort(orders).ravel() * 10**6
    (links,) = link_items(Pairs(np.arange(7) * 8, rows), items, [Linking(3, 0.5, 0.3, items)])
    dense = np.zeros((items, items))
    for order in orders:
        apart = np.abs(np.subtract.outer(range(8), range(8)))
        dense[np.ix_(order, order)] += ((apart > 0) & (apart <= 3)) * (apart + 1.0) ** -0.5
    listeners = np.bincount(rows["item"]) + SHRINKAGE
    dense *= np.outer(listeners**-0.5, listeners**-0.3)

    voters = Scored(np.array([0, 0, 1]), np.array([2, 5, 7]), np.array([1.0, 2.0, 3.0]))
    expected = voters.matrix(2, items) @ dense
    owner, item = np.indices(expected.shape).reshape(2, -1)
    np.testing.assert_allclose(links.votes(voters, owner, item, items), expected.ravel(), 1e-5)
    expected[voters.owner, voters.item] = 0
    reached = links.reached(voters, voters.owner, voters.item, items)
    np.testing.assert_allclose(reached.matrix(2, items).toarray(), expected, 1e-5)


def examples(odds, seed, size=6000):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(3, size)).astype(np.float32)
    return Examples(features, rng.logistic(size=size) < odds(*features), np.arange(size) // 20)


def test_the_forest_scores_as_xgboost_does():
    features, hit, _ = examples(lambda a, b, c: a * b + c, 0, size=700)
    features = features.round(1)
    settings = {"objective": "binary:logistic", "max_depth": 4, "min_child_weight": 8, "nthread": 1}
    data = xgboost.DMatrix(features.T, hit, base_margin=features[0], nthread=1)
    booster = xgboost.train(settings, data, 10)
    margins = planted(PRIOR.linear, booster).margins(features)
    np.testing.assert_allclose(margins, booster.predict(data, output_margin=True), atol=1e-5)


def test_held_out_data_chooses_the_model():
    def chosen(latest, earlier, size=6000):
        return fit_forest([examples(latest, 0, size), examples(earlier, 1, size)], PRIOR, 0).name

    def product(a, b, c):
        return a + 3 * b * c

    assert chosen(product, product) == "trees"
    assert chosen(lambda a, b, c: a + b, lambda a, b, c: a + b, size=600) == "linear"
    assert chosen(lambda a, b, c: a - b, lambda a, b, c: a + b) == "simple"
    assert chosen(product, product, size=20) == "simple"


def test_scores_stay_probabilities_when_misses_are_thinned(monkeypatch):
    monkeypatch.setattr("relisten.recommend.boosting.MOST_MISSES", 1500)
    windows = [examples(lambda a, b, c: a + b - 3, seed) for seed in range(2)]
    margins = fit_forest(windows, PRIOR, 0).margins(windows[0].features)
    assert (1 / (1 + np.exp(-margins))).mean() == pytest.approx(windows[0].hit.mean(), rel=0.15)


def test_the_ranker_beats_its_parts_or_falls_back_to_their_level():
    fold = Split.of(rl.simulate(users=500, items=1000, events=80_000)).fold(VALIDATION)
    model = rl.Recommender().fit(fold.past.log)
    rivals = [fold.measure(scorer) for scorer in (OwnCounts(), DecayedHistory(), WeightedALS())]
    for kind, targets in fold.targets.items():
        own = targets.measure(model.top_k(targets.users, 20, kind))[MAIN].mean()
        # The simulator's repeats follow faded counts, which a linear model can only match.
        chosen = model.scorers.get(kind)
        bar = 0.98 if chosen == "simple" else 0.99 if (kind, chosen) == ("repeat", "linear") else 1
        assert own > bar * max(rival[kind][MAIN].mean() for rival in rivals)
    assert model.scorers["repeat"] != "simple"


def test_a_log_on_disk_and_one_thread_give_the_same_lists(plays, ranker, tmp_path, monkeypatch):
    monkeypatch.setenv("RELISTEN_THREADS", "1")
    monkeypatch.setattr("relisten.log.build.PARTITION_EVENTS", 8000)
    rl.write(plays, tmp_path / "store")
    from_disk = rl.Recommender(factors=16).fit(rl.read(tmp_path / "store"))
    assert from_disk.recommend(kind="all").equals(ranker.recommend(kind="all"))


def test_a_large_log_teaches_on_a_sample_and_says_so(plays, monkeypatch, caplog):
    monkeypatch.setattr("relisten.recommend.fitting.SAMPLE_EVENTS", 5000)
    with caplog.at_level(logging.INFO, "relisten"):
        model = rl.Recommender(factors=16).fit(plays)
    assert "sample of" in caplog.text
    assert model.recommend()["user"].n_unique() == 300


def test_als_contributions_add_up_to_the_score(als):
    _, _, item, score, *_ = als.recommend(3, n=1).row(0)
    shares = als.explain(3, item, n=400)
    assert shares["contribution"].is_sorted(descending=True)
    assert shares["contribution"].sum() == pytest.approx(score, rel=0.25)


def test_a_contribution_is_what_the_log_odds_lose_without_that_item(ranker, plays):
    user = min({*plays.users} - {*plays.feedback["user"]})
    item = ranker.recommend(user, n=1)["item"][0]
    cause = ranker.explain(user, item).row(0, named=True)
    events = plays.events.filter(user=user).select("item", "time", "listened")

    def log_odds(history):
        chance = ranker.recommend(history=history.to_dicts(), allow=[item])["score"][0]
        return np.log(chance / (1 - chance))

    loss = log_odds(events) - log_odds(events.remove(item=cause["item"]))
    assert cause["contribution"] == pytest.approx(loss, abs=0.05)
    scored = rl.Surface.fit(plays).score(plays).filter(user=user, item=cause["item"])
    assert cause["last_played"] == scored["time"].max()
    assert cause["listens"] == scored["listened"].sum()
    assert cause["reliability"] == pytest.approx(scored.filter("listened")["mean"].mean(), abs=1e-3)


@pytest.mark.parametrize("user", range(0, 300, 30))
def test_sums_stand_in_for_the_rest_of_a_long_history(ranker, monkeypatch, user):
    monkeypatch.setattr("relisten.recommend.features.VOTERS", 4)
    monkeypatch.setattr("relisten.recommend.features.LATEST_VOTERS", 2)
    monkeypatch.setattr("relisten.recommend.explaining.SUSPECTS", 2)
    for item in ranker.recommend(user, 4, "all")["item"]:
        found = []
        for limit in (10**9, 0):
            monkeypatch.setattr("relisten.recommend.explaining.COPIED_PAIRS", limit)
            found.append(ranker.explain(user, item, n=3))
        assert_frame_equal(*found, abs_tol=1e-5)


def test_links_of_only_some_items_are_those_of_the_whole(ranker):
    pairs, some = ranker._model.pairs, np.arange(0, 400, 7)
    (whole,), (part,) = (link_items(pairs, 400, [BROAD], only) for only in (None, some))
    assert (part.target[some] == whole.target[some]).all()
    assert (part.strength[some] == whole.strength[some]).all()
    assert not np.delete(part.strength, some, axis=0).any()
