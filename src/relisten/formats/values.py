"""Cells to ids, numbers, durations and flags. What cannot be read becomes null."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial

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
_PLAIN_PUNCTUATION = dict(
    zip("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---", strict=True)
)
_PLAIN_TRANSLATION = str.maketrans(_PLAIN_PUNCTUATION)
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
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:  # Bytes that are no text, such as a UUID.
        return column.bin.encode("hex")


def as_names(column: pl.Series) -> pl.Series:
    """Text without the spaces around it, and null if that leaves nothing."""
    text = as_text(column)
    if not text.count():
        return text
    text = text.str.strip_chars()
    return text.replace("", None) if text.str.len_bytes().min() == 0 else text


def as_labels(column: pl.Series) -> pl.Series:
    """Text, and null for a blank. Ids are many, so they are trimmed when each is left only once."""
    text = as_text(column)
    return as_names(text) if (text < "!").any() else text


def as_ids(column: pl.Series) -> pl.Series:
    """Integers or text. Whole numbers in floating point, as pandas leaves them, are integers."""
    if column.dtype.is_integer():
        return column
    if column.dtype.is_numeric():
        numbers = column.fill_nan(None) if column.dtype.is_float() else column
        whole = numbers.cast(pl.Int64, strict=False)
        if whole.null_count() == numbers.null_count() and (whole == numbers).all():
            return whole
    return as_labels(column)


def fold(name: pl.Expr) -> pl.Expr:
    """A name without its letter case, Unicode form, outer spaces and typographer's marks."""
    plain = _beyond_ascii(name).str.normalize("NFKC").str.replace_many(_PLAIN_PUNCTUATION)
    # Going through upper case folds ß and the final sigma too.
    return pl.coalesce(plain.str.to_uppercase(), name).str.strip_chars().str.to_lowercase()


def fold_one(name: str) -> str:
    """`fold` for one name. It does not use Polars' threads, which do not survive a fork."""
    plain = unicodedata.normalize("NFKC", name).translate(_PLAIN_TRANSLATION)
    return plain.upper().strip().lower()


def tidy(name: pl.Expr) -> pl.Expr:
    """A name without outer spaces, and with its accents composed."""
    return pl.coalesce(_beyond_ascii(name).str.normalize("NFC"), name).str.strip_chars()


def _beyond_ascii(name: pl.Expr) -> pl.Expr:
    """Null for ASCII, which has only one form: finding that out by normalising it is slow."""
    return pl.when(name.str.len_bytes() > name.str.len_chars()).then(name)


def are_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    return column.drop_nulls().head(100).cast(pl.Float64, strict=False).count() > 0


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


def as_numbers(column: pl.Series, decimal: str = ".") -> pl.Series:
    """Integers if all are, or else finite floats. Text may have marks between its thousands."""
    if column.dtype.is_integer():
        return column
    if column.dtype.is_numeric():
        return within(column.cast(pl.Float64).fill_nan(None), -1e300, 1e300)
    text = as_text(column)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole
    plain = (text if decimal == "." else whole).cast(pl.Float64, strict=False)
    return as_numbers(retry(plain, text, partial(_from_local_spelling, decimal=decimal)))


def decimal_mark(column: pl.Series, unit: str) -> str:
    """Which of 1,234 and 1.234 is a fraction: by the other times played, or by plausibility."""
    if column.dtype != pl.String:
        return "."
    text = column.str.strip_chars()
    for mark, other in (".,", ",."):
        if text.str.contains(
            rf"[{mark}](\d\d?|\d{{4,}})$|(^0|\d{{4}})[{mark}]|[{other}]\d{{3}}[{mark}{other}]"
        ).any():
            return mark
    if MICROSECONDS[unit] < MICROSECONDS["s"]:  # Nobody plays for 1.234 ms,
        return "," if text.str.contains(r"\.\d{3}$").any() else "."
    return "," if text.str.contains(r"\d\d,\d{3}$").any() else "."  # or for 201,000 s.


def _from_local_spelling(text: pl.Series, decimal: str) -> pl.Series:
    plain = text.str.normalize("NFKC").str.strip_chars().str.replace("\N{MINUS SIGN}", "-")
    thousands = "[, ']" if decimal == "." else "[. ']"
    is_grouped = plain.str.contains(rf"^-?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{decimal}]\d+)?$")
    ungrouped = plain.str.replace_all(thousands, "").zip_with(is_grouped, plain)
    return ungrouped.str.replace(",", ".").cast(pl.Float64, strict=False)


def as_seconds(column: pl.Series, unit: str, decimal: str = ".") -> pl.Series:
    """Durations, from numbers in `unit`, numbers with a unit of their own, or as 3:21."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_temporal():
        column = as_text(column)
    seconds = as_numbers(column, decimal).cast(pl.Float64)
    if unit != "s":
        seconds = seconds * MICROSECONDS[unit] / 1e6
    return seconds if column.dtype.is_numeric() else retry(seconds, column, _from_spelled_duration)


def _from_spelled_duration(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars().str.to_lowercase()
    # A spreadsheet stores 0:03:21 as a time on its day 0.
    clock = text.str.extract_groups(r"^(?:(?:0 days |1899-12-3\d )?(\d+):)?(\d+):(\d\d(?:\.\d+)?)$")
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
    # As a rule one word fills most rows, and comparing is cheaper than hashing.
    usual = text.head(100).drop_nulls().mode().head(1)
    others = text.ne_missing(usual.first()).arg_true()
    spellings = pl.concat([usual, text[others]]).drop_nulls().unique(maintain_order=True)
    places = pl.repeat(0 if len(usual) else None, len(text), dtype=pl.UInt32, eager=True)
    places.scatter(others, text[others].cast(pl.Enum(spellings)).to_physical().cast(pl.UInt32))
    words = spellings.str.to_lowercase().str.replace_all(f"[^a-z{keep}]", "")
    if keep:
        words = words.str.strip_suffix(".")
    found = words.replace_strict(meanings, default=None, return_dtype=dtype)
    return found.cast(dtype).gather(places).alias(column.name)
