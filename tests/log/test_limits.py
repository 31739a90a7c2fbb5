import polars as pl

import relisten as rl


def limits(users, items, listened=True):
    rows = pl.DataFrame({"user": users, "item": items})
    log = rl.read(rows.with_columns(time=pl.int_range(pl.len()), listened=listened))
    return " ".join(rl.inspect(log).limits)


def test_a_sound_log_has_no_limits():
    half = pl.int_range(pl.len()) % 2 == 0
    assert limits([*range(10)] * 6, [item for item in (1, 2, 1) for _ in range(20)], half) == ""


def test_each_weakness_is_named():
    found = limits([0] * 30 + [*range(1, 10)], range(39))
    for finding in (
        "no skips",
        "1 of 10 supply",
        "100% have one user",
        "0.0% of the events repeat",
    ):
        assert finding in found
    assert "one listener" in limits([1, 1], [1, 1])
