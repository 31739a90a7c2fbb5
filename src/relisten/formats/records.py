"""JSON and JSON Lines: records become rows, and nested keys columns such as `track.name`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from relisten.errors import InputError
from relisten.formats import lastfm, text
from relisten.formats.documents import Keys, inner_records, key_paths, records_in
from relisten.formats.files import File
from relisten.formats.table import CHUNK_ROWS, Chunk, Piece, Table

MAX_DOCUMENT_BYTES = 2 << 30
"""A document is parsed whole. JSON Lines has no such limit."""
SAMPLE_RECORDS = 20

_REMARKS = r"(?:(?://|#|```).*\n)*"
"""Lines that are no JSON, but do not make the file anything else."""

IsDeclared = Callable[[list[str]], bool]
"""Whether these are the columns of a known source, whose other keys need not be looked for."""


def looks_like_json(head: str) -> bool:
    return bool(re.match(_REMARKS + r'\s*(\[\s*([\[{"\]]|$)|\{\s*["}])', head))


def open_json(file: File, head: str, encoding: str, kind: str | None, known: IsDeclared) -> Table:
    """`kind` is what the file's name suggests that its rows are."""
    with _parsing(file.origin):
        sample, is_lines = _first_records(head)
        if sample and not any(map(lastfm.is_page, sample)):
            names = key_paths(sample)
            if is_lines:
                return _open_lines(file, encoding, names if known(names) else None)
            if known(names):
                return Table(file.origin, "json", names, partial(_array_pieces, file, encoding))
        records = records_in(_documents(file, encoding), file.origin, kind)
        return Table(file.origin, "json", key_paths(records), partial(_listed_pieces, records))


def _first_records(head: str) -> tuple[list[Any], bool]:
    """The records that start an array or a series of lines, and whether it is the latter."""
    decoder, records = json.JSONDecoder(), []
    head = re.sub(f"^{_REMARKS}", "", head).lstrip()
    if head.startswith("{"):
        lines = [line for line in head.split("\n", SAMPLE_RECORDS) if line.strip()]
        for line in lines[:SAMPLE_RECORDS]:
            with suppress(ValueError):
                records.append(json.loads(line))
        is_lines = len(lines) > 1 and lines[0].rstrip().endswith("}") and records
        return (records, True) if is_lines and inner_records(records[0]) is None else ([], False)
    at = 1
    with suppress(ValueError):
        while len(records) < SAMPLE_RECORDS:
            record, at = decoder.raw_decode(head, head.index("{", at))
            records.append(record)
    return records, False


def _open_lines(file: File, encoding: str, names: list[str] | None) -> Table:
    def blocks() -> Iterator[bytes]:
        return text.blocks_of(file.origin, text.pieces_of(file, encoding))

    def pieces(wanted: Sequence[str]) -> Iterator[Piece]:
        return (partial(_parse_lines, block, wanted, file.origin) for block in blocks())

    return Table(file.origin, "jsonl", names or _all_keys(blocks(), file.origin), pieces)


def _all_keys(blocks: Iterator[bytes], origin: str) -> list[str]:
    """A key may first appear in the last line. A block with no new one is only skimmed."""
    keys = Keys()
    for block in blocks:
        try:
            msgspec.json.Decoder(_only(keys.tree)).decode_lines(block)
        except (msgspec.MsgspecError, ValueError):
            keys.add(_lines(block, origin))
    return keys.paths()


def _only(tree: dict[str, Any]) -> Any:
    """The type of a record that has no keys but those of `tree`."""
    names = {f"field_{position}": key for position, key in enumerate(tree)}
    fields = [
        (field, _only(tree[key]) | None if tree[key] else msgspec.Raw, None)
        for field, key in names.items()
    ]
    return msgspec.defstruct("Known", fields, rename=names, forbid_unknown_fields=True, gc=False)


def _parse_lines(block: bytes, wanted: Sequence[str], origin: str) -> Chunk:
    with _parsing(origin):
        with suppress(msgspec.MsgspecError, UnicodeError):
            keys = _top_keys(wanted)
            structs = msgspec.json.Decoder(_struct(keys)).decode_lines(block)
            return Chunk(_frame(wanted, _fields(structs, keys)))
        return _parse_listed(_lines(block, origin), wanted)


def _lines(block: bytes, origin: str) -> list[Any]:
    """Each line's value, or None where it is broken."""
    with suppress(msgspec.MsgspecError, UnicodeError):
        return msgspec.json.Decoder().decode_lines(block)
    with text.decoding(origin, "utf-8"):
        lines = block.decode().split("\n")
    records: list[Any] = []
    for line in filter(str.strip, lines):
        try:
            # Unlike msgspec, it takes NaN and Infinity.
            records.append(json.loads(line.rstrip(", \r")))
        except ValueError:
            records.append(None)
    return records


