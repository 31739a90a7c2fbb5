import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relisten as rl
from tests import reference


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 9), st.integers(3, 200))
def test_playcount_and_recency_equal_the_reference(seed, rows, users, items):
    plays = reference.random_plays(seed, rows, users, items)
    assert rl.read(plays).events.to_dicts() == reference.history(plays)


@pytest.mark.usefixtures("tiny_partitions")
def test_partitions_change_nothing():
    plays = reference.random_plays(1, rows=900, users=40)
    log = rl.read(plays)
    assert len(log.partitions) > 10
    assert log.events.to_dicts() == reference.history(plays)


def test_equal_times_keep_their_input_order():
    rng = np.random.default_rng(0)
    plays = pl.DataFrame({"item": rng.permutation(500), "time": rng.integers(5, size=500)})
    in_order = plays.sort("time", maintain_order=True)
    assert rl.read(plays).events["item"].to_list() == in_order["item"].to_list()


def test_a_cut_forgets_what_is_outside_it():
    plays = reference.random_plays(2)
    start, stop = plays["time"].sort()[[100, 300]]
    inside = plays.filter(pl.col("time").is_between(start, stop, closed="left"))
    cut = rl.read(plays).between(start * 10**6, stop * 10**6)
    assert cut.events.to_dicts() == reference.history(inside)
