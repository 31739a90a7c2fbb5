import polars as pl
import pytest

from relisten.formats.values import fold, fold_one
from relisten.recommend.directory import Directory


@pytest.mark.parametrize(
    "name", [" Don\u2019t ", "Stra\xdfe", "Bjo\u0308rk", "\u039f\u03a3", "A\u2013B"]
)
def test_a_model_folds_names_as_a_log_does(name):
    assert fold_one(name) == pl.select(fold(pl.lit(name))).item()


def test_a_name_is_found_as_it_is_typed():
    items = {"item": [5, 6], "artist": ["Queen"] * 2, "title": ["Jazz", "Don\u2019t Stop Me Now"]}
    assert Directory.of(pl.DataFrame(items)).codes(["queen - don't stop me now"]).tolist() == [1]