def _array_pieces(file: File, encoding: str, wanted: Sequence[str]) -> Iterator[Piece]:
    """Parse only the wanted keys, which is several times faster than building every record."""
    keys = _top_keys(wanted)
    with _parsing(file.origin):
        try:
            structs = msgspec.json.decode(_content(file, encoding), type=list[_struct(keys)])  # type: ignore[misc]
        except (msgspec.MsgspecError, UnicodeError):
            yield from _listed_pieces(records_in(_documents(file, encoding), file.origin), wanted)
            return
    for start in range(0, len(structs) or 1, CHUNK_ROWS):
        values = _fields(structs[start : start + CHUNK_ROWS], keys)
        yield partial(Chunk, _frame(wanted, values))


def _listed_pieces(records: list[Any], wanted: Sequence[str]) -> Iterator[Piece]:
    for start in range(0, len(records) or 1, CHUNK_ROWS):
        yield partial(_parse_listed, records[start : start + CHUNK_ROWS], wanted)


def _parse_listed(records: list[Any], wanted: Sequence[str]) -> Chunk:
    whole = [record for record in records if isinstance(record, dict)]
    rows = _frame(wanted, lambda key: [record.get(key) for record in whole])
    return Chunk(rows, len(records) - len(whole))


def _content(file: File, encoding: str) -> bytes:
    pieces, size = [], 0
    for piece in text.pieces_of(file, encoding, text.BLOCK_BYTES * 2):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{file.origin} is one JSON document of over {MAX_DOCUMENT_BYTES >> 30} GB. "
                "Save it as JSON Lines, which can be of any size."
            )
    return b"".join(pieces)


def _documents(file: File, encoding: str) -> list[Any]:
    """The values in a file: as a rule one, but pages are also saved one after another."""
    content = _content(file, encoding)
    with suppress(msgspec.MsgspecError, UnicodeError):
        return [msgspec.json.decode(content)]
    with text.decoding(file.origin, encoding):
        source = content.decode()
    decoder, documents, at = json.JSONDecoder(strict=False), [], 0
    while start := re.compile(r"\S").search(source, at):
        document, at = decoder.raw_decode(source, start.start())
        documents.append(document)
    return documents


def _top_keys(wanted: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for name in wanted for key in (name, name.partition(".")[0])))


@cache
def _struct(keys: tuple[str, ...]) -> Any:
    fields = {f"field_{position}": key for position, key in enumerate(keys)}
    try:
        return msgspec.defstruct(
            "Record", [(f, Any, None) for f in fields], rename=fields, gc=False
        )
    except ValueError as error:  # A key with a quote or a control character in it.
        raise msgspec.DecodeError from error


def _fields(structs: list[Any], keys: tuple[str, ...]) -> Callable[[str], list[Any]]:
    """A function from a key to its values. It visits each record once, not once for each key."""
    values = list(chain.from_iterable(map(msgspec.structs.astuple, structs)))
    return lambda key: values[keys.index(key) :: len(keys)]


def _frame(wanted: Sequence[str], values_of: Callable[[str], list[Any]]) -> pl.DataFrame:
    columns = {}
    for name in wanted:
        values = values_of(name)
        if "." in name and _are_null(values):
            top, *path = name.split(".")
            values = values_of(top)
            for key in path:
                values = [value.get(key) if type(value) is dict else None for value in values]
        columns[name] = _series(values)
    return pl.DataFrame(columns)


def _are_null(values: list[Any]) -> bool:
    return values == [None] * len(values)  # Stops at the first value, and is quick over nulls.


def _series(values: list[Any]) -> pl.Series:
    """A typed column where the values agree in type, and text where they do not."""
    if _are_null(values):
        return pl.Series(dtype=pl.String).clear(len(values))
    first = next(value for value in values if value is not None)
    if dtype := _DTYPES.get(type(first)):
        with suppress(OverflowError, TypeError, UnicodeError):
            return pl.Series(values, dtype=dtype)
    return pl.Series(list(map(_spelled, values)), dtype=pl.String)


_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def _spelled(value: Any) -> str | None:
    if isinstance(value, list):  # Such as the artists of a track.
        return ", ".join(_spelled(each) or "" for each in value if not isinstance(each, list))
    if isinstance(value, dict):
        return _spelled(value["name"]) if isinstance(value.get("name"), str) else None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half of a surrogate pair is no text.
    return None if value is None or value != value else str(value).removesuffix(".0")


@contextmanager
def _parsing(origin: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{origin} nests JSON hundreds of levels deep, as no log does.") from None
    except ValueError as error:
        raise text.UnreadableError(
            f"{origin} is not valid JSON ({error}). If it is cut short, get it again."
        ) from error
