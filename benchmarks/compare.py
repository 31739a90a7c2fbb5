"""The speed of `compare`, and the tables in its page of the docs.

python -m benchmarks.compare speed          the paper's loop, against pandas + implicit
python -m benchmarks.compare tables FOLDER  rewrites the tables in docs/compare.md; FOLDER holds
                                            complete-journey.parquet, foursquare-nyc.csv.gz
                                            and lastfm-1k-2009.csv.gz
"""

import argparse
import json
import re
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import relisten as rl
from benchmarks.harness import best_time
from relisten.compare import layout, markup
from relisten.compare.paper import GRID, ITERATIONS
from relisten.evaluation.metrics import MAIN
from relisten.evaluation.paper_filter import paper_folds
from relisten.evaluation.splits import VALIDATION, Fold, Split
from relisten.evaluation.trials import Runner
from relisten.scorers import WeightedALS

PAGE = Path(__file__).parents[1] / "docs" / "compare.md"
PAPER_SIZE = {"users": 71_000, "items": 10_000, "events": 10_550_000}
"""The paper's filter leaves of this about what it left of the Deezer log."""
SAMPLE = {"epsilon": 0.5, "alpha": 2.0, "penalty": 1.0}
"""Where on the grid the other loop is timed: once for each scheme, twice for each width."""
CHANGES = [
    {},
    *({"penalty": penalty} for penalty in (1, 30)),
    *({"alpha": alpha} for alpha in (0.3, 30)),
    *({"scheme": scheme} for scheme in ("linear", "binary", "log-sum-posterior", "sum-confidence")),
    {"factors": 32},
]


def speed() -> None:
    log = rl.simulate(**PAPER_SIZE)
    warm = rl.simulate(users=200, items=300, events=20_000)
    rl.compare(warm, protocol="paper", alpha=1, epsilon=1, seeds=2)

    fits, run = Counter(), Runner._run

    def counting(runner, fold, trials, by_user):
        fits.update(trial.chosen["factors"] for trial in trials)
        return run(runner, fold, trials, by_user)

    Runner._run = counting
    ours, result = best_time(lambda: rl.compare(log, protocol="paper", max_events=len(log)), 1)
    print(result.training, f"relisten: {fits.total()} fits in {ours:.0f} s", sep="\n", flush=True)

    validation = paper_folds(Split.of(log, by="time")).validation
    events, sample = scored_events(validation), []
    for scheme, factors in zip(result.table["method"], cycle(GRID["factors"])):
        tried = result.trials.filter(method=scheme).iter_rows()
        wanted = (SAMPLE | {"factors": factors}).items()
        ndcg = next(ndcg for _, settings, ndcg in tried if json.loads(settings).items() <= wanted)
        theirs = usual_trial(events, validation, scheme, factors)
        sample.append({"scheme": scheme, "factors": factors, **theirs, "our ndcg@10": ndcg})
    table = pl.DataFrame(sample)
    weighings = len(result.trials) / len(GRID["alpha"]) / len(GRID["factors"])
    usual = weighings * table["weighing"].mean() + sum(
        count * table.filter(factors=factors)["fit and rank"].mean()
        for factors, count in fits.items()
    )
    print(table, f"pandas + implicit: about {usual:.0f} s, {usual / ours:.1f}x as long", sep="\n")


def scored_events(fold: Fold):
    """The training listens with their posteriors, which the other loop is given for free."""
    import pandas as pd

    log = fold.past.log
    events = rl.Surface.fit(log, preset="paper").score(log).filter("listened")
    columns = {
        "user": log.users.search_sorted(events["user"]),
        "item": log.items.search_sorted(events["item"]),
        **events["mean", "hdi_width"].to_dict(),
    }
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})


def usual_weights(events, scheme: str, epsilon: float):
    if scheme == "sum-confidence":
        events = events.assign(mean=events["mean"] / (epsilon + events["hdi_width"]))
    pairs = events.groupby(["user", "item"])["mean"]
    weights = pairs.sum() if "sum" in scheme else pairs.size()
    if scheme == "log-popularity":
        weights = weights / weights.groupby("item").transform("mean")
    if scheme in ("log", "log-popularity"):
        weights = weights / epsilon
    return np.log1p(weights) if scheme.startswith("log") else weights


