"""A loopback server that answers as the Last.fm and ListenBrainz docs say, and fails on demand."""

import json
import math
import threading
import time
from collections import namedtuple
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

KEY = "5ec2e7c0ffee5ec2e7c0ffee5ec2e7aa"
START = 1_600_000_000
DAY = 86_400

Track = namedtuple("Track", "time artist title")
Request = namedtuple("Request", "call user query headers at")
CALLS = {
    "user.getInfo": "profile",
    "user.getRecentTracks": "plays",
    "user.getLovedTracks": "loves",
    "user.getFriends": "friends",
    "listen-count": "profile",
    "listens": "plays",
    "get-feedback": "loves",
    "following": "friends",
}


def tracks(count, start=START, step=3600, songs=40):
    return [
        Track(start + n * step, f"Artist {n % songs % 7}", f"Song {n % songs}")
        for n in range(count)
    ]


@dataclass
class User:
    name: str
    plays: list = field(default_factory=list)
    loves: list = field(default_factory=list)
    hates: list = field(default_factory=list)
    friends: list = field(default_factory=list)
    private: bool = False


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False
    """Close the connection halfway through the body."""


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.users = {}
        self.requests = []
        self.intercept = lambda request: None
        self.range_ends = "excluded"
        """What Last.fm does with `from` and `to`: excluded, included or ignored."""
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def add(self, name, *args, **kwargs):
        self.users[name.lower()] = User(name, *args, **kwargs)
        return self.users[name.lower()]

    def asked(self, call, user=None):
        return [r for r in self.requests if r.call == call and user in (None, r.user)]

    def fail(self, call, reply, after=0, times=1):
        """Give `reply` to `times` requests of this call, once `after` more were answered."""
        first = len(self.asked(call)) + after
        self.intercept = lambda request: (
            reply
            if request.call == call and first < len(self.asked(call)) <= first + times
            else None
        )

    def heal(self):
        self.intercept = lambda request: None
        self.requests.clear()

    def handle_error(self, request, client_address):
        """Clients that are killed or that refuse a reply break the pipe."""

    def lastfm(self, request):
        query, user = request.query, self.users.get(request.user.lower())
        if query.get("api_key") != KEY:
            return Reply({"error": 10, "message": f"Invalid key {query.get('api_key')}"}, 403)
        if user is None:
            return Reply({"error": 6, "message": "User not found"}, 404)
        if request.call == "profile":
            return Reply({"user": {"name": user.name, "playcount": str(len(user.plays))}})
        if request.call == "friends":
            if not user.friends:
                return Reply({"error": 6, "message": "no such page"}, 400)
            return _listing("friends", "user", user, query, user.friends, lambda n: {"name": n})
        if request.call == "loves":
            loves = _newest_first(user.loves)
            return _listing("lovedtracks", "track", user, query, loves, _scrobble("name"))
        if user.private:
            return Reply({"error": 17, "message": "Login: User required to be logged in"}, 403)
        assert int(query["limit"]) <= 200
        margin = {"excluded": 0, "included": 1, "ignored": math.inf}[self.range_ends]
        low, high = int(query.get("from", -1)) - margin, float(query.get("to", "inf")) + margin
        plays = _newest_first(play for play in user.plays if low < play.time < high)
        playing = {"artist": {"#text": "Now"}, "name": "Playing", "@attr": {"nowplaying": "true"}}
        return _listing("recenttracks", "track", user, query, plays, _scrobble("#text"), [playing])

    def listenbrainz(self, request):
        query, user = request.query, self.users.get(request.user.lower())
        if request.headers.get("Authorization", f"Token {KEY}") != f"Token {KEY}":
            return Reply({"code": 401, "error": "Invalid authorization token."}, 401)
        if user is None:
            return Reply({"code": 404, "error": "Cannot find user"}, 404)
        if request.call == "profile":
            return Reply({"payload": {"count": len(user.plays)}})
        if request.call == "friends":
            return Reply({"following": user.friends, "user": user.name})
        count = min(int(query.get("count", 25)), 1000)
        if request.call == "loves":
            scored = [(*love, 1) for love in user.loves]
            scored += [] if query.get("score") == "1" else [(*hate, -1) for hate in user.hates]
            page = _newest_first(scored)[int(query.get("offset", 0)) :][:count]
            feedback = [
                {"created": at, "score": score, "recording_msid": f"{artist}/{title}"}
                | {"recording_mbid": None, "track_metadata": None}
                for at, artist, title, score in page
            ]
            return Reply({"feedback": feedback, "total_count": len(scored)})
        plays = _newest_first(p for p in user.plays if p.time < float(query.get("max_ts", "inf")))
        listens = [
            {
                "listened_at": at,
                "recording_msid": f"{artist}/{title}",
                "track_metadata": {
                    "artist_name": artist,
                    "track_name": title,
                    "mbid_mapping": None,
                    "additional_info": {"tracknumber": "B2"},
                },
            }
            for at, artist, title in plays[:count]
        ]
        oldest = min((play.time for play in user.plays), default=0)
        return Reply({"payload": {"listens": listens, "oldest_listen_ts": oldest}})


def _newest_first(rows):
    return sorted(rows, reverse=True)


def _scrobble(artist_key):
    return lambda track: {
        "artist": {artist_key: track.artist},
        "name": track.title,
        "date": {"uts": str(track.time)},
    }


def _listing(root, key, user, query, rows, render, extra=()):
    limit, page = int(query.get("limit", 50)), int(query.get("page", 1))
    entries = [*extra, *map(render, rows[(page - 1) * limit : page * limit])]
    pages = math.ceil(len(rows) / limit)
    counters = {"user": user.name, "total": str(len(rows)), "totalPages": str(pages)}
    return Reply({root: {key: entries[0] if len(entries) == 1 else entries, "@attr": counters}})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/2.0/":
            answer, user, call = self.server.lastfm, query["user"], query["method"]
        else:
            *_, segment, call = url.path.split("/")
            answer, user = self.server.listenbrainz, unquote(segment)
        request = Request(CALLS[call], user, query, self.headers, time.monotonic())
        self.server.requests.append(request)
        reply = self.server.intercept(request) or answer(request)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.cut else body)
        self.close_connection = reply.cut

    def log_message(self, *arguments):
        pass
