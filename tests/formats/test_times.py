from datetime import UTC, datetime

import polars as pl
import pytest

import relisten as rl

MOMENT = datetime(2024, 3, 19, 18, 20, tzinfo=UTC)


def times(cells, name="time", **options):
    frame = pl.DataFrame({"item": range(len(cells)), name: cells})
    return rl.read(frame, **options).events.sort("item")["time"].to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-19T18:20:00Z",
        "2024-03-19 18:20",
        "2024-03-19T23:50:00.000+05:30",
        "2024-03-19 14:20:00 -0400",
        "2024/3/19 18:20:00 UTC",
        "19.03.2024 18:20",
        "3/19/24 6:20 PM",
        "19 Mar 2024, 18:20",
        "Tuesday, March 19th, 2024 at 6:20pm",
        "20240319182000",
        "1710872400",
        "1710872400000.0",
        1710872400_000000,
        1710872400_000000000,
        datetime(2024, 3, 19, 18, 20),
    ],
)
def test_spellings_of_a_time(spelling):
    assert times([spelling]) == [MOMENT]


def test_spellings_may_be_mixed():
    assert times(["2024-03-19T18:20:00Z", "19 Mar 2024 18:20", "1710872400"]) == [MOMENT] * 3
    assert times([1710872400, 1710872400_000]) == [MOMENT] * 2


def test_small_numbers_are_relative():
    assert times([0.0, 90.5]) == [0, 90.5]
    assert times([0, 1500], time_unit="ms") == times([0, 1500], "time_ms") == [0, 1.5]


def test_a_spreadsheets_days():
    serial = [45370 + 1100 / 1440]
    assert times(serial, "date") == times(serial, time_unit="excel") == [MOMENT]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/03/2024"], "--date-order dmy"),
        (["13/02/2024", "02/13/2024"], "day first.*month first"),
        ([45370.5], "--time-unit excel"),
        ([3e10], "--time-unit ms"),
    ],
)
def test_what_the_file_cannot_settle_is_an_error(cells, message):
    with pytest.raises(rl.InputError, match=message):
        times(cells)


def test_the_order_of_day_and_month_holds_for_the_whole_file(save, small_blocks):
    content = "item,date\n" + "a,01/02/2024\n" * 60 + "b,01/13/2024\n"
    assert set(rl.read(save("plays.csv", content)).events["time"].dt.month()) == {1}
    assert times(["01/02/2024"], date_order="dmy")[0].month == 2


def test_equal_rows_are_separate_plays_only_on_a_coarse_clock():
    for time, plays in [("2024-03-19 18:20", 2), ("2024-03-19", 2), ("2024-03-19 18:20:00", 1)]:
        assert len(rl.read(pl.DataFrame({"item": ["a", "a"], "time": [time, time]}))) == plays


def test_a_zero_among_dates_is_no_date():
    log = rl.read(pl.DataFrame({"item": ["a", "b", "c"], "time": [0, 1710872400, 1710872500]}))
    assert log.dropped == {"undated": 1}
