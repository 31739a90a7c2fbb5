"""Listening for requests."""

import errno
import os
import re
import socket
from collections.abc import Sequence
from ipaddress import ip_address

import uvicorn

from relisten import checks
from relisten.errors import ParameterError
from relisten.progress import note
from relisten.server.app import create_app

LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HOST_NAME = re.compile(r"[^*/:\s]+|\[[\w:.]+\]")
_REFUSALS: dict[int | None, str] = {
    errno.EADDRINUSE: "it is taken. Choose another port, or 0 for any free one.",
    errno.EACCES: "it is reserved. Choose a port above 1023.",
}
_BAD_HOST = "host must be a name or address of this machine, without http:// or a port."


def serve(
    model: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: Sequence[str] = (),
) -> None:
    """Serve the model file at `model` until interrupted. Port 0 takes any free port.

    On loopback, a request must be addressed to this machine or to a name in `allow_host`. Otherwise
    a web page could read listening histories by pointing its own name here.
    """
    allow_host = [checks.text("allow_host", name) for name in checks.listed(allow_host)]
    if not all(_HOST_NAME.fullmatch(name) for name in allow_host):
        raise ParameterError("allow_host takes whole host names, without *, http:// or a port.")
    # A socket takes an empty host for every address, and an unset variable gives one.
    if not checks.text("host", host).strip():
        raise ParameterError("host is empty. Leave it out to listen on this machine only.")
    with _listen(host, checks.integer("port", port, least=0, most=65535)) as listener:
        address, port, *_ = listener.getsockname()
        local = ip_address(address).is_loopback
        names = [*LOCAL_NAMES, host, *allow_host] if local or allow_host else ["*"]
        # Uvicorn's access log and start-up lines hold IP addresses.
        config = uvicorn.Config(create_app(model, names), access_log=False, log_level="error")
        where = f"at http://localhost:{port}" if local else f"on port {port}, with no login"
        note(f"Serving {model} {where}. The API is described at /docs.")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    host = host.removeprefix("[").removesuffix("]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = _REFUSALS.get(getattr(error, "errno", None), _BAD_HOST)
        raise ParameterError(f"Cannot listen on port {port}: {reason}") from error
    # Without this, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
