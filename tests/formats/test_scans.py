import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relisten.formats import scans
from relisten.formats.times import Clock


@pytest.mark.parametrize(
    "form",
    ["%FT%TZ", "%F %T", "%FT%T%.3fZ", "%F %T%.9f", "%FT%T%.6f+0530", "%F %T-04:00", "%F %T+02"],
)
def test_scanned_times_are_those_of_polars(form, monkeypatch):
    random = np.random.default_rng(0)
    moments = pl.Series(random.integers(-2.4e18, 4.3e18, 3000), dtype=pl.Datetime("ns"))
    cells = moments.dt.to_string(form).to_list()
    for row in range(1, len(cells), 2):
        at = random.integers(len(cells[row]))
        cells[row] = cells[row][:at] + random.choice([*"012369 x"]) + cells[row][at + 1 :]
    cells += [f"{day}{cells[0][10:]}" for day in ("2000-02-29", "1900-02-29", "2023-04-31")]
    columns = [pl.Series(each) for each in (cells, [None, *cells], [*cells, "2024-03-09"])]
    expected = [Clock().read(column).to_list() for column in columns]

    monkeypatch.setattr("relisten.formats.times.SCANNED_ROWS", 1)
    assert [Clock().read(column).to_list() for column in columns] == expected
    assert scans.times_like_first(columns[0]).count() > 1500


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("007+- \t", max_size=4), st.sampled_from(["{}\n", "1,{}", '1\n"{}",1']))
def test_a_cell_that_a_number_would_respell_is_found(cell, line):
    as_number = pl.read_csv(f"a\n{cell}\n".encode(), schema={"a": pl.Int64}, ignore_errors=True)
    if (number := as_number["a"].first()) is not None and str(number) != cell.strip():
        assert scans.may_respell_ids(line.format(cell).encode(), ",")


def test_dates_and_plain_numbers_respell_nothing():
    assert not scans.may_respell_ids(b"0,-7,2024-03-09 08:05:00+01:00,0.5, 10\n", ",")
    assert not scans.may_respell_ids(b"1\t\t0\n", "\t")
