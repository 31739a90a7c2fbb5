"""The Recommender's speed on a simulated log: python -m benchmarks.recommend [EVENTS]."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import relisten as rl
from benchmarks.harness import best_time, whole_process


def latency(call, arguments) -> str:
    call(arguments[0])
    seconds = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - start)
    median, tail = np.percentile(seconds, [50, 99]) * 1000
    return f"{median:.2f} ms, 99th percentile {tail:.2f} ms"


def command_seconds(*arguments) -> float:
    command = [sys.executable, "-m", "relisten", *map(str, arguments)]
    return min(whole_process(command).seconds for _ in range(3))


def main(events: int = 3_400_000) -> None:
    small = rl.Recommender().fit(rl.simulate(users=300, items=1000, events=50_000))
    log = rl.simulate(users=events * 21 // 3400, items=10_000, events=events)
    print(log)
    seconds, model = best_time(lambda: rl.Recommender().fit(log), repeats=1)
    print(f"fit: {seconds:.1f} s, {model.scorers}")
    rng = np.random.default_rng(0)
    users = rng.choice(model.users, 300).tolist()
    for kind in ("new", "repeat", "all"):
        recommend = partial(model.recommend, kind=kind)
        rate = len(model.users) / best_time(recommend, repeats=1)[0]
        print(f"{kind}: one list {latency(recommend, users)}; batch {rate:,.0f} users/s")
    histories = rng.choice(model.items, (100, 50)).tolist()
    print(f"posted history of 50: {latency(lambda own: model.recommend(history=own), histories)}")
    print(f"similar: {latency(model.similar, histories[0])}")
    print(f"explain: {latency(lambda user: model.explain(user, histories[0][0]), users[:100])}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.relisten")
        model.save(path)
        seconds, _ = best_time(lambda: rl.load(path))
        print(f"file: {path.stat().st_size / 1e6:.0f} MB, load {seconds:.2f} s")
        small.save(path)
        seconds = command_seconds("recommend", path, "--user", 1)
        print(f"relisten recommend, small model: {seconds:.2f} s")
    newcomer = rl.read(log.events.head(1000).drop("user", "playcount", "recency"))
    seconds, _ = best_time(lambda: model.update(newcomer), repeats=1)
    print(f"update with 1,000 events: {seconds:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
