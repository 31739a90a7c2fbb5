import polars as pl
import pytest


@pytest.fixture
def plays(tmp_path):
    rows = {"user": 1, "item": 1, "time": [0, 600], "c, d": "z"}
    pl.DataFrame(rows).write_csv(path := tmp_path / "plays.csv")
    return path


def test_a_column_name_keeps_its_commas(cli, plays):
    assert "c, d" in cli("groups", plays, "--context=c, d", "--by=c, d").out


def test_loves_takes_its_schemes_as_compare_does(cli, plays):
    assert "not 'nope'" in cli("loves", plays, "--schemes=log,nope", status=1).err


def test_a_curve_says_when_there_are_no_skips(cli, plays):
    assert "only the prior" in cli("curve", plays, "--preset=paper").err
    assert "only the prior" not in cli("curve", plays, "--skips=gaps", "--threshold=700").err
