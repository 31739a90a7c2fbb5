"""Small commands, on a first run and later: python -m benchmarks.startup [COMMAND...]"""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import relisten as rl
from benchmarks.harness import whole_process


def seconds(arguments: list, cache: Path) -> float:
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    return whole_process([sys.executable, "-m", "relisten", *map(str, arguments)]).seconds


def main(folder: Path, chosen: list[str]) -> None:
    compileall.compile_dir(Path(rl.__file__).parent, quiet=1)  # As an installer does.
    plays, model = folder / "plays.csv", folder / "model.relisten"
    log = rl.simulate(users=100, items=200, events=10_000)
    rl.write(log, plays)
    rl.Recommender().fit(log).save(model)
    commands = {
        "--help": [],
        "inspect": [plays],
        "weights": [plays, "-o", folder / "weights.csv"],
        "train": [plays, "-o", model],
        "recommend": [model, "--user", 1],
        "demo": ["-o", folder / "demo"],
    }
    print("| Command | First run, s | Later, s | Compiling, s |\n|---|---|---|---|")
    for name in chosen or commands:
        first, *others = (
            seconds([name, *commands[name]], folder / f"cache-{name}") for _ in range(3)
        )
        later = min(others)
        print(f"| `relisten {name}` | {first:.2f} | {later:.2f} | {max(first - later, 0):.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:])
