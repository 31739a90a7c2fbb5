"""Time and peak memory of the command line on logs larger than its memory limit.

    python -m benchmarks.scale 30M 300M
    python -m benchmarks.scale 1B

The input is simulated Parquet, with the users out of order and interleaved. Each step is
a process of its own, timed from start to exit. With --folder the files stay, so that --steps can
run one step at a time.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import whole_process

ROOT, RELISTEN = Path(__file__).parent.parent, (sys.executable, "-m", "relisten")
EVENTS_PER_USER, EVENTS_PER_ITEM = 1000, 300
COMMANDS = {
    "convert": "convert input -o store",
    "weights": "weights store -o weights.parquet",
    "train": "train store --method als -o als.relisten",
    "direct": "weights input -o weights.parquet --spill .",
    "ranker": "train store -o ranker.relisten",
    "inspect": "inspect store",
    "curve": "curve store --by both",
    "loves": "loves store",
    "report": "report store -o report.html",
}


def simulate_files(events, folder):
    """Write a log with the columns of the large public ones: numbers, and no names."""
    import polars as pl

    from relisten.formats.write import write_table
    from relisten.simulation import simulate_batches

    def table(rows):
        scattered = pl.col("user") * 2_654_435_761 % 2**32
        rows = rows.drop("artist", "title").sort("time", maintain_order=True)
        return rows.with_columns(scattered, pl.from_epoch("time", "us"))

    def plays():
        users, items = events // EVENTS_PER_USER, events // EVENTS_PER_ITEM
        for batch in simulate_batches(users, items, events):
            feedback.append(table(batch.feedback))
            yield table(batch.events)

    feedback = []
    folder.mkdir(exist_ok=True)
    write_table(plays(), folder / "plays.parquet")
    write_table(feedback, folder / "feedback.parquet")


def count(text):
    return int(float(text.upper().replace("M", "e6").replace("B", "e9")))


def run(events, steps, memory, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for step in steps:
        if step == "simulate":
            # In a child, since a process inherits the peak memory of its parent.
            call = f"simulate_files({events}, Path({str(folder.resolve() / 'input')!r}))"
            program = f"from benchmarks.scale import *; {call}"
            seconds, peak_mb, *_ = whole_process([sys.executable, "-c", program], ROOT)
        else:
            command = COMMANDS[step].split()
            if command[0] != "train":  # A model holds every pair, so it gets the whole machine.
                command += ["--memory", memory]
            seconds, peak_mb, *_ = whole_process([*RELISTEN, *command], folder)
        disk = sum(path.stat().st_size for path in folder.rglob("*"))
        print(
            f"{events:>14,} {step:<9}{seconds:8.1f} s{1e9 * seconds / events:7.0f} ns/event"
            f"{events / seconds / 1e6:7.1f} M/s{peak_mb / 1e3:6.2f} GB peak"
            f"{disk / 1e9:6.2f} GB disk",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("events", nargs="+", type=count, help="such as 30M or 1B")
    usual = ["simulate", "convert", "weights", "train"]
    parser.add_argument("--steps", nargs="+", choices=["simulate", *COMMANDS], default=usual)
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for events in options.events:
            folder = (options.folder or Path(temporary)) / str(events)
            run(events, options.steps, options.memory, folder)


if __name__ == "__main__":
    main()
