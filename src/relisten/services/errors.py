"""The ways a request can fail, told apart by what is done about them.

No message quotes a server or the HTTP library: their texts can hold the key or an IP address.
"""

from relisten.errors import RelistenError


class ServiceError(RelistenError):
    """A web service cannot be used just now. What was fetched from it is kept."""


class Unavailable(Exception):
    """This user is private or unknown, and is skipped."""


class Fault(Exception):
    """This request failed. If it keeps failing, the user is left incomplete."""

    attempts = 6
    patience = 1
    """A factor on the pause before the next attempt."""


class Refused(Fault):
    """The service will not answer this request, however often it is sent."""

    attempts = 1


class NotFound(Fault):
    """Last.fm says this falsely now and then, so it is believed only when repeated."""

    attempts = 3


class Unreachable(Fault):
    """No connection. If that lasts, the run stops."""


class Throttled(Fault):
    """Too many requests. If that lasts, the run stops."""

    patience = 5


class LostPlace(Fault):
    """The plays at which the last page ended are gone. If that lasts, the download starts anew."""
