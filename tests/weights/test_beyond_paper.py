import math
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relisten as rl
from relisten.weights.schemes import SCHEMES

DAY = 86_400
SETTINGS = {"epsilon": 0.5, "half_life": 3, "skip_weight": 0.7, "love_weight": 4, "ban_weight": 6}
KINDS = ["play", "play", "skip", "love", "unlove", "ban", "unban"]


def read(rows):
    """Rows are (user, item, kind), a day apart."""
    frame = pl.DataFrame(rows, ["user", "item", "kind"], orient="row")
    return rl.read(frame.with_columns(time=pl.int_range(pl.len()) * DAY), time_unit="s")


def weights(log, scheme, **settings):
    return {(u, i): w for u, i, w in rl.weigh(log, scheme, **settings).to_frame().rows()}


def slow_weights(rows, scheme):
    end = max(day for day, row in enumerate(rows) if row[2] in ("play", "skip"))
    ages, punishes = scheme in ("decay", "combined"), scheme in ("signed", "combined")
    balance, standing = defaultdict(float), {}
    for day, (user, item, kind) in enumerate(rows):
        worth = 0.5 ** ((end - day) / 3) if ages else 1
        balance[user, item] += worth * {"play": 1, "skip": -0.7 * punishes}.get(kind, 0)
        if kind in ("love", "ban"):
            standing[user, item] = kind
        elif kind == f"un{standing.get((user, item))}":
            del standing[user, item]
    for pair, kind in standing.items():
        if kind == "love" and scheme in ("loved", "combined"):
            balance[pair] = max(balance[pair], 0) + 4
        if kind == "ban" and punishes:
            balance[pair] = min(balance[pair], 0) - 6
    shape = {"binary": lambda _: 1, "decay": float}.get(
        scheme, lambda value: math.copysign(math.log1p(abs(value) / 0.5), value)
    )
    return {pair: shape(value) for pair, value in balance.items() if value}


@given(st.lists(st.tuples(*map(st.sampled_from, ["abc", "xyz", KINDS])), max_size=40))
def test_schemes_match_a_walk_through_the_rows(rows):
    rows = [("b", "x", "play"), *rows]
    log = read(rows)
    for scheme in "binary", "decay", "loved", "signed", "combined":
        assert weights(log, scheme, **SETTINGS) == pytest.approx(slow_weights(rows, scheme))


def test_feedback_overrules_plays_and_needs_none():
    rows = [("a", "banned", "play")] * 30 + [("a", "loved", "skip")] * 30
    rows += [("a", "banned", "ban"), ("a", "loved", "love"), ("b", "unplayed", "love")]
    found = rl.weigh(read(rows), "combined")
    assert np.sign(found.to_confidence().data).tolist() == [-1, 1, 1]
    assert found.to_frame()["item"].to_list() == ["banned", "loved", "unplayed"]


def test_an_ancient_listen_keeps_its_entry():
    log = read([("a", "old", "play"), ("a", "new", "play")])
    assert 0 < weights(log, "decay", half_life=1e-6)["a", "old"] < 1e-6


def test_aged_confidence_ages_each_listen():
    log = rl.simulate(users=10, items=30, events=600)
    surface = rl.Surface.fit(log)
    days = (pl.col("time").max() - pl.col("time")).dt.total_microseconds() / 1e6 / DAY
    events = surface.score(log).with_columns(
        weight=0.5 ** (days / 20) * pl.col("mean") / (0.1 + pl.col("hdi_width"))
    )
    sums = events.filter("listened").group_by("user", "item").agg(pl.col("weight").sum())
    found = weights(log, "aged-confidence", surface=surface, half_life=20)
    assert found == pytest.approx({(u, i): w for u, i, w in sums.rows()})


def test_group_schemes_are_sum_confidence_on_their_surfaces():
    log = rl.simulate(users=100, items=100, events=20_000, user_spread=2)
    overall, plain = rl.Surface.fit(log, preset="paper"), weights(log, "sum-confidence")
    clustered = rl.GroupedSurface.fit(log, rl.cluster_users(log), surface=overall)
    assert weights(log, "cluster-confidence") == weights(log, "sum-confidence", surface=clustered)
    assert weights(log, "cluster-confidence") != pytest.approx(plain, rel=0.01)
    typicality = dict(rl.typicality(log).select("user", "typicality").rows())
    scaled = {pair: weight * typicality[pair[0]] for pair, weight in plain.items()}
    assert weights(log, "typical-confidence") == pytest.approx(scaled)


def test_no_scheme_depends_on_the_partitions(request):
    def build():
        simulated = rl.simulate(users=12, items=40, events=900, love_rate=0.1, ban_rate=0.1)
        events = simulated.events.select(
            "user", "item", "time", "listened", device=pl.col("item") % 2
        )
        feedback = simulated.feedback.with_columns(pl.col("item") + 1)
        rows = pl.concat([events.with_columns(kind=pl.lit("play")), feedback], how="diagonal")
        return rl.read(rows, context=["device"])

    whole = build()
    request.getfixturevalue("tiny_partitions")
    split = build()
    assert len(split.partitions) > len(whole.partitions)
    for scheme in SCHEMES:
        assert weights(split, scheme) == pytest.approx(weights(whole, scheme)), scheme


def test_a_scheme_suits_only_logs_that_have_what_it_reads():
    def suited(kind):
        log = read([("a", "x", "play"), ("a", "y", kind)])
        return {name for name in ("linear", "loved", "signed") if SCHEMES[name].suits(log)}

    assert suited("play") == {"linear"}
    assert suited("love") == {"linear", "loved"}
    assert suited("skip") == suited("ban") == {"linear", "signed"}


@pytest.mark.parametrize(
    "setting", [{"half_life": 0}, {"skip_weight": -1}, {"love_weight": math.nan}, {"halflife": 3}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(rl.ParameterError, match=next(iter(setting))):
        rl.weigh(read([("a", "x", "play")]), "combined", **setting)


def test_the_command_passes_its_settings(cli, tmp_path):
    log = rl.simulate(users=10, items=30, events=2000, love_rate=0.1, ban_rate=0.1)
    rl.write(log, source := tmp_path / "log.parquet")
    grouped = {"by": "cluster", "timezone": "Asia/Tokyo"}
    for scheme, settings in ("combined", SETTINGS), ("sum-posterior", grouped):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        cli("weights", source, "--scheme", scheme, *options, "-o", tmp_path / "w.parquet")
        written = pl.read_parquet(tmp_path / "w.parquet")
        assert written.equals(rl.weigh(log, scheme, **settings).to_frame())
