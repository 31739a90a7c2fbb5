"""Which column of a table is the user, which the item, and so on."""

import re
from collections.abc import Sequence

import polars as pl

from relisten.errors import InputError
from relisten.formats import values
from relisten.formats.layout import Layout
from relisten.formats.options import ROLES, Columns, option
from relisten.formats.table import NotALogError, Table, key

_THINGS = "item track song product video movie venue poi place article content recording episode"
USUAL_NAMES = {
    role: names.split()
    for role, names in {
        "user": "user userid uid username listener listenerid customerid customer householdid "
        "householdkey memberid member accountid account visitorid visitor clientid personid person "
        "profileid subscriberid useridx userkey userno",
        "item": " ".join(f"{thing}id" for thing in _THINGS.split())
        + " item iid tracksid producttrackid itemidx itemkey trackuri sku stockcode asin isrc "
        "product video movie venue",
        "artist": "artist artistname artists artistnames trackartist performer band albumartist",
        "title": "title tracktitle songtitle trackname songname track song recordingname",
        "time": "timestamp ts time uts datetime playedat listenedat tslisten starttime startedat "
        "eventtime eventtimestamp unixtime unixtimestamp epoch utctime timeutc timestamputc "
        "datetimeutc playedatutc timems timestampms tsms times timestamps date playdate playedon "
        "dateplayed listendate scrobbletime scrobbledat lovedat likedat dateutc eventdate "
        "transactiontimestamp invoicedate orderdate createdat created at when start",
        "listened": "listened y listen islisten islistened",
        "played": "played msplayed playedms secondsplayed playedseconds secplayed playeds "
        "playedsec playedsecs listeningtime listentime timeplayed playtime playtimems playms "
        "durationplayed playduration playdurationms listenduration listenedms listenedseconds "
        "secondslistened mslistened minutesplayed playedminutes playseconds watchtime",
        "skipped": "skipped skip isskip isskipped wasskipped",
        "kind": "kind eventtype event action feedback feedbacktype interactiontype type",
        "split": "split set",
        "love": "loved liked isloved isliked love like",
        "occurrence": "occurrence",
    }.items()
}
"""For each role, the keys of the names that it usually has, the likeliest first."""

_FAMILIAR = frozenset(name for names in USUAL_NAMES.values() for name in names)


def familiarity(cells: Sequence[str], columns: Columns, layouts: Sequence[Layout]) -> int:
    """How much a row looks like a header: the number of known column names in it."""
    keys = {_usual_key(cell) for cell in cells[:200]}
    named = {key(name) for name in columns.named().values()}
    declared = max((len(each.signature) for each in layouts if fits(each, cells)), default=0)
    return len(keys & _FAMILIAR) + 2 * len(keys & named) + declared


def fits(layout: Layout, names: Sequence[str]) -> bool:
    if layout.headerless and tuple(names) == layout.headerless.names:
        return True
    return bool(layout.signature) and all(find(names, each) for each in layout.signature)


def find(names: Sequence[str], wanted: str) -> str | None:
    """The column called `wanted`, or called any of "this|that"."""
    if wanted in names:
        return wanted
    by_key = {key(name): name for name in reversed(names)}
    return next((by_key[key(each)] for each in wanted.split("|") if key(each) in by_key), None)


def assign(table: Table, layout: Layout, columns: Columns) -> dict[str, str]:
    """For each role and helper that the table has, its column."""
    if layout.columns:
        declared = {role: find(table.names, name) for role, name in layout.columns.items()}
        found = {role: name for role, name in declared.items() if name}
    else:
        found = _usual(table.names)
    named = {
        role: name
        for role, wanted in columns.named().items()
        if (name := _named(table, found, role, wanted, bool(layout.columns)))
    }
    taken = set(named.values()) if not layout.columns else set()
    names_of_item = {found.get("artist"), named.get("artist")}
    roles = {role: name for role, name in found.items() if name not in taken} | named
    if "item" in named and (named["item"] in names_of_item or not _is_track_id(named["item"])):
        roles = {r: name for r, name in roles.items() if r in named or r not in ("artist", "title")}
        if named["item"] in names_of_item:
            roles["artist"] = roles.pop("item")
            roles.pop("title", None)
    elif "item" not in named and "title" in named:
        roles.pop("item", None)
    if "title" in roles and not {"item", "artist"} & roles.keys():
        roles["item"] = roles.pop("title")
    return roles


