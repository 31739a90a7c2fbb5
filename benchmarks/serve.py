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
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import relisten as rl


@contextmanager
def connection_to(model: Path) -> Iterator[http.client.HTTPConnection]:
    command = [sys.executable, "-m", "relisten", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            ports = (re.search(r"localhost:(\d+)", line) for line in server.stderr)
            yield http.client.HTTPConnection("127.0.0.1", int(next(filter(None, ports))[1]))
        finally:
            server.terminate()


def latencies(path: Path, requests: int = 1000) -> dict[str, np.ndarray]:
    """The seconds that each request took, one at a time on one connection, by endpoint."""
    model, rng = rl.load(path), np.random.default_rng(0)

    def some(ids, count=None):
        return ids.gather(rng.integers(len(ids), size=count or 1)).to_list()

    def get(endpoint, **query):
        return "GET", f"/{endpoint}?{urlencode(query, doseq=True)}"

    def post(**body):
        return "POST", "/recommend", json.dumps(body), {"content-type": "application/json"}

    users, items = model.users, model.items
    kinds = {
        "GET /health": lambda: get("health"),
        "GET /recommend": lambda: get("recommend", user=some(users), kind="new"),
        "GET /recommend, all": lambda: get("recommend", user=some(users), kind="all"),
        "POST /recommend, 50 plays": lambda: post(history=some(items, 50)),
        "GET /similar": lambda: get("similar", item=some(items)),
        "GET /explain": lambda: get("explain", user=some(users), item=some(items)),
    }
    with connection_to(path) as connection:

        def timed(request):
            start = time.perf_counter()
            connection.request(*request)
            reply = connection.getresponse()
            if (body := reply.read()) and reply.status != 200:
                raise SystemExit(body)
            return time.perf_counter() - start

        timed(get("health"))
        return {
            name: np.array([timed(make()) for _ in range(requests)]) for name, make in kinds.items()
        }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/model.relisten")
        if not sys.argv[1:]:
            rl.Recommender().fit(rl.simulate(21_000, 10_000, 3_400_000)).save(path)
        print("| Request | Median, ms | 99th percentile, ms |\n|---|---|---|")
        for name, seconds in latencies(path).items():
            median, tail = 1000 * np.percentile(seconds, [50, 99])
            print(f"| `{name}` | {median:.1f} | {tail:.1f} |")


if __name__ == "__main__":
    main()
