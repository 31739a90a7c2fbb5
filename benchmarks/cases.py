"""The logs of `python -m benchmarks`, and what its jobs need of each. All are simulated."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import relisten as rl
from relisten.atomic import replacing

SIZES = {"10k": 10_000, "1M": 1_000_000, "10M": 10_000_000}
SPELLINGS = ("text", "shuffled", "text-shuffled")
"""The usual log, written another way."""
SKEWS = ("one-user", "many-items", "one-play-users")
SHAPES = ("usual", *SPELLINGS, *SKEWS)
LATER_EVENTS = 1000


def usual_rows(events: int, path: Path) -> pl.DataFrame:
    """Plays, skips, loves and bans with integer ids, in order of time."""
    log = rl.simulate(users=max(100, events // 200), items=events // 50, events=events)
    rl.write(log, path)
    return pl.read_parquet(path).select("user", "item", "time", "played", "kind").sort("time")


def reshaped(rows: pl.DataFrame, shape: str) -> pl.DataFrame:
    """A skew adds a changed copy of every row to the rows of a tenth of the users."""
    user, item, number = pl.col("user"), pl.col("item"), pl.int_range(pl.len())
    if shape in SKEWS:
        changes = {
            "one-user": {"user": 0 * user, "item": item + (item.max() + 1) * (user % 10)},
            "many-items": {"item": item.max() + 1 + number},
            "one-play-users": {"user": user.max() + 1 + number},
        }
        rows = pl.concat([rows.filter(user % 10 == 1), rows.with_columns(**changes[shape])])
        return rows.sort("time")
    if "text" in shape:
        rows = rows.with_columns(
            user=pl.format("listener-{}", user.hash()), item=pl.format("track:{}", item.hash())
        )
    return rows.sample(fraction=1, shuffle=True, seed=0) if "shuffled" in shape else rows


@dataclass(frozen=True)
class Case:
    """One size and shape. Its files are made when first needed, and kept for later runs."""

    folder: Path
    size: str
    shape: str

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.size}-{self.shape}{suffix}"

    def output(self, suffix: str) -> Path:
        return self.folder / f"output{suffix}"

    def make_files(self) -> None:
        if self.path(".parquet").exists():
            return
        if self.shape == "usual":
            rows = usual_rows(SIZES[self.size], self.output(".parquet"))
        else:
            usual = Case(self.folder, self.size, "usual")
            usual.make_files()
            rows = reshaped(pl.read_parquet(usual.path(".parquet")), self.shape)
        later = rows.filter(kind="play").tail(LATER_EVENTS)
        later = later.with_columns(time=rows["time"].max() + pl.duration(minutes=pl.row_index()))
        later.write_csv(self.path("-later.csv"))
        rows.write_csv(self.path(".csv"))
        with replacing(self.path(".parquet")) as draft:
            rows.write_parquet(draft)

    @cached_property
    def model_file(self) -> Path:
        if not (path := self.path(".relisten")).exists():
            train = [sys.executable, "-m", "relisten", "train", self.path(".parquet"), "-o", path]
            subprocess.run(train, check=True)
        return path

    @cached_property
    def example(self) -> dict[str, str]:
        """The user and item of a late play. In a skewed log it is one of the skewed rows."""
        later = pl.read_csv(self.path("-later.csv"), infer_schema=False)
        first = later.sort(pl.len().over("user"), descending=self.shape != "one-play-users")
        return first.select("user", "item").row(0, named=True)

    @cached_property
    def log(self) -> "rl.Log":
        """With its totals, play counts and recencies found, which any first job would pay for."""
        return traced(rl.read(self.path(".parquet")))

    @cached_property
    def surface(self) -> "rl.Surface":
        return rl.Surface.fit(self.log)

    @cached_property
    def weights(self) -> "rl.Weights":
        return rl.weigh(self.log, "log")

    @cached_property
    def confidence(self):
        return self.weights.to_confidence()

    @cached_property
    def als(self) -> "rl.ALS":
        return rl.ALS(penalty=30, iterations=4).fit(self.confidence)

    @cached_property
    def model(self) -> "rl.Recommender":
        return rl.load(self.model_file)

    @property
    def some_users(self) -> list:
        users = self.model.users
        return users.gather(np.linspace(0, len(users) - 1, 1000).astype(int)).to_list()


def traced(log: "rl.Log") -> "rl.Log":
    list(log.map(lambda partition: partition.history))
    len(log)
    return log
