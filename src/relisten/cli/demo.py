"""`relisten demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import relisten as rl
from relisten.checks import expanded
from relisten.cli.options import Seed
from relisten.errors import MissingExtraError

_FILES = ("simulated.csv", "simulated.relisten", "report.html")
_USER = 1


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.")
    ] = Path("relisten-demo"),
    seed: Seed = 0,
) -> None:
    """Take a tour on a simulated log, and write its model and report.

    \b
    Example:
      relisten demo -o tour
    """
    import polars as pl

    from relisten.atomic import as_output_error
    from relisten.display import text_table

    folder = expanded(output)
    with as_output_error(folder, "Name another folder with -o."):
        folder.mkdir(parents=True, exist_ok=True)
    plays, model_file, page = (folder / name for name in _FILES)
    print("A tour of relisten. The log is simulated: its listeners and music are invented.")
    log = rl.simulate(users=250, items=800, events=50_000, seed=seed)
    rl.write(log, plays)

    _step("What the log holds", "inspect", plays)
    print(rl.inspect(log))

    _step("The chance of a listen, by earlier listens (some rows)", "curve", plays)
    print(text_table(rl.playcount_curve(log).filter(pl.col("playcount").is_in([0, 2, 5, 10, 30]))))

    _step(f"Confidence weights (user {_USER}'s greatest)", "weights", plays)
    weights = rl.weigh(log).to_frame().filter(user=_USER).join(log.catalogue, on="item")
    greatest = weights.sort("weight", "item", descending=True).head(3)
    print(text_table(greatest.select("artist", "title", "weight")))

    _step("A model", "train", plays, "-o", model_file)
    model = rl.Recommender(seed=seed).fit(log)
    model.save(model_file)
    print(f"Trained on {len(model.users):,} users and {len(model.items):,} tracks.")

    _step(f"New tracks for user {_USER}", "recommend", model_file, "--user", _USER, "-n", 5)
    print(text_table(model.recommend(_USER, n=5).select("rank", "artist", "title", "score")))

    _step("The figures, on one page", "report", plays, "-o", page)
    try:
        rl.report(log, page, title="A simulated log", seed=seed)
        print(f"Open {page} in a browser.")
    except MissingExtraError as missing:
        print(f"Left out. {missing}")
    print("\nThe same commands take your own log or export in place of the simulated one.")


def _step(title: str, *command: object) -> None:
    print(f"\n{title}\n$ relisten {shlex.join(map(str, command))}", flush=True)