def confirm(roles: dict[str, str], rows: pl.DataFrame, columns: Columns) -> dict[str, str]:
    """Give up the guesses that the first rows do not bear out. Not every `type` is a kind."""
    roles = dict(roles)
    readers = {
        "kind": lambda cells: values.look_up(cells, values.KINDS),
        "split": lambda cells: values.look_up(cells, values.SPLITS),
        "listened": values.as_flags,
        "love": values.as_flags,
    }
    for role, read in readers.items():
        if role in roles and role not in columns.named() and key(roles[role]) != "listened":
            cells = rows[roles[role]]
            known = 0 if cells.dtype.is_nested() else read(cells).count()
            if not known or (role != "kind" and 2 * known < cells.count()):
                del roles[role]
    if key(roles.get("played", "")) == "played" and not columns.played and "listened" not in roles:
        cells = rows[roles["played"]].drop_nulls()
        if len(cells) and values.as_flags(cells.head(1000)).null_count() == 0:
            roles["listened"] = roles.pop("played")
    if "clock" in roles:
        clock = values.as_text(rows[roles["clock"]].drop_nulls().head(100))
        if clock.str.contains(r"^\s*\d\d?:\d\d|^1899-12-3").any():
            roles["time"] = roles["day"]
        else:
            del roles["clock"]
        del roles["day"]
    if {"item", "artist", "title"} <= roles.keys() and not columns.item:
        item, artist, title = (values.as_text(rows[roles[r]]) for r in ("item", "artist", "title"))
        label = pl.select(pl.concat_str(artist, title, separator=" - ", ignore_nulls=True))
        if len(item) and item.eq_missing(label.to_series()).all():
            del roles["item"]  # It is how relisten writes an item that is known by its names.
    return roles


def require(table: Table, roles: dict[str, str], needs_time: bool) -> None:
    has_item = bool({"item", "artist", "title"} & roles.keys())
    missing = ["item"] * (not has_item) + ["time"] * (needs_time and "time" not in roles)
    if not missing:
        return
    advice = f"Name it with {option(missing[0], 'COLUMN')}."
    if table.container in ("csv", "tsv") and not _usual(table.names):
        advice += " If the file has no header, number the columns: --user 1 --item 2 --time 3."
    # A table of users and items is meant as a log, so it is never passed over in silence.
    error = InputError if has_item and "user" in roles else NotALogError
    raise error(
        f"{table.origin} has no {' and no '.join(missing)} column that is known by its name. "
        f"{listing(table)} {advice}"
    )


def listing(table: Table) -> str:
    shown = ", ".join(repr(name[:40]) for name in table.names[:30])
    return f"Its columns are {shown}{', ...' * (len(table.names) > 30)}."


def _usual_key(name: str) -> str:
    """Without the remark in `Time (UTC)`."""
    return key(re.sub(r"\s*[(\[][^()\[\]]*[)\]]\s*$", "", name[:200]))


def _usual(names: Sequence[str]) -> dict[str, str]:
    by_key = {_usual_key(name.rpartition(".")[2]): name for name in reversed(names) if "." in name}
    by_key |= {_usual_key(name): name for name in reversed(names)}
    found = {}
    for role, usual in USUAL_NAMES.items():
        if name := next((by_key[each] for each in usual if each in by_key), None):
            found[role] = name
    if not {"item", "artist", "title"} & found.keys() and "artistid" in by_key:
        found["item"] = by_key["artistid"]
    if "title" not in found and "artist" in found and "name" in by_key:
        found["title"] = by_key["name"]
    if found.get("time") == by_key.get("time") and {"date", "time"} <= by_key.keys():
        found |= {"day": by_key["date"], "clock": by_key["time"]}
    return found


def _named(
    table: Table, found: dict[str, str], role: str, wanted: str, declared: bool
) -> str | None:
    """The column that an option names. The role of another column will do, as in item="artist"."""
    if role == "kind" and key(wanted) in values.KINDS and not find(table.names, wanted):
        return None
    name = find(table.names, wanted) or found.get(wanted) or find(table.names, f"{wanted} id")
    if name is None and role == "item" and wanted == "artist":
        name = find(table.names, "artist_mbids")
    # Options are for the tables that need them, which may be read along with ones that do not.
    if name or (declared and role != "item" and role in ROLES and role in found):
        return name
    raise UnknownColumnError(
        f"{table.origin} has no column {wanted!r}, which was named as its {role}. {listing(table)}"
    )


def _is_track_id(name: str) -> bool:
    """Whether an artist and a title describe the values of this column."""
    return not re.search("artist|album|release|genre|label|playlist", key(name))


class UnknownColumnError(NotALogError):
    """An option names a column that the table lacks."""
