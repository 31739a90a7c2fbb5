import polars as pl
import pytest

import relisten as rl


def listened(**columns):
    plays = pl.DataFrame({"item": [1, 2, 3], "time": [0, 30, 61]} | columns)
    return rl.read(plays).events["listened"].to_list()


def test_the_best_evidence_decides_what_is_a_listen():
    played, skipped = [29_999, 30_000, None], [False, True, True]
    assert listened() == [True, True, True]
    assert listened(skipped=skipped) == [True, False, False]
    assert listened(skipped=skipped, ms_played=played) == [False, True, False]
    assert listened(ms_played=played, listened=[1, 0, 0]) == [True, False, False]


def test_a_period_keeps_the_gap_skips_of_a_filtered_log():
    plays = pl.DataFrame({"item": ["a", "b", "b", "c", "d"], "time": [0, 10, 200, 400, 410]})
    log = rl.filter_log(rl.read(plays, skips="gaps"), max_listens=1)
    assert log.events["listened"].to_list() == [False, False, True]
    assert log.between(stop=405_000_000).events["listened"].to_list() == [False, True]


def test_gap_skips_end_each_user_and_each_period_with_a_listen():
    plays = pl.DataFrame({"user": [1, 1, 1, 2], "item": [1, 2, 3, 1], "time": [0, 30, 61, 62]})
    log = rl.read(plays, skips="gaps")
    assert log.events["listened"].to_list() == [False, True, True, True]
    assert log.between(stop=10**6).events["listened"].to_list() == [True]
    split = plays.with_columns(split=pl.Series(["train", "test", "test", "test"]))
    assert rl.read(split, skips="gaps").events["listened"].all()


def test_duplicates_collapse_to_the_longest_play_unless_kept():
    plays = pl.DataFrame({"item": [1, 2, 1], "time": [5, 5, 5], "ms_played": [900, 900, 90_000]})
    log = rl.read(plays)
    assert sorted(log.events.select("item", "listened").rows()) == [(1, True), (2, False)]
    assert log.dropped == {"duplicate": 1}
    assert len(rl.read(plays, duplicates="keep")) == 3


def test_overlapping_files_keep_the_greatest_multiplicity(tmp_path):
    (tmp_path / "a.csv").write_text("item,time\nx,5\nx,5\ny,6\n")
    (tmp_path / "b.csv").write_text("item,time\nx,5\nx,5\nx,5\ny,6\n")
    log = rl.read(tmp_path, duplicates="keep")
    assert log.events["item"].to_list() == ["x", "x", "x", "y"]


@pytest.mark.parametrize(
    "ids", [[7, 1234567890123456789], ["007", "7"], ["1", "NA"], ["1", "9999999999999999999"]]
)
def test_ids_in_text_survive(tmp_path, ids):
    (tmp_path / "a.csv").write_text("user,item,time\n" + "".join(f"{i},{i},1\n" for i in ids))
    log = rl.read(tmp_path / "a.csv")
    assert log.users.to_list() == log.items.to_list() == ids


@pytest.mark.parametrize("ids", [pl.Series(["1", "2"]), pl.Series([1, 2**64 - 1], dtype=pl.UInt64)])
def test_typed_ids_keep_their_type(ids):
    assert rl.read(pl.DataFrame({"item": ids, "time": [1, 2]})).items.equals(ids, check_dtypes=True)


def test_names_match_across_case_and_unicode_form_but_not_across_the_dash():
    artist = ["Bjo\u0308rn", "Björn", "Björn", "BJÖRN", "A - B", "A"]
    title = ["Straße", "Straße", "Straße", "STRASSE", "C", "B - C"]
    log = rl.read(pl.DataFrame({"artist": artist, "title": title, "time": range(6)}))
    assert log.events["playcount"].to_list() == [0, 1, 2, 3, 0, 0]
    assert log.catalogue.row(-1) == ("Björn - Straße", "Björn", "Straße")


def test_many_ids_across_many_frames():
    frames = [pl.DataFrame({"item": range(n, 3000, n), "time": n}) for n in (1, 2, 3)]
    counts = dict(rl.read(frames).events["item"].value_counts().rows())
    assert counts == {item: sum(item % n == 0 for n in (1, 2, 3)) for item in range(1, 3000)}


@pytest.mark.parametrize(
    "option", [{"skips": "x"}, {"threshold": float("nan")}, {"duplicates": 1}, {"usr": "item"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(rl.ParameterError, match=next(iter(option))):
        rl.read(pl.DataFrame({"item": [1], "time": [1]}), **option)


@pytest.mark.parametrize("times", [[9, 9, 5, 2, 2, 2], [9, 5, 5, 6, 5, 1], [3] * 6])
def test_ties_in_time_keep_their_order_also_with_the_newest_first(times):
    plays = pl.DataFrame({"item": [4, 1, 5, 0, 3, 2], "time": times})
    in_order = plays.sort("time", maintain_order=True)["item"]
    assert rl.read(plays).events["item"].to_list() == in_order.to_list()


def test_context_may_be_called_row():
    plays = pl.DataFrame({"item": "a", "time": [1, 1, 2], "row": [7, 8, 9]})
    assert rl.read(plays, context="row").events["row"].to_list() == [7, 9]
