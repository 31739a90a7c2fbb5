"""Latency of `relisten serve` over loopback: python -m benchmarks.serve [MODEL]

Without a model, it trains the default one on a simulated log of the paper's size.
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import relisten as rl


def _get(endpoint: str, **query: object) -> tuple:
    return "GET", f"/{endpoint}?{urlencode(query)}"


def _post(**body: object) -> tuple:
    return "POST", "/recommend", json.dumps(body), {"content-type": "application/json"}


REQUESTS: dict[str, Callable[[object, list], tuple]] = {
    "GET /health": lambda user, items: _get("health"),
    "GET /recommend": lambda user, items: _get("recommend", user=user, kind="new"),
    "GET /recommend, all": lambda user, items: _get("recommend", user=user, kind="all"),
    "POST /recommend, 50 plays": lambda user, items: _post(history=items),
    "GET /similar": lambda user, items: _get("similar", item=items[0]),
    "GET /explain": lambda user, items: _get("explain", user=user, item=items[0]),
}


class Server:
    """`relisten serve` in a process of its own, and one connection to it."""

    def __init__(self, path: Path) -> None:
        command = [sys.executable, "-m", "relisten", "serve", str(path), "--port", "0"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        model = rl.load(path)
        self.users, self.items = model.users, model.items
        ports = (re.search(r"localhost:(\d+)", line) for line in self.process.stderr)
        self.connection = http.client.HTTPConnection("127.0.0.1", int(next(filter(None, ports))[1]))
        self._timed(_get("health"))

    def latencies(self, name: str, requests: int) -> np.ndarray:
        """The seconds that each request took, one at a time, for random users and items."""
        rng = np.random.default_rng(0)

        def some(ids, count):
            return ids.gather(rng.integers(len(ids), size=count)).to_list()

        made = [REQUESTS[name](user, some(self.items, 50)) for user in some(self.users, requests)]
        return np.array([self._timed(request) for request in made])

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def _timed(self, request: tuple) -> float:
        start = time.perf_counter()
        self.connection.request(*request)
        reply = self.connection.getresponse()
        if (body := reply.read()) and reply.status != 200:
            raise SystemExit(body)
        return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/model.relisten")
        if not sys.argv[1:]:
            rl.Recommender().fit(rl.simulate(21_000, 10_000, 3_400_000)).save(path)
        print("| Request | Median, ms | 99th percentile, ms |\n|---|---|---|")
        with closing(Server(path)) as server:
            for name in REQUESTS:
                median, tail = 1000 * np.percentile(server.latencies(name, 1000), [50, 99])
                print(f"| `{name}` | {median:.1f} | {tail:.1f} |")


if __name__ == "__main__":
    main()
