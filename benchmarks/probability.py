"""The time of listen probabilities, grouped surfaces, typicality and clusters.

python -m benchmarks.probability                   # a simulated log of 10M events
python -m benchmarks.probability --events 1000000
"""

import argparse

import relisten as rl
from benchmarks.harness import best_time

JOBS = {
    "surfaces by daypart": lambda log: rl.GroupedSurface.fit(log, "daypart").cells,
    "surfaces by hour": lambda log: rl.GroupedSurface.fit(log, "hour").cells,
    "typicality": rl.typicality,
    "clusters": rl.cluster_users,
    "listen probability, with its evaluation": rl.evaluate_listen_probability,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    events = parser.parse_args().events
    small = rl.simulate(users=10, items=50, events=500)
    log = rl.simulate(users=max(events // 200, 1), items=20_000, events=events)
    rl.Surface.fit(log)  # Play counts and recencies are traced once for all jobs.
    for name, job in JOBS.items():
        job(small)
        seconds, result = best_time(lambda job=job: job(log), repeats=1)
        print(f"{name}: {seconds:.1f} s", flush=True)
    print(result)


if __name__ == "__main__":
    main()
