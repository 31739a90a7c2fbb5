"""Keep text in a CSV from running as a spreadsheet formula, in a way that can be undone.

Text that starts as a formula does gets an apostrophe in front. So does text that looks as if it had
been given one, which is what makes the step reversible.
"""

import polars as pl

_FORMULA = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"^-\d+(\.\d+)?$"


def defuse(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NUMBER)
    return pl.when(risky).then("'" + text).otherwise(text)


def restore(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        column.str.replace(f"^'({_FORMULA})", "${1}")
        for column in rows
        if column.dtype == pl.String and column.str.starts_with("'").any()
    )