def usual_trial(events, fold: Fold, scheme: str, factors: int) -> dict[str, float]:
    from implicit.cpu.als import AlternatingLeastSquares

    targets, start = fold.targets["new"], perf_counter()
    weights = usual_weights(events, scheme, SAMPLE["epsilon"])
    cells = [weights.index.get_level_values(name) for name in ("user", "item")]
    matrix = csr_matrix((weights.to_numpy(np.float32), cells), fold.past.seen.shape)
    weighed = perf_counter()
    with threadpool_limits(1, "blas"):  # As implicit asks.
        model = AlternatingLeastSquares(
            factors, SAMPLE["penalty"], SAMPLE["alpha"], iterations=ITERATIONS, random_state=0
        )
        model.fit(matrix, show_progress=False)
        lists, _ = model.recommend(targets.users, fold.past.excluded[targets.users], N=20)
    ndcg = targets.measure(lists)[MAIN].mean()
    return {"weighing": weighed - start, "fit and rank": perf_counter() - weighed, "ndcg@10": ndcg}


def tables(folder: Path, only: str) -> None:
    logs = {
        "complete-journey": rl.read(folder / "complete-journey.parquet"),
        "foursquare-nyc": rl.read(folder / "foursquare-nyc.csv.gz"),
        "simulated": rl.simulate(users=2000, items=2000, events=400_000),
    }
    sections = {"settings": partial(settings_table, logs)}
    for name, log in logs.items():
        sections[f"{name} default"] = partial(default_tables, log)
        sections[f"{name} paper"] = partial(paper_tables, log)
    by_artist = rl.read(folder / "lastfm-1k-2009.csv.gz", item="artist")
    sections["lastfm default"] = partial(default_tables, by_artist)
    for name in filter(re.compile(only).search, sections):
        seconds, blocks = best_time(sections[name], repeats=1)
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, after = re.split(f"(?s){opening}.*{closing}", PAGE.read_text("utf-8"))
        PAGE.write_text(f"{before}{opening}\n{markup.markdown(blocks)}\n{closing}{after}", "utf-8")
        print(f"{name}: {seconds:.0f} s", flush=True)


def settings_table(logs: dict[str, rl.Log]) -> markup.Blocks:
    """Validation NDCG@10 on new items, with one default changed at a time."""
    logs = logs | {"small simulated": rl.simulate(users=200, items=200, events=5000)}
    folds = {name: Split.of(log).fold(VALIDATION) for name, log in logs.items()}
    rows = []
    for change in CHANGES:
        scorer = WeightedALS(rl.Settings(**change))
        ndcg = {
            name: 100 * fold.measure(scorer)["new"][MAIN].mean() for name, fold in folds.items()
        }
        label = "".join(f"{name} {value}" for name, value in change.items()) or "defaults"
        rows.append({"settings": label, **ndcg, "geometric mean": geometric_mean(ndcg.values())})
    return [pl.DataFrame(rows)]


def default_tables(log: rl.Log) -> markup.Blocks:
    """All four metrics on new items, and NDCG@10 on the other targets."""
    result = rl.compare(log)
    shown = {kind: layout.scores(rows) for (kind,), rows in result.table.group_by("target")}
    others = {f"NDCG@10, {kind}": shown[kind]["NDCG@10"] for kind in ("repeat", "all")}
    return [
        f"Default protocol, {result.table['users'][0]:,} users with a new item. {result.verdict}",
        shown["new"].drop("p").with_columns(**others),
        "The recommender's gain in NDCG@10:",
        layout.gains(result.gains),
    ]


def paper_tables(log: rl.Log) -> markup.Blocks:
    result = rl.compare(log, protocol="paper")
    users, items, events, *_ = result.training.row(0)
    size = f"{users:,} users, {items:,} items and {events:,} training events"
    return [f"Paper protocol, {size}. {result.verdict}", layout.scores(result.table).drop("p")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("speed")
    of_tables = commands.add_parser("tables")
    of_tables.add_argument("folder", type=Path)
    of_tables.add_argument("--only", default="", help="A pattern, such as default or foursquare.")
    arguments = parser.parse_args()
    if arguments.command == "speed":
        speed()
    else:
        tables(arguments.folder, arguments.only)
