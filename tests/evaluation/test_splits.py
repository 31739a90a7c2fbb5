import polars as pl
import pytest

import relisten as rl
from relisten.evaluation.paper_filter import paper_folds, training_statistics
from relisten.evaluation.splits import PARTS, TEST, VALIDATION, Split
from relisten.scorers import OwnCounts
from tests import reference

pytestmark = pytest.mark.usefixtures("tiny_partitions")


def with_parts(plays, cuts):
    return plays.with_columns(part=sum((pl.col("time") >= cut).cast(int) for cut in cuts))


def pairs(plays):
    return set(plays.select("user", "item").rows())


def named(fold, kind):
    """The targets as raw ids; None stands for an item that the past does not know."""
    targets, log = fold.targets[kind], fold.past.log
    items = dict(enumerate(log.items))
    return [
        (log.users[int(user)], items.get(item))
        for user, start, stop in zip(
            targets.users, targets.offsets, targets.offsets[1:], strict=False
        )
        for item in targets.items[start:stop]
    ]


def test_shares_are_of_the_events_or_of_the_time():
    log = rl.read(pl.DataFrame({"user": 1, "item": 1, "time": [n * n for n in range(101)]}))
    assert Split.of(log).sizes()["events"].to_list() == [70, 15, 16]
    assert Split.of(log, by="time").times == [7000, 8500]


@pytest.mark.parametrize("part", [VALIDATION, TEST])
@pytest.mark.parametrize("seed", range(3))
def test_a_fold_has_all_earlier_events_and_every_listened_target(seed, part):
    plays = reference.random_plays(seed, users=15, items=60)
    split = Split.of(rl.read(plays))
    plays, fold = with_parts(plays, split.times), split.fold(part)
    earlier = plays.filter(pl.col("part") < part)
    assert sorted(fold.past.log.events["time"]) == sorted(earlier["time"])
    assert set(fold.past.log.items) == set(earlier["item"])
    later, known = pairs(plays.filter("listened", part=part)), set(earlier["item"])
    for kind, expected in [
        ("new", later - pairs(earlier)),
        ("repeat", later & pairs(earlier)),
        ("all", later),
    ]:
        expected = [(user, item if item in known else None) for user, item in expected]
        assert sorted(named(fold, kind), key=str) == sorted(expected, key=str)


def test_a_split_column_is_used_even_against_the_order_of_time():
    plays = reference.random_plays(0).with_columns(split=pl.Series([*PARTS, "train"] * 100))
    split = Split.of(rl.read(plays))
    assert split.sizes()["events"].to_list() == [200, 100, 100]
    times = split.fold(VALIDATION).past.log.events["time"]
    assert sorted(times) == sorted(plays.filter(split="train")["time"])


@pytest.mark.parametrize("own_split", [False, True])
def test_later_and_undated_feedback_stays_out_of_the_past(own_split):
    rows = pl.DataFrame(
        {
            "user": 1,
            "item": list("abcabc"),
            "time": [10, 20, 30, 5, 25, None],
            "kind": ["play"] * 3 + ["love"] * 3,
            "split": [*PARTS, None, None, None],
        }
    )
    split = Split.of(rl.read(rows), None if own_split else [15, 28])
    assert split.fold(VALIDATION).past.log.feedback["item"].to_list() == ["a"]


def test_a_gap_across_a_cut_makes_no_skip():
    log = rl.read(pl.DataFrame({"user": 1, "item": [1, 2, 3], "time": [0, 5, 99]}), skips="gaps")
    assert Split.of(log, [3, 50]).fold(VALIDATION).past.log.events["listened"].to_list() == [True]


@pytest.mark.parametrize("cuts", [[5], "ab", [9, 3]])
def test_bad_cuts_are_refused(cuts):
    with pytest.raises(rl.ParameterError, match="cuts must be"):
        Split.of(rl.read(reference.random_plays(0)), cuts)


def slow_paper_filter(plays):
    firsts = plays.sort("time").unique(["user", "item"], keep="first", maintain_order=True)
    users, rounds = set(plays["user"]), 0
    while True:
        train = firsts.filter(pl.col("user").is_in(users), part=0)
        reachable = firsts.filter("listened", pl.col("item").is_in(set(train["item"])))
        targets = {
            (user, part): reachable.filter(user=user, part=part)["item"][:2].to_list()
            for user in users
            for part in (1, 2)
        }
        staying = {
            user
            for user in users
            if len(train.filter(user=user)) >= 10 and len(targets[user, 1] + targets[user, 2]) == 4
        }
        if staying == users:
            return users, targets, rounds
        users, rounds = staying, rounds + 1


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_filter_equals_a_slow_one(seed):
    plays = reference.random_plays(seed, rows=1500, users=40, items=350)
    split = Split.of(rl.read(plays), by="time")
    plays = with_parts(plays, split.times)
    users, targets, rounds = slow_paper_filter(plays)
    assert users
    assert rounds > 1
    validation, test, removed = paper_folds(split)
    for part, fold in [(1, validation), (2, test)]:
        assert set(named(fold, "new")) == {(u, item) for u in users for item in targets[u, part]}
    gone = plays.filter(~pl.col("user").is_in(users))
    assert removed.select("users", "events").sum().row(0) == (gone["user"].n_unique(), len(gone))
    train = plays.filter(pl.col("user").is_in(users), part=0)
    repetitions = train.filter("listened").group_by("user", "item").len()["len"]
    assert training_statistics(test.past).row(0) == pytest.approx(
        (
            *(len(users), train["item"].n_unique(), len(train)),
            *(repetitions.median(), repetitions.mean(), repetitions.max()),
        )
    )


def test_newcomers_share_one_list_and_score_as_with_their_own():
    events = rl.simulate(users=40, items=60, events=3000).events.select("user", "item", "time")
    newcomers = events.gather_every(5).with_columns(user=100 + pl.int_range(pl.len()))
    fold = Split.of(rl.read(pl.concat([events, newcomers], how="vertical_relaxed"))).fold(
        VALIDATION
    )
    for kind, found in fold.measure(scorer := OwnCounts()).items():
        targets = fold.targets[kind]
        assert (found == targets.measure(scorer.top(targets.users, 20)[kind])).all()
