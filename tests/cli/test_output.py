import polars as pl
import pytest

from relisten.cli import output
from relisten.display import text_table


@pytest.mark.parametrize("rows", [0, 2, 3, 7])
def test_a_table_printed_in_pages_has_each_row_once(rows, monkeypatch, capsys):
    monkeypatch.setattr(output, "PAGE_ROWS", 3)
    table = pl.DataFrame({"user": range(rows), "title": ["a\nb"] * rows})
    output.deliver(table, None)
    assert capsys.readouterr().out == text_table(table) + "\n"
