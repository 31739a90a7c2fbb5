"""The report's time and size as a log grows, and how often its sentences claim a shape.

python -m benchmarks.report [--folder KEEP_LOGS_HERE]
python -m benchmarks.report --claims 200
"""

import argparse
import sys
import tempfile
from pathlib import Path

import relisten as rl
from benchmarks.harness import whole_process
from relisten.uncertainty.shape import playcount_shape, recency_shape

SIZES = [(1, 10_000), (1_000, 200_000), (20_000, 10_000_000)]
FLAT = [(1, 300, 0.8), (1, 10_000, 0.95), (5, 1_000, 0.5), (20, 3_000, 0.9), (300, 30_000, 0.8)]


def speed(folder: Path) -> None:
    print("users | events | source | seconds | peak MB | page kB")
    page = folder / "report.html"
    for users, events in SIZES:
        sources = {"Parquet": folder / f"{events}.parquet"}
        if events == SIZES[-1][1]:
            sources["store"] = folder / f"{events}"
        for name, path in sources.items():
            relisten = [sys.executable, "-m", "relisten"]
            if not path.exists():
                size = ["--users", users, "--items", 20_000, "--events", events]
                whole_process([*relisten, "simulate", "-o", str(path), *map(str, size)])
            run = whole_process([*relisten, "report", str(path), "-o", str(page)])
            print(
                f"{users:,} | {events:,} | {name} | {run.seconds:.1f} | {run.peak_mb:,.0f} | "
                f"{page.stat().st_size / 1000:.0f}"
            )


def claims(logs: int) -> None:
    """The share of logs with any claim: of flat ones, and of ones with the usual effects."""

    def share(users: int, events: int, chance: float | None) -> float:
        simulated = (
            rl.simulate(users, 500, events, seed=seed, listen_probability=chance)
            for seed in range(logs)
        )
        shapes = ((playcount_shape(log), recency_shape(log)) for log in simulated)
        return sum(bool(one.turns or other.turns) for one, other in shapes) / logs

    print("users | events | flat at | claims when flat | claims with effects")
    for users, events, chance in FLAT:
        flat, planted = share(users, events, chance), share(users, events, None)
        print(f"{users:,} | {events:,} | {chance} | {flat:.1%} | {planted:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--claims", type=int, metavar="LOGS")
    given = parser.parse_args()
    if given.claims:
        claims(given.claims)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(given.folder or Path(scratch))
