"""Time the simulator, `rl.loves` and `rl.tracks`; or with --calibration, check the intervals."""

import argparse

import numpy as np
import polars as pl

import relisten as rl
from benchmarks.harness import best_time
from relisten.display import text_table

POPULATION = {"users": 60, "items": 2_000, "events": 60_000}
ONE_LISTENER = {"users": 1, "items": 3_000, "events": 12_000}
LOVE_MODELS = {
    "constant": {"love_burst": 0},
    "burst": {"love_rate": 0, "love_trigger": 0.2, "repeats": 0.5},
    "planted": {"love_burst": 0, "love_effect": 2},
}


def speed(events: int) -> None:
    small = rl.simulate(50, 200, 20_000)
    rl.loves(small)
    seconds, log = best_time(
        lambda: rl.simulate(events // 500, 50_000, events, days=365, love_rate=0.03), repeats=1
    )
    print(f"simulate  {seconds:5.2f} s  {log}")
    seconds, found = best_time(lambda: rl.loves(log), repeats=2)
    print(f"loves     {seconds:5.2f} s  {found.loves:,} loves, {found.bans.loves:,} bans")
    seconds, statuses = best_time(lambda: rl.tracks(log), repeats=1)
    print(f"tracks    {seconds:5.2f} s  {statuses.table.height:,} pairs")


def calibration(seeds: int) -> None:
    rows = []
    for size in (POPULATION, ONE_LISTENER):
        for name, model in LOVE_MODELS.items():
            logs = (
                rl.simulate(**size, **model, days=365, ban_rate=0, seed=s) for s in range(seeds)
            )
            found = [rl.loves(log, schemes="linear") for log in logs]
            truth = model.get("love_effect", 0)
            # Loves that follow bursts do not come at a constant rate, so 0.5 is not their truth.
            late_share_covers = coverage([one.late_share for one in found], 0.5)
            rows.append(
                {
                    "users": size["users"],
                    "loves": name,
                    "paper": np.mean([one.mean_effect for one in found]),
                    "truth": truth,
                    "controlled": np.mean([one.controlled.value for one in found]),
                    "covers": coverage([one.controlled for one in found], truth),
                    "placebo_covers": coverage([one.placebo for one in found], 0),
                    "late_share_covers": None if name == "burst" else late_share_covers,
                }
            )
    print(text_table(pl.DataFrame(rows)))


def coverage(estimates: list, truth: float) -> float:
    return float(np.mean([one.low <= truth <= one.high for one in estimates if one]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--calibration", type=int, metavar="SEEDS")
    arguments = parser.parse_args()
    if arguments.calibration:
        calibration(arguments.calibration)
    else:
        speed(arguments.events)
