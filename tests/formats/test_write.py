import csv
import io

import polars as pl
import pytest

import relisten as rl
from relisten.errors import OutputError
from relisten.formats.write import check_writable, csv_text, write_table

TEXTS = ["=1+1", "'=1", "''@x", "+44", "-x", "'tis", "007", "NA", 'a,"b"\nc', "é\tb"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.parquet", "a.json", "a.jsonl.zst"])
def test_a_log_reads_back_unchanged(tmp_path, name, tiny_partitions):
    rows = pl.DataFrame({"user": TEXTS, "artist": TEXTS, "title": TEXTS[::-1]}).with_columns(
        time=pl.lit("2024-03-09 18:20"), played=pl.int_range(10) * 7.5, kind=pl.lit("play")
    )
    log = rl.read(pl.concat([rows] * 6 + [rows.with_columns(time=None, kind=pl.lit("love"))]))
    rl.write(log, tmp_path / name)
    again = rl.read(tmp_path / name)
    assert (len(again), again.dropped) == (60, {})
    for table in ("events", "feedback", "catalogue"):
        assert getattr(again, table).equals(getattr(log, table))


def test_relative_times_read_back(tmp_path):
    log = rl.read(pl.DataFrame({"item": [1, 2], "time": [0.000001, 26e6]}))
    rl.write(log, tmp_path / "a.csv")
    assert rl.read(tmp_path / "a.csv").events.equals(log.events)


def test_no_cell_starts_a_formula():
    text = csv_text(pl.DataFrame({"=name": [*TEXTS, "\t=1", "\r=1"], "number": -1}))
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in rows)
    assert rows[1] == ["'=1+1", "-1"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_failed_write_leaves_the_old_file(save, name):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise rl.InputError("half way")

    path = save(name, "old")
    with pytest.raises(rl.InputError, match="half way"):
        write_table(frames(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["a.txt", "missing/a.csv"])
def test_a_bad_destination_is_found_before_the_work(tmp_path, name):
    with pytest.raises(OutputError):
        check_writable(tmp_path / name)
