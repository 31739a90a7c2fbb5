import csv
import io
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relisten.formats.cells import Cells, Grid
from relisten.formats.digits import iso_times, parse_as


def rows_of(grid, width):
    return list(zip(*(grid.column(place).as_text() for place in range(width)), strict=True))


def padded(rows, width):
    return [tuple(cell or None for cell in [*row, *[""] * width][:width]) for row in rows]


def cells_of(texts):
    return Cells.of(pl.Series(texts, dtype=pl.String))


@given(
    st.lists(st.lists(st.text('ab,"é ', max_size=90), max_size=5), max_size=12),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_python_writes_is_split_into_the_same_cells(rows, quoting, ending):
    written = io.StringIO()
    csv.writer(written, quoting=quoting, lineterminator=ending).writerows(rows)
    assert rows_of(Grid.of(written.getvalue().encode(), ",", True), 6) == padded(rows, 6)


@given(st.text('aaaa,,,"\n ', max_size=150) | st.text('a,"\n', max_size=8))
def test_any_text_is_split_as_python_does_or_declined(text):
    plain = [line.split(",") for line in text.splitlines()]
    assert rows_of(Grid.of(text.encode(), ",", False), 4) == padded(plain, 4)
    if grid := Grid.of(text.encode(), ",", True):
        assert rows_of(grid, 4) == padded(csv.reader(io.StringIO(text), strict=True), 4)


@pytest.mark.parametrize("block", [b'"a\nb",c\n', b'"a" b,c\n', b'a, "b,c"\n', b'a,"b\n'])
def test_quotes_out_of_place_are_declined(block):
    assert Grid.of(block, ",", True) is None


@given(st.lists(st.text("0123456789" * 3 + ". -", max_size=21), min_size=1, max_size=2))
def test_numbers_are_exact_or_declined(texts):
    if (whole := parse_as(cells_of(texts), pl.Int64())) is not None:
        assert whole.cast(pl.String).fill_null("").to_list() == texts
    if (fractional := parse_as(cells_of(texts), pl.Float64())) is not None:
        assert fractional.to_list() == [float(text) if text else None for text in texts]


def test_plain_numbers_are_not_declined():
    assert parse_as(cells_of(["0", None, "70"]), pl.Int64()).to_list() == [0, None, 70]
    assert parse_as(cells_of(["0.5", "12"]), pl.Float64()).to_list() == [0.5, 12]


@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2299, 12, 31)),
    st.none() | st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes))),
    st.sampled_from("T "),
    st.sampled_from(["minutes", "seconds", "milliseconds", "microseconds"]),
)
def test_iso_times_are_those_of_python(moment, zone, divider, precision):
    text = moment.replace(tzinfo=zone).isoformat(divider, precision).replace("+00:00", "Z")
    for spelled in (text, text[:10]):
        read = datetime.fromisoformat(spelled)
        since = read.replace(tzinfo=read.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
        assert iso_times(cells_of([spelled])).item() == since // timedelta(microseconds=1)


def test_an_offset_may_lack_its_colon_or_its_minutes():
    same = ["11:30Z", "13:00+01:30", "13:00+0130", "06:30-05", "11:30:00.000000+0000"]
    wrong = ["11:30+1", "11:30+013", "11:30+1:30", "11:30+01.30", "11:30+01:300", "11:30+0160"]
    times = iso_times(cells_of([f"1970-01-01T{clock}" for clock in same + wrong])).to_list()
    assert times == [41_400_000_000] * len(same) + [None] * len(wrong)


def test_what_is_no_iso_time_is_null():
    texts = [None, "", "2023-02-29", "2024-13-01", "2024-01-00", "2024-01-01T", "2024-01-01 1:00"]
    texts += [
        f"2024-01-01T{clock}" for clock in ("25:00", "10:60", "10:00:00.", "10:00Zx", "1x:00")
    ]
    assert iso_times(cells_of(texts)).null_count() == len(texts)
    assert parse_as(cells_of(["2024-01-01", "soon"]), pl.Datetime("us")) is None
