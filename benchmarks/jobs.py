"""What `python -m benchmarks` times. Each job prepares, untimed, and gives back what to time."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import relisten as rl
from benchmarks.cases import SIZES, SPELLINGS, Case, traced
from benchmarks.serve import REQUESTS

Call = Callable[[Case], Callable[[], object]]
SHORT_SEARCH = {"schemes": "log", "trials": 2, "resume": False}


def _on_log(name: str, **options: object) -> Call:
    return lambda case: partial(getattr(rl, name), case.log, **options)


def _simulation(case: Case) -> dict[str, int]:
    events = SIZES[case.size]
    return {"users": events // 200, "items": events // 50, "events": events}


def _intervals(case: Case) -> Callable[[], object]:
    a, b = np.random.default_rng(0).uniform(2, 500, (2, SIZES[case.size] // 100))
    return partial(rl.hdi, a, b)


def _figure(case: Case) -> Callable[[], object]:
    log = case.log
    return lambda: rl.figures.heat_map(log).save(case.output(".svg"))


FUNCTIONS: dict[str, Call] = {
    "simulate": lambda c: partial(rl.simulate, **_simulation(c)),
    "read, CSV": lambda c: partial(rl.read, c.path(".csv")),
    "read, Parquet": lambda c: partial(rl.read, c.path(".parquet")),
    "read, frame": lambda c: partial(rl.read, pl.read_parquet(c.path(".parquet"))),
    "play count and recency": lambda c: partial(traced, c.log.derive(replace)),
    "Log.events": lambda c: partial(getattr, c.log, "events"),
    "inspect": _on_log("inspect"),
    "write, Parquet": lambda c: partial(rl.write, c.log, c.output(".parquet")),
    "write, store": lambda c: partial(rl.write, c.log, c.output("-store")),
    "filter_log": _on_log("filter_log", min_user_items=5, min_item_users=2, max_listens=57),
    "sample_users": lambda c: partial(rl.sample_users, c.log, users=len(c.log.users) // 2),
    "hdi": _intervals,
    "playcount_curve": _on_log("playcount_curve"),
    "recency_curve": _on_log("recency_curve"),
    "Surface.fit": lambda c: partial(rl.Surface.fit, c.log),
    "Surface.score": lambda c: partial(c.surface.score, c.log),
    "GroupedSurface.fit": lambda c: partial(rl.GroupedSurface.fit, c.log),
    "typicality": _on_log("typicality"),
    "cluster_users": _on_log("cluster_users"),
    "listen_probability": _on_log("listen_probability"),
    "evaluate_listen_probability": _on_log("evaluate_listen_probability"),
    "weigh": _on_log("weigh"),
    "weigh, combined": _on_log("weigh", scheme="combined"),
    "Weights.to_frame": lambda c: c.weights.to_frame,
    "loves": _on_log("loves"),
    "tracks": _on_log("tracks"),
    "figures.heat_map": _figure,
    "report": _on_log("report"),
    "ALS.fit": lambda c: partial(rl.ALS(penalty=30).fit, c.confidence),
    "ALS.top_k": lambda c: partial(c.als.top_k, 20, c.confidence),
    "ALS.fold_in": lambda c: partial(c.als.fold_in, c.confidence[:1000]),
    "ALS.loss": lambda c: partial(c.als.loss, c.confidence),
    "tune": _on_log("tune", **SHORT_SEARCH),
    "compare": _on_log("compare", recommender=False, **SHORT_SEARCH),
    "Recommender.fit": lambda c: partial(rl.Recommender().fit, c.log),
    "load": lambda c: partial(rl.load, c.model_file),
    "Recommender.save": lambda c: partial(c.model.save, c.output(".relisten")),
    "Recommender.recommend": lambda c: partial(c.model.recommend, c.example["user"], kind="all"),
    "Recommender.recommend, 1,000": lambda c: partial(c.model.recommend, c.some_users, kind="all"),
    "Recommender.similar": lambda c: partial(c.model.similar, c.example["item"]),
    "Recommender.explain": lambda c: partial(c.model.explain, **c.example),
    "Recommender.update": lambda c: partial(copy.copy(c.model).update, c.path("-later.csv")),
}


def _reading(command: str, *options: str, output: str | None = None) -> Callable[[Case], list]:
    return lambda case: [
        *(command, case.path(".parquet"), *options),
        *(("-o", case.output(output)) if output else ()),
    ]


def _options(values: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items()]


COMMANDS: dict[str, Callable[[Case], list]] = {
    "relisten --help": lambda c: ["--help"],
    "relisten simulate": lambda c: [
        *("simulate", "-o", c.output(".parquet"), *_options(_simulation(c)))
    ],
    "relisten inspect": _reading("inspect"),
    "relisten convert": _reading("convert", output=".csv"),
    "relisten curve": _reading("curve", "--by=both"),
    "relisten weights": _reading("weights", output=".parquet"),
    "relisten groups": _reading("groups"),
    "relisten typicality": _reading("typicality"),
    "relisten listen-probability": _reading("listen-probability"),
    "relisten loves": _reading("loves"),
    "relisten tracks": _reading("tracks"),
    "relisten report": _reading("report", output=".html"),
    "relisten compare": _reading("compare", "--schemes=log", "--trials=2", "--no-recommender"),
    "relisten train": lambda c: ["train", c.path(".parquet"), "-o", c.path(".relisten")],
    "relisten recommend": lambda c: ["recommend", c.model_file, "--user", c.example["user"]],
    "relisten similar": lambda c: ["similar", c.model_file, "--item", c.example["item"]],
    "relisten explain": lambda c: ["explain", c.model_file, *_options(c.example)],
    "relisten update": lambda c: [
        *("update", c.model_file, c.path("-later.csv"), "-o", c.output(".relisten"))
    ],
}
JOBS = (*COMMANDS, *FUNCTIONS, *REQUESTS)

_READERS = ("read, CSV", "read, Parquet", "read, frame", "relisten inspect")
_HANDLERS_OF_IDS = (
    *_READERS,
    *("Log.events", "write, Parquet", "Weights.to_frame", "relisten weights", "relisten recommend"),
    *("load", "Recommender.recommend, 1,000", "Recommender.update", "GET /recommend"),
)
_WITHOUT_LOG = ("simulate", "hdi", "relisten --help", "relisten simulate")


def applies(job: str, shape: str) -> bool:
    """Once a log is read its ids are codes and its rows are in order, however it was written."""
    if shape in SPELLINGS:
        return job in (_READERS if "shuffled" in shape else _HANDLERS_OF_IDS)
    return shape == "usual" or job not in _WITHOUT_LOG
