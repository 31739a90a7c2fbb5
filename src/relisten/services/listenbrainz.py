"""The ListenBrainz API."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import TypeVar
from urllib.parse import quote

from relisten.formats.listenbrainz import FEEDBACK, LISTENS
from relisten.services.client import Client
from relisten.services.errors import NotFound, ServiceError, Unavailable
from relisten.services.service import Cursor, Json, Profile, Row, text, whole

T = TypeVar("T")

ROWS_PER_PAGE = 1000
FIRST_PAGE_OF_UPDATE = 100
FEEDBACK_PATH = "feedback/user/{}/get-feedback"
KINDS = {1: "love", -1: "ban"}


class ListenBrainz:
    def __init__(self, base_url: str, token: str, rate: float) -> None:
        headers = {"Authorization": f"Token {token}"} if token else {}
        self.client = Client(rate, _check, token, headers=headers)
        self._url = base_url.rstrip("/").removesuffix("/1")

    def profile(self, user: str) -> Profile:
        plays = self._get("user/{}/listen-count", user, lambda b: whole(b["payload"]["count"]))
        loves = self._get(FEEDBACK_PATH, user, lambda b: whole(b["total_count"]), score=1, count=1)
        return Profile(user, plays, loves)

    def plays(self, user: str, since: int, cursor: Cursor) -> tuple[list[Row], Cursor | None]:
        count = FIRST_PAGE_OF_UPDATE if since and not cursor.before else ROWS_PER_PAGE

        def parse(body: Json) -> tuple[list[Row], Cursor | None]:
            rows = [_listen(listen) for listen in body["payload"]["listens"]]
            if not rows:
                return rows, None
            oldest = min(row.time for row in rows)
            if cursor.before and oldest >= cursor.before:
                raise ValueError("max_ts was ignored")
            # A short page alone is not the end: the server searches a limited span of time.
            if len(rows) < count and oldest == body["payload"].get("oldest_listen_ts"):
                return rows, None
            # The oldest second may have more listens, so it is asked for once more.
            return rows, Cursor(oldest if cursor.before == oldest + 1 else oldest + 1)

        # The docs forbid min_ts beside max_ts, so the harvest stops paging at `since` by itself.
        span = {"max_ts": cursor.before} if cursor.before else {}
        return self._get("user/{}/listens", user, parse, count=count, **span)

    def feedback(self, user: str, page: int) -> tuple[list[Row], int, int]:
        def parse(body: Json) -> tuple[list[Row], int, int]:
            rows = [_feedback(entry) for entry in body["feedback"]]
            total = whole(body["total_count"])
            return rows, total, math.ceil(total / ROWS_PER_PAGE)

        offset = (page - 1) * ROWS_PER_PAGE
        return self._get(
            FEEDBACK_PATH, user, parse, count=ROWS_PER_PAGE, offset=offset, metadata="true"
        )

    def friends(self, user: str) -> list[str]:
        return self._get("user/{}/following", user, lambda body: list(map(text, body["following"])))

    def _get(self, path: str, user: str, parse: Callable[[Json], T], **params: int | str) -> T:
        # Dots too, or the name ".." would climb the path.
        segment = quote(user, safe="").replace(".", "%2E")
        return self.client.get(f"{self._url}/1/{path.format(segment)}", params, parse)


def _check(status: int, body: Json) -> None:
    if status == 401:
        raise ServiceError("ListenBrainz wants a valid user token. Set LISTENBRAINZ_TOKEN to one.")
    # Without the API's own error body, these come from a proxy or from a wrong address.
    if status == 403 and "error" in body:
        raise Unavailable("the listening history is private")
    if status == 404 and "error" in body:
        raise NotFound("no such user")


def _listen(entry: Json) -> Row:
    fields = _fields(entry, LISTENS.columns)
    return Row(
        whole(fields["time"]),
        text(fields.get("artist")),
        text(fields.get("title")),
        seconds_played=_seconds_played(fields),
        lb_msid=text(fields.get("msid")) or None,
        lb_mbid=text(fields.get("mbid") or fields.get("mapped_mbid")) or None,
    )


def _seconds_played(fields: Json) -> float | None:
    # Players fill these in as they like, and an odd value must not cost the listen.
    for name, per_second in (("seconds", 1), ("spotify_ms", 1000)):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if 0 <= (seconds := float(fields[name]) / per_second) < 1e9:
                return seconds
    return None


def _feedback(entry: Json) -> Row:
    fields = _fields(entry, FEEDBACK.columns)
    return Row(
        whole(fields.get("time", 0)),
        text(fields.get("given_artist")),
        text(fields.get("given_title")),
        KINDS[fields["score"]],
        lb_msid=text(fields.get("msid")) or None,
        lb_mbid=text(fields.get("mbid")) or None,
    )


def _fields(entry: Json, columns: Mapping[str, str]) -> Json:
    """What `entry` has of the columns that the reader of ListenBrainz's files declares."""
    fields: Json = {}
    for name, paths in columns.items():
        for path in paths.split("|"):
            with suppress(KeyError, TypeError):
                if (value := reduce(getitem, path.split("."), entry)) is not None:
                    fields.setdefault(name, value)
    return fields
