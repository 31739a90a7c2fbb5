"""GET requests that keep to a rate, retry, bound the reply and keep the key out of logs."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self, TypeVar

from relisten.errors import needs_extra
from relisten.progress import note
from relisten.services.errors import Fault, Refused, ServiceError, Throttled, Unreachable

with needs_extra("fetch"):
    import httpx
    import tenacity

T = TypeVar("T")

MAX_REPLY_BYTES = 32 * 2**20
MAX_REPLY_SECONDS = 120
MAX_PAUSE_SECONDS = 15 * 60
# The first logs each URL and the second each reply's headers.
LIBRARY_LOGGERS = ("httpx", "httpcore.http11")


class Client:
    """A connection to one service, to be used in a `with` block.

    `check` gets each reply's status and JSON object (empty if there is none), and raises the
    service's own errors. `secret` is the key that `params` or `headers` carry.
    """

    def __init__(
        self,
        rate: float,
        check: Callable[[int, dict[str, Any]], None],
        secret: str,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.requests = 0
        self._interval = 1 / rate
        self._not_before = 0.0
        self._check = check
        self.secret = secret
        self._params = params
        self._headers = {"User-Agent": f"relisten/{version('relisten')}", "Accept-Encoding": "gzip"}
        self._headers.update(headers or {})

    def __enter__(self) -> Self:
        self._http = httpx.Client(params=self._params, headers=self._headers, timeout=60)
        for name in LIBRARY_LOGGERS:
            logging.getLogger(name).addFilter(self._redact)
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()
        for name in LIBRARY_LOGGERS:
            logging.getLogger(name).removeFilter(self._redact)

    def get(self, url: str, params: Mapping[str, Any], parse: Callable[[dict[str, Any]], T]) -> T:
        """The reply as `parse` reads it. A reply that `parse` cannot read is asked for again."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Fault),
            stop=lambda state: state.attempt_number >= _fault(state).attempts,
            wait=self._back_off,
            before_sleep=lambda state: note(f"Trying again: {_fault(state)}."),
            reraise=True,
        )
        try:
            return retrying(self._attempt, url, params, parse)
        except (Unreachable, Throttled) as fault:
            raise ServiceError(f"Stopped: {fault}. Run this again later to continue.") from None

    def _back_off(self, state: tenacity.RetryCallState) -> float:
        first = min(1.0, 5 * self._interval) * _fault(state).patience
        return first * 2.0 ** (state.attempt_number - 1)

    def _attempt(
        self, url: str, params: Mapping[str, Any], parse: Callable[[dict[str, Any]], T]
    ) -> T:
        status, content = self._download(url, params)
        body: Any = None
        with suppress(ValueError, RecursionError):
            body = json.loads(content)
        body = body if isinstance(body, dict) else {}
        self._check(status, body)
        if status == httpx.codes.TOO_MANY_REQUESTS:
            raise Throttled("the service's rate limit was reached")
        if httpx.codes.is_redirect(status):
            raise ServiceError("The server redirects elsewhere. Set base_url to the API itself.")
        if status == httpx.codes.NOT_FOUND:
            raise Refused("the server has no such address (HTTP 404), so check base_url")
        if httpx.codes.is_client_error(status) and status != httpx.codes.REQUEST_TIMEOUT:
            raise Refused(f"the service refused the request (HTTP {status})")
        if status != httpx.codes.OK:
            raise Fault(f"the service failed (HTTP {status})")
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
            return parse(body)
        raise Fault("the reply was malformed")

    def _download(self, url: str, params: Mapping[str, Any]) -> tuple[int, bytes]:
        self._wait_for_turn()
        self.requests += 1
        try:
            with self._http.stream("GET", url, params=params) as reply:
                pause = _pause_asked(reply.headers)
                self._not_before = max(self._not_before, time.monotonic() + pause)
                return reply.status_code, _bounded_content(reply)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            fault: Fault = Unreachable("cannot connect to the service")
        except httpx.HTTPError as error:
            fault = Fault(f"the reply did not arrive whole ({type(error).__name__})")
        # Raised out here, so that it is not chained to an error that holds the URL.
        raise fault

    def _wait_for_turn(self) -> None:
        pause = self._not_before - time.monotonic()
        if pause > max(MAX_PAUSE_SECONDS, self._interval):
            raise ServiceError(
                f"The service asks for a pause of {pause / 60:,.0f} minutes. "
                "Run this again after that to continue."
            )
        time.sleep(max(0, pause))
        self._not_before = time.monotonic() + self._interval

    def _redact(self, record: logging.LogRecord) -> bool:
        if self.secret:
            record.msg, record.args = record.getMessage().replace(self.secret, "[key]"), ()
        return True


def _fault(state: tenacity.RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _pause_asked(headers: httpx.Headers) -> float:
    """Seconds until the server wants the next request."""
    retry_after = headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    with suppress(KeyError, ValueError):
        if int(headers["X-RateLimit-Remaining"]) <= 0:
            # The header is in whole seconds, and may have been rounded down.
            return float(headers["X-RateLimit-Reset-In"]) + 1
    return 0


def _bounded_content(reply: httpx.Response) -> bytes:
    # One layer of gzip expands a network chunk at most a thousandfold; other codings have no bound.
    if reply.headers.get("Content-Encoding", "identity").lower() not in ("identity", "gzip"):
        raise Refused("the reply was compressed in a way that was not asked for")
    deadline = time.monotonic() + MAX_REPLY_SECONDS
    content = bytearray()
    for chunk in reply.iter_bytes():
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise Refused(f"the reply was larger than {MAX_REPLY_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise Fault(f"the reply took more than {MAX_REPLY_SECONDS} s")
    return bytes(content)
