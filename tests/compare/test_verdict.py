import polars as pl
import pytest

from relisten.compare.verdict import verdict

WORSE, LEVEL, BETTER = (-0.02, -0.03, -0.01, 0.001), (0.01, -0.01, 0.03, 0.4), (0.02, 0.01, 0.03, 0)


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({}, "Only a was tried on repeats"),
        ({"b": LEVEL, "c": LEVEL}, "no measurable difference on repeats between a, which led"),
        ({"b": WORSE}, "is 0.0200 above that of the next, b (95% interval 0.0100 to 0.0300)."),
        ({"b": WORSE, "c": LEVEL}, "better than b, with no measurable difference from c."),
        (dict.fromkeys("bcde", WORSE) | {"f": LEVEL}, "better than 4 of the 5 others"),
        ({"b": WORSE, "c": BETTER}, "a led on validation, but did measurably worse than c"),
        ({"b": LEVEL, "ACT-R": BETTER}, "and b; the simple baseline ACT-R does measurably better"),
    ],
)
def test_the_verdict_says_what_the_tests_found(others, expected):
    rows = [
        ("repeat", "a", name, "baseline" if name == "ACT-R" else "paper", *numbers)
        for name, numbers in ({"a": (0.0, 0.0, 0.0, 1.0)} | others).items()
    ]
    columns = ["target", "against", "method", "group", "difference", "low", "high", "p"]
    assert expected in verdict(pl.DataFrame(rows, columns, orient="row"))
