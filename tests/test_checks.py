"""A value of the wrong type gets an error that names its parameter."""

import numpy as np
import polars as pl
import pytest

import relisten as rl

FRAME = pl.DataFrame({"user": [1, 1], "item": [1, 2], "time": [0, 600]})
MISTAKES = {
    "log must": lambda log: rl.Surface.fit(log).score("plays.csv"),
    "playcount and recency": lambda log: rl.Surface.fit(log).lookup([1, 2], [1, 2, 3]),
    "a and b": lambda log: rl.hdi("many", 2),
    "preset .* not a DataFrame": lambda log: rl.playcount_curve(log, preset=FRAME),
    "scheme": lambda log: rl.weigh(log, np.array(["log", "linear"])),
    "count_skips": lambda log: rl.weigh(log, count_skips="no"),
    "drop_single_listens": lambda log: rl.filter_log(log, drop_single_listens="False"),
    "cohort": lambda log: rl.loves(log, cohort="no"),
    "scheme .* not 3": lambda log: rl.loves(log, schemes=3),
    "context": lambda log: rl.read(FRAME, context=2),
    "encoding": lambda log: rl.read(FRAME, encoding=None),
    "A path": lambda log: rl.write(log, None),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_parameter_is_named(message):
    with pytest.raises(rl.ParameterError, match=message):
        MISTAKES[message](rl.read(FRAME))
