"""The Last.fm API, which Libre.fm also speaks."""

import itertools
from collections.abc import Callable
from typing import TypeVar

from relisten.formats.lastfm import page_records
from relisten.services.client import Client
from relisten.services.errors import (
    Fault,
    LostPlace,
    NotFound,
    Refused,
    ServiceError,
    Throttled,
    Unavailable,
)
from relisten.services.service import Cursor, Json, Profile, Row, text, whole

T = TypeVar("T")

PLAYS_PER_PAGE = 200
LOVES_PER_PAGE = 1000
FRIENDS_PER_PAGE = 50


class NoSuchPage(Refused):
    """How Last.fm says that a list of friends is empty, or has ended."""


class LastFm:
    def __init__(self, base_url: str, key: str, rate: float) -> None:
        self.client = Client(rate, _check, key, params={"api_key": key, "format": "json"})
        self._url = base_url

    def profile(self, user: str) -> Profile:
        def name_and_plays(body: Json) -> tuple[str, int]:
            _confirm(user, body["user"]["name"])
            return body["user"]["name"], whole(body["user"]["playcount"])

        def loves(body: Json) -> int:
            return whole(_counters(body["lovedtracks"], user)["total"])

        name, plays = self._get("getInfo", user, name_and_plays)
        return Profile(name, plays, self._get("getLovedTracks", user, loves, limit=1))

    def plays(self, user: str, since: int, cursor: Cursor) -> tuple[list[Row], Cursor | None]:
        def parse(body: Json) -> tuple[list[Row], Cursor | None]:
            counters = _counters(body["recenttracks"], user)
            rows = [_row(track) for track in _tracks(body) if not _is_playing(track)]
            if not rows and cursor.before:
                raise LostPlace("a page in the middle of the history was empty")
            if not rows and whole(counters["total"]):
                raise Fault("a page lacked its plays")
            if not rows or cursor.page >= whole(counters["totalPages"]):
                return rows, None
            return rows, _advance(cursor, [row.time for row in rows])

        # One second wider at each end, since the docs leave open whether the ends are included.
        span = {"from": since - 1} if since else {}
        span |= {"to": cursor.before} if cursor.before else {}
        return self._get(
            "getRecentTracks", user, parse, limit=PLAYS_PER_PAGE, page=cursor.page, **span
        )

    def feedback(self, user: str, page: int) -> tuple[list[Row], int, int]:
        def parse(body: Json) -> tuple[list[Row], int, int]:
            counters = _counters(body["lovedtracks"], user)
            rows = [_row(track, "love") for track in _tracks(body)]
            return rows, whole(counters["total"]), whole(counters["totalPages"])

        return self._get("getLovedTracks", user, parse, limit=LOVES_PER_PAGE, page=page)

    def friends(self, user: str) -> list[str]:
        def parse(body: Json) -> tuple[list[str], int]:
            listed = body["friends"].get("user", [])
            names = [
                text(one["name"]) for one in ([listed] if isinstance(listed, dict) else listed)
            ]
            return names, whole(_counters(body["friends"], user)["totalPages"])

        found: dict[str, None] = {}
        for page in itertools.count(1):
            try:
                names, pages = self._get(
                    "getFriends", user, parse, limit=FRIENDS_PER_PAGE, page=page
                )
            except NoSuchPage:
                break
            known = len(found)
            found |= dict.fromkeys(names)
            if page >= pages or len(found) == known:
                break
        return list(found)

    def _get(self, method: str, user: str, parse: Callable[[Json], T], **params: int) -> T:
        return self.client.get(
            self._url, {"method": f"user.{method}", "user": user, **params}, parse
        )


def _check(status: int, body: Json) -> None:
    """Errors are told by the body, because some come with HTTP 200 and passing ones with 400."""
    match str(body.get("error")):
        case "10" | "26":
            raise ServiceError("The key in LASTFM_API_KEY is invalid or suspended. Set another.")
        case "17":
            raise Unavailable("the listening history is private")
        case "6" if body.get("message") == "no such page":
            raise NoSuchPage("the page does not exist")
        case "6":
            raise NotFound("no such user")
        case "29":
            raise Throttled("the service's rate limit was reached")
        case "8" | "11" | "16" as code:
            raise Fault(f"the service failed (error {code})")
        case code if code.isdecimal():
            raise Refused(f"the service refused the request (error {code[:4]})")


def _advance(cursor: Cursor, times: list[int]) -> Cursor:
    """Go on from the oldest second, which may have more plays than this page had room for."""
    before = min(times) + 1
    if cursor.before is None:
        return Cursor(before) if cursor.page == 1 else Cursor(None, cursor.page + 1)
    if max(times) > cursor.before:
        # This server pays no heed to `to`, which leaves only page numbers.
        return Cursor(None, cursor.page + 1)
    one_second_fills_the_page = before >= cursor.before
    return Cursor(cursor.before, cursor.page + 1) if one_second_fills_the_page else Cursor(before)


def _counters(listing: Json, user: str) -> Json:
    counters = listing.get("@attr", listing)
    _confirm(user, counters.get("user", user))
    return counters


def _confirm(user: str, answered: str) -> None:
    if answered.lower() != user.lower():
        raise Fault("the reply was about another user")


def _tracks(body: Json) -> list[Json]:
    # An error that `_check` let through has no known code, and its text must not be quoted.
    if "error" in body:
        raise Fault("the reply was malformed")
    return page_records(body, "The reply", None)


def _is_playing(track: Json) -> bool:
    return not track.get("date") or track.get("@attr", {}).get("nowplaying") in ("true", True)


def _row(track: Json, kind: str | None = None) -> Row:
    time = whole((track.get("date") or {}).get("uts") or 0)
    return Row(time, text(track["artist"]["name"]), text(track["name"]), kind)
