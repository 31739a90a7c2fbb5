"""The two ways in: check the parameters, then run a harvest."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from relisten import checks
from relisten.errors import ParameterError
from relisten.services.folder import Folder
from relisten.services.harvest import Cohort, Harvest, Harvester
from relisten.services.lastfm import LastFm
from relisten.services.listenbrainz import ListenBrainz
from relisten.services.service import Service
from relisten.services.state import open_state

LASTFM_URL = "https://ws.audioscrobbler.com/2.0/"
LISTENBRAINZ_URL = "https://api.listenbrainz.org"
PUBLIC_RATES = {urlsplit(LASTFM_URL).hostname: 5, urlsplit(LISTENBRAINZ_URL).hostname: 1}
"""The most requests a second that are sent to the public services."""
MAX_NAME_LENGTH = 255


def fetch_lastfm(
    users: str | Iterable[str],
    output: str | os.PathLike[str],
    *,
    max_users: int | None = None,
    min_loves: int = 0,
    max_plays: int | None = None,
    base_url: str | None = None,
    rate: float = 5,
) -> Harvest:
    """Fetch Last.fm users' profile counts, plays and loves into the folder `output`.

    The API key is read from the environment variable LASTFM_API_KEY. Calling this again on the
    same folder continues an interrupted run and adds what is new.

    Args:
        users: One user name, or several.
        output: The folder, which is made if need be. `rl.read(output)` reads it.
        max_users: Go outward through friends until this many users were looked at, `users`
            included. By default no friends are followed.
        min_loves: Fetch histories only of users with at least this many loves.
        max_plays: Fetch histories only of users with at most this many plays.
        base_url: Another server with this API, such as Libre.fm. By default LASTFM_BASE_URL
            from the environment, or else Last.fm.
        rate: Requests a second. Last.fm itself allows no more than 5.

    Returns:
        What became of each user. Check `complete`: a user whose pages kept failing raises nothing.

    Example, with the cohort of Jawaheer et al. (2010):
        harvest = rl.fetch_lastfm("rj", "cohort", max_users=500, min_loves=20, max_plays=2000)
        log = rl.read(harvest.folder)
    """
    key = _secret("LASTFM_API_KEY")
    if not key:
        raise ParameterError(
            "Set the environment variable LASTFM_API_KEY to your API key. "
            "Keys are free at https://www.last.fm/api/account/create."
        )
    url = base_url or os.environ.get("LASTFM_BASE_URL") or LASTFM_URL
    host = _host(url)
    service = LastFm(url, key, _rate(rate, host))
    return _harvest(service, f"lastfm {host}", users, output, max_users, min_loves, max_plays)


def fetch_listenbrainz(
    users: str | Iterable[str],
    output: str | os.PathLike[str],
    *,
    max_users: int | None = None,
    min_loves: int = 0,
    max_plays: int | None = None,
    base_url: str | None = None,
    rate: float = 1,
) -> Harvest:
    """Fetch ListenBrainz users' profile counts, listens, loves and hates into `output`.

    Parameters and result are those of `fetch_lastfm`. A user's friends are the users they follow,
    and a hate is stored as a ban. A token is sent if LISTENBRAINZ_TOKEN is set, `base_url` falls
    back on LISTENBRAINZ_BASE_URL, and the public service gets at most one request a second.

    Example:
        log = rl.read(rl.fetch_listenbrainz("rob", "listens").folder)
    """
    url = base_url or os.environ.get("LISTENBRAINZ_BASE_URL") or LISTENBRAINZ_URL
    host = _host(url)
    service = ListenBrainz(url, _secret("LISTENBRAINZ_TOKEN"), _rate(rate, host))
    return _harvest(service, f"listenbrainz {host}", users, output, max_users, min_loves, max_plays)


def _harvest(
    service: Service,
    source: str,
    users: str | Iterable[str],
    output: str | os.PathLike[str],
    max_users: int | None,
    min_loves: int,
    max_plays: int | None,
) -> Harvest:
    names = _names(users)
    if service.client.secret in names:
        # Names are shown and stored.
        raise ParameterError("One of the users is your key. Give it in the environment only.")
    if max_users is None:
        max_users = len(names)
    max_users = checks.integer("max_users", max_users, least=len(names))
    cohort = Cohort(
        checks.integer("min_loves", min_loves, least=0),
        None if max_plays is None else checks.integer("max_plays", max_plays, least=0),
    )
    folder = Folder(output)
    # Hashed, because the host may be an IP address.
    fingerprint = hashlib.sha256(source.encode()).hexdigest()
    with open_state(folder.path, fingerprint) as state, service.client:
        return Harvester(service, folder, state, cohort).run(names, max_users)


def _names(users: str | Iterable[str]) -> list[str]:
    """The distinct names. Both services ignore letter case."""
    names: dict[str, str] = {}
    for user in checks.listed(users):
        name = user.strip() if isinstance(user, str) else ""
        if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
            raise ParameterError(
                f"users must be names of 1 to {MAX_NAME_LENGTH} printable characters, "
                f"not {user!r:.80}."
            )
        names.setdefault(name.lower(), name)
    if not names:
        raise ParameterError("users is empty. Name at least one user.")
    return list(names.values())


def _secret(variable: str) -> str:
    """Only characters that a URL leaves as they are, so that logs can be cleaned of it."""
    secret = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[A-Za-z0-9._~-]*", secret):
        raise ParameterError(
            f"{variable} has characters that no key has, such as spaces or quotes. Copy it again."
        )
    return secret


def _host(base_url: str) -> str:
    with suppress(ValueError, AttributeError, TypeError):
        url = urlsplit(base_url)
        plain = base_url.isprintable() and not re.search(r"[?#@ ]", base_url)
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.hostname.encode("idna").decode()
    # The value is not shown, as it may hold a key.
    raise ParameterError(
        "base_url must be an http or https address with no query or password, "
        "such as https://libre.fm/2.0/."
    )


def _rate(rate: float, host: str) -> float:
    return checks.number("rate", rate, least=0.001, most=PUBLIC_RATES.get(host, float("inf")))
