"""Which column of a table is the user, which the item, and so on."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

import polars as pl

from relisten.formats import values
from relisten.formats.layout import Layout
from relisten.formats.options import Columns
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

IDS = ("user", "item", "artist", "title")
_TELLING = {
    "userid",
    "itemid",
    "trackid",
    "artist",
    "artistname",
    "title",
    "trackname",
    "timestamp",
}
"""Keys that mean the same inside a nested object."""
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
    """The column called `wanted`, which may be "this|that" and hold a * for any text."""
    if wanted in names:
        return wanted
    for each in wanted.split("|"):
        for name in names:
            if fnmatchcase(name.lower(), each) if "*" in each else key(name) == key(each) != "":
                return name
    return None


def assign(table: Table, layout: Layout, columns: Columns) -> dict[str, str]:
    """For each role and helper that the table has, its column."""
    found = _declared(table, layout) if layout.columns else usual(table.names)
    named = {
        role: name
        for role, wanted in columns.named().items()
        if (name := _named(table, layout, found, role, wanted))
    }
    taken = () if layout.columns else named.values()
    roles = {role: name for role, name in found.items() if name not in taken} | named
    if "time" in named:
        roles = {role: name for role, name in roles.items() if role not in ("day", "clock")}
    if item := named.get("item"):
        by_artist = item in (found.get("artist"), named.get("artist"))
        if by_artist or not _is_track_id(item):
            undescriptive = {"artist", "title"} - (set() if by_artist else named.keys())
            roles = {role: name for role, name in roles.items() if role not in undescriptive}
        if by_artist:
            roles["artist"] = roles.pop("item")
    elif "title" in named:
        roles.pop("item", None)
    if "title" in roles and not {"item", "artist"} & roles.keys():
        roles["item"] = roles.pop("title")
    return roles


def _declared(table: Table, layout: Layout) -> dict[str, str]:
    found = {role: name for role, name in usual(table.names).items() if role == "user"}
    for role, wanted in layout.columns.items():
        if name := find(table.names, wanted):
            found[role] = name
        elif table.container.startswith("json") and role not in (*IDS, "kind"):
            found[role] = wanted.partition("|")[0]  # A key may be in later records only.
    return found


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
            needed = min(1, cells.count()) if role == "kind" else 0.99 * cells.count()
            if known < needed:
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
    return roles


def listing(table: Table) -> str:
    shown = ", ".join(repr(name[:40]) for name in table.names[:30])
    return f"Its columns are {shown}{', ...' * (len(table.names) > 30)}."


@lru_cache(4096)
def _usual_key(name: str) -> str:
    """Without the remark in `Time (UTC)`, or RecBole's type in `user_id:token`."""
    return key(re.sub(r"([(\[][^()\[\]]*[)\]]|:token|:float)\s*$", "", name[:200]))


def usual(names: Sequence[str]) -> dict[str, str]:
    """For each role, the column that has a usual name for it."""
    by_key = {_usual_key(name): name for name in reversed(names)}
    nested = {_usual_key(name.rpartition(".")[2]): name for name in reversed(names) if "." in name}
    by_key |= {k: name for k, name in nested.items() if k not in by_key and k in _TELLING}
    found = {}
    for role, keys in USUAL_NAMES.items():
        if name := next((by_key[each] for each in keys if each in by_key), None):
            found[role] = name
    if not {"item", "artist", "title"} & found.keys() and "artistid" in by_key:
        found["item"] = by_key["artistid"]
    if "title" not in found and "artist" in found and "name" in by_key:
        found["title"] = by_key["name"]
    if found.get("time") == by_key.get("time") and {"date", "time"} <= by_key.keys():
        found |= {"day": by_key["date"], "clock": by_key["time"]}
    return found


def _named(
    table: Table, layout: Layout, found: dict[str, str], role: str, wanted: str
) -> str | None:
    """The column that an option names. The role of another column will do, as in item="artist"."""
    if role == "kind" and key(wanted) in values.KINDS and not find(table.names, wanted):
        return None
    name = find(table.names, wanted) or found.get(key(wanted)) or find(table.names, f"{wanted} id")
    # Options are for the tables that need them, which may be read along with known sources.
    if name or (layout.columns and (role != "item" or "item" in layout.derive)):
        return name
    raise unknown_column(table, wanted, role)


def _is_track_id(name: str) -> bool:
    """Whether an artist and a title describe the values of this column."""
    return not re.search("artist|album|release|genre|label|playlist", key(name))


def unknown_column(table: Table, name: str, role: str) -> NotALogError:
    return NotALogError(
        f"{table.origin} has no column {name!r}, which was named as the {role}. {listing(table)}"
    )
