"""Where the records are in a JSON document, and which keys they have."""

from collections.abc import Iterable, Iterator
from typing import Any

from relisten.errors import InputError
from relisten.formats import lastfm, roles, spotify
from relisten.formats.batch import FEEDBACK_KINDS
from relisten.formats.table import MAX_COLUMNS, NotALogError, key
from relisten.formats.values import KINDS

KEY_DEPTH = 3


def records_in(documents: list[Any], origin: str, kind: str | None = None) -> list[Any]:
    """`kind` is that of a page of Last.fm which does not say."""
    records = []
    for document in documents:
        for value in document if isinstance(document, list) else [document]:
            if lastfm.is_page(value):
                records += lastfm.page_records(value, origin, kind)
            elif value is document and isinstance(value, dict):
                records += _unwrapped(value, origin)
            else:
                records += value if isinstance(value, list) else [value]
    if records and not any(isinstance(record, dict) for record in records):
        raise NotALogError(f"{origin} holds no JSON objects. A log has one object for each play.")
    return records


def _unwrapped(document: dict[str, Any], origin: str) -> list[Any]:
    if document.keys() == {"code", "error"}:
        raise InputError(
            f"{origin} holds an error reply, not plays: {str(document['error'])[:200]!r}. "
            "Fetch it again, or remove it."
        )
    for unwrap in (spotify.library_records, lastfm.stats_records, _from_columns, inner_records):
        if (records := unwrap(document)) is not None:
            return records
    return [document]


def _from_columns(document: dict[str, Any]) -> list[Any] | None:
    """The rows of a table that is saved column by column, or as names and rows, as pandas can."""
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if all(name.isdecimal() and isinstance(row, dict) for name, row in document.items()):
        return list(document.values())
    columns = [
        list(cells.values())
        if isinstance(cells, dict) and next(iter(cells), "").isdecimal()
        else cells
        for cells in document.values()
    ]
    if len(columns) < 2 or not all(type(c) is list and len(c) == len(columns[0]) for c in columns):
        return None
    if not columns[0] or any(isinstance(column[0], dict) for column in columns):
        return None
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def inner_records(document: Any) -> list[Any] | None:
    """The records of a wrapper such as {"data": [...]}, or None if `document` is itself one."""
    if not isinstance(document, dict):
        return None
    body = document["payload"] if isinstance(document.get("payload"), dict) else document
    lists = {
        name: value
        for name, value in body.items()
        if isinstance(value, list) and all(isinstance(record, dict) for record in value[:1])
    }
    logs = [name for name, listed in lists.items() if "time" in _roles_in(listed[:1])]
    if not lists or (not logs and "time" in _roles_in([document])):
        return None
    kinds = {name: KINDS[key(name)] for name in lists if KINDS.get(key(name)) in FEEDBACK_KINDS}
    owner = _roles_in([{name: body[name] for name in body if name not in lists}]).get("user")
    records = []
    for name in dict.fromkeys([*logs, *kinds]) or [max(lists, key=lambda name: len(lists[name]))]:
        shared = {"kind": kinds[name]} if name in kinds else {}
        if owner in body and "user" not in _roles_in(lists[name][:1]):
            shared["user"] = body[owner]
        records += [shared | each if isinstance(each, dict) else each for each in lists[name]]
    return records


def _roles_in(records: list[Any]) -> dict[str, str]:
    return roles.usual(key_paths(records))


def key_paths(records: Iterable[Any]) -> list[str]:
    """The keys of `records`, with those of nested objects as `track.name`."""
    keys = Keys()
    keys.add(records)
    return keys.paths()


class Keys:
    """The keys that records have had so far."""

    def __init__(self) -> None:
        self.tree: dict[str, Any] = {}
        """For each key, the tree of its objects, or None if it has held none."""
        self._count = 0

    def add(self, records: Iterable[Any]) -> None:
        for record in records:
            if isinstance(record, dict) and self._count < MAX_COLUMNS:
                self._collect(record, self.tree, 1)

    def paths(self) -> list[str]:
        def under(tree: dict[str, Any], prefix: str) -> Iterator[str]:
            for name, inner in tree.items():
                yield from [prefix + name] if inner is None else under(inner, f"{prefix}{name}.")

        return list(dict.fromkeys(under(self.tree, "")))

    def _collect(self, record: dict[str, Any], tree: dict[str, Any], depth: int) -> None:
        for name, value in record.items():
            if name not in tree:
                tree[name] = None
                self._count += 1
            if type(value) is dict and value and depth < KEY_DEPTH:
                tree[name] = tree[name] or {}
                self._collect(value, tree[name], depth + 1)
