"""What a harvest needs from a service."""

from typing import Any, NamedTuple, Protocol

from relisten.services.client import Client

Json = dict[str, Any]


class Profile(NamedTuple):
    name: str
    """As the service spells it."""
    plays: int
    loves: int


class Row(NamedTuple):
    """A play, or a piece of feedback."""

    time: int
    """Unix seconds."""
    artist: str
    title: str
    kind: str | None = None
    seconds_played: float | None = None
    lb_msid: str | None = None
    lb_mbid: str | None = None


class Cursor(NamedTuple):
    """A place in a history. It is a time, so plays added or deleted elsewhere do not move it."""

    before: int | None = None
    page: int = 1


class Service(Protocol):
    client: Client

    def profile(self, user: str) -> Profile: ...

    def plays(self, user: str, since: int, cursor: Cursor) -> tuple[list[Row], Cursor | None]:
        """A page of plays, newest first, and where the next begins, if there is one.

        Pages overlap, and may reach back past `since` (0 for the whole history).
        """

    def feedback(self, user: str, page: int) -> tuple[list[Row], int, int]:
        """A page of feedback, newest first; the number of rows in all; the number of pages."""

    def friends(self, user: str) -> list[str]: ...


def text(value: Any) -> str:
    """A JSON value as text that can be stored: JSON allows half of a surrogate pair."""
    return "" if value is None else str(value).encode(errors="replace").decode()


def whole(value: Any) -> int:
    """A count or a Unix time, which may have come as text."""
    number = int(value)
    if not 0 <= number < 10**11:
        raise ValueError("out of range")
    return number
