"""Cells to ids, numbers, durations and flags. What cannot be read becomes null."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from relisten.formats.options import MICROSECONDS

MISSING = ["", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>", "\\n"]
"""How "unknown" is spelled in a column of times, numbers or flags. An id is never missing so."""

FLAGS = {
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso"], False),
}
KINDS = {
    spelling: kind
    for kind, spellings in {
        "play": "play plays played listen listens listened scrobble scrobbled stream eventplay",
        "skip": "skip skips skipped",
        "love": "love loves loved like likes liked favourite favorite favourited favorited fav "
        "heart save saved thumbsup thumbup",
        "unlove": "unlove unloves unloved unlike unlikes unliked unfavourite unfavorite unsave",
        "ban": "ban bans banned dislike dislikes disliked hate hated thumbsdown thumbdown",
        "unban": "unban unbans unbanned undislike undislikes undisliked unhate",
    }.items()
    for spelling in spellings.split()
}
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
UNIT_WORDS = {
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], "ms"),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], "min"),
    **dict.fromkeys(["h", "hour", "hours"], "h"),
}


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name mentions."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    plain = name.lower()
    found = next((UNIT_WORDS[word.lower()] for word in words if word.lower() in UNIT_WORDS), None)
    return found or ("ms" if plain.startswith("ms") or plain.endswith("ms") else None)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_names(column: pl.Series) -> pl.Series:
    """Text without the spaces around it, and null if that leaves nothing."""
    text = as_text(column).str.strip_chars()
    return text.replace("", None) if text.str.len_bytes().min() == 0 else text


def as_ids(column: pl.Series) -> pl.Series:
    """Integers or text. Whole numbers in floating point, as pandas leaves them, are integers."""
    if column.dtype.is_integer():
        return column
    if column.dtype.is_numeric():
        numbers = column.fill_nan(None) if column.dtype.is_float() else column
        whole = numbers.cast(pl.Int64, strict=False)
        if whole.null_count() == numbers.null_count() and (whole == numbers).all():
            return whole
    return as_names(column)


def fold(name: pl.Expr) -> pl.Expr:
    """A name without its letter case, Unicode form and outer spaces."""
    # Going through upper case folds ß and the final sigma too.
    return name.str.normalize("NFKC").str.strip_chars().str.to_uppercase().str.to_lowercase()


def as_context(column: pl.Series) -> pl.Series:
    return as_names(column) if column.dtype == pl.String else column


def are_numbers(column: pl.Series) -> bool:
    return not column.dtype.is_temporal() and as_numbers(column.drop_nulls().head(100)).count() > 0


def is_missing(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).is_null()
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return column.is_null()
    return as_text(column).str.strip_chars().str.to_lowercase().fill_null("").is_in(MISSING)


def within(numbers: pl.Series, least: float, most: float) -> pl.Series:
    """`numbers`, with null for those out of range."""
    if not numbers.count() or least <= numbers.min() <= numbers.max() <= most:  # type: ignore[operator]
        return numbers
    return numbers.set(~numbers.is_between(least, most).fill_null(True), None)


def retry(read: pl.Series, cells: pl.Series, reread: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Fill the gaps that a fast reading left by giving those cells to a thorough one."""
    if read.null_count() == cells.null_count():
        return read
    gaps = (read.is_null() & cells.is_not_null()).arg_true()
    return read.clone().scatter(gaps, reread(cells.gather(gaps)).cast(read.dtype))


def as_numbers(column: pl.Series) -> pl.Series:
    """Integers if all are, or else finite floats."""
    if column.dtype.is_integer():
        return column
    if not column.dtype.is_numeric():
        column = as_text(column)
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == column.null_count():
            return whole
    numbers = retry(column.cast(pl.Float64, strict=False), column, _from_local_spelling)
    return within(numbers.fill_nan(None), -1e300, 1e300)


def _from_local_spelling(text: pl.Series) -> pl.Series:
    """Numbers with spaces, thousands marks or a decimal comma."""
    plain = text.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    number = pl.first()
    grouped = r"^-?[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"
    return (
        plain.to_frame()
        .select(
            pl.when(number.str.contains(grouped % ("[, ']", r"\.")))
            .then(number.str.replace_all("[, ']", ""))
            .when(number.str.contains(grouped % ("[. ']", ",")))
            .then(number.str.replace_all("[. ']", "").str.replace(",", ".", literal=True))
            .otherwise(number.str.replace(",", ".", literal=True))
            .cast(pl.Float64, strict=False)
        )
        .to_series()
    )


def as_seconds(column: pl.Series, unit: str) -> pl.Series:
    """Durations, from numbers in `unit`, numbers with a unit of their own, or as 3:21."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype == pl.Datetime:
        column = column.dt.time()  # A spreadsheet stores 0:03:21 as a time on its day 0.
    seconds = as_numbers(column).cast(pl.Float64)
    if unit != "s":
        seconds = seconds * MICROSECONDS[unit] / 1e6
    return seconds if column.dtype.is_numeric() else retry(seconds, column, _from_spelled_duration)


def _from_spelled_duration(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars().str.to_lowercase()
    clock = text.str.extract_groups(r"^(?:(?:0 days )?(\d+):)?(\d+):(\d\d(?:\.\d+)?)$")
    hours, minutes, seconds = clock.struct.unnest().cast(pl.Float64, strict=False)
    amount, word = text.str.extract_groups(r"^([\d.,]+)\s*([a-z]+)$").struct.unnest()
    factors = {word: MICROSECONDS[unit] / 1e6 for word, unit in UNIT_WORDS.items()}
    factor = word.replace_strict(factors, default=None, return_dtype=pl.Float64)
    from_clock = 3600 * hours.fill_null(0) + 60 * minutes + seconds
    return from_clock.fill_null(as_numbers(amount) * factor)


def as_flags(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column
    if column.dtype.is_numeric():
        return (column == 1).set(((column != 0) & (column != 1)).fill_null(False), None)
    return look_up(column, FLAGS, pl.Boolean, keep="0-9.\\-")


def look_up(
    column: pl.Series,
    meanings: Mapping[str, object],
    dtype: type[pl.DataType] = pl.String,
    keep: str = "",
) -> pl.Series:
    """The meaning of each word, whatever its case and punctuation."""
    text = as_text(column)
    spellings = text.unique().drop_nulls()
    words = spellings.str.to_lowercase().str.replace_all(f"[^a-z{keep}]", "")
    if keep:
        words = words.str.strip_suffix(".")
    found = words.replace_strict(meanings, default=None, return_dtype=dtype)
    return text.replace_strict(spellings, found, default=None, return_dtype=dtype).cast(dtype)
