"""What compiling adds to a first run: python -m benchmarks.startup [COMMAND...]"""

import compileall
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import relisten as rl
from benchmarks.harness import whole_process


def cpu_seconds(arguments: list, cache: Path) -> float:
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    return whole_process([sys.executable, "-m", "relisten", *map(str, arguments)]).cpu_seconds


def main(folder: Path, chosen: list[str]) -> None:
    compileall.compile_dir(Path(rl.__file__).parent, quiet=1)  # As an installer does.
    plays, model = folder / "plays.csv", folder / "model.relisten"
    log = rl.simulate(users=100, items=200, events=10_000)
    rl.write(log, plays)
    rl.Recommender().fit(log).save(model)
    commands = {
        "inspect": [plays],
        "weights": [plays, "-o", folder / "weights.csv"],
        "train": [plays, "-o", model],
        "recommend": [model, "--user", 1],
        "demo": ["-o", folder / "demo"],
    }
    print("| CPU seconds | First run | Second run | Compiling |\n|---|---|---|---|")
    for name in chosen or commands:
        run = partial(cpu_seconds, [name, *commands[name]], folder / f"{name}-cache")
        first, second = run(), run()
        print(
            f"| `relisten {name}` | {first:.1f} | {second:.1f} | {first - second:.1f} |", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:])
