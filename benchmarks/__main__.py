"""Time every public function, command and endpoint, with its peak memory.

Cells are saved as they come and are not measured twice, so an interrupted run can be started again.
The tables at the end hold every saved cell. `fetch` is left out: a service's rate sets its speed.
"""

import argparse
import json
import multiprocessing
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.cases import SHAPES, SIZES, SKEWS, SPELLINGS, Case
from benchmarks.jobs import COMMANDS, FUNCTIONS, JOBS, applies
from benchmarks.serve import REQUESTS
from benchmarks.worker import Figures, measured

Cells = dict[tuple[str, str, str], Figures]
"""By size, shape and job."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--sizes", nargs="+", choices=SIZES, default=SIZES)
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    add("--jobs", nargs="+", metavar="PATTERN", default=["*"], help="such as 'relisten *'")
    add("--cap", type=float, default=120, help="the most seconds for one cell (default: 120)")
    add("--folder", type=Path, default=Path("build/benchmarks"), help="for the logs and results")
    add("--again", action="store_true", help="measure saved cells afresh")
    add("--show", action="store_true", help="only print the saved cells")
    arguments = parser.parse_args()
    arguments.jobs = [job for job in JOBS if any(fnmatchcase(job, p) for p in arguments.jobs)]
    if not arguments.jobs:
        parser.error(f"no job matches. They are: {'; '.join(JOBS)}")
    return arguments


def saved_cells(results: Path) -> Cells:
    lines = results.read_text().splitlines() if results.exists() else []
    return {(row["size"], row["shape"], row["job"]): row for row in map(json.loads, lines)}


def measure(case: Case, jobs: list[str], cap: float, results: Path) -> None:
    # Linux counts a parent's peak memory in its child's, so this process never holds a log.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(case.make_files)
    for interface in (COMMANDS, FUNCTIONS, REQUESTS):
        for job, figures in measured(case, [job for job in jobs if job in interface], cap):
            row = {"size": case.size, "shape": case.shape, "job": job, **figures}
            with results.open("a") as file:
                print(json.dumps(row), file=file)
            print(f"{case.size} {case.shape}, {job}: {cell_text(figures)}", flush=True)


def cell_text(figures: Figures | None) -> str:
    if figures is None:
        return "not run"
    if "failure" in figures:
        return figures["failure"]
    seconds = figures["seconds"]
    time, unit = (1000 * seconds, "ms") if seconds < 0.1 else (seconds, "s")
    decimals = 0 if time >= 10 else 2 if time < 1 and unit == "s" else 1
    return f"{time:.{decimals}f} {unit} ({figures['peak_mb'] / 1000:.1f})"


def print_table(cells: Cells, shapes: tuple[str, ...]) -> None:
    """In Markdown, with the columns that have a cell."""
    filled = {key[:2] for key in cells}
    columns = [(size, shape) for size in SIZES for shape in shapes if (size, shape) in filled]
    if not columns:
        return
    print("\n| Time (peak GB) |", " | ".join(" ".join(column) for column in columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for job in JOBS:
        row = [cell_text(cells.get((*c, job))) if applies(job, c[1]) else "" for c in columns]
        if any(row):
            print(f"| `{job}` |", " | ".join(row), "|")


def main() -> None:
    arguments = parse_arguments()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    results = arguments.folder / "results.jsonl"
    done = {} if arguments.again else saved_cells(results)
    for size in () if arguments.show else arguments.sizes:
        for shape in arguments.shapes:
            jobs = [j for j in arguments.jobs if applies(j, shape) and (size, shape, j) not in done]
            if jobs:
                measure(Case(arguments.folder, size, shape), jobs, arguments.cap, results)
    for shapes in (("usual",), SPELLINGS, SKEWS):
        print_table(saved_cells(results), shapes)


if __name__ == "__main__":
    main()
