"""A Recommender from a log on Spark."""

from typing import Any

import numpy as np
import polars as pl
from pyspark.ml.recommendation import ALS as MLlibALS
from pyspark.ml.recommendation import ALSModel
from pyspark.sql import DataFrame, SparkSession
from scipy.sparse import csr_matrix

from relisten import checks
from relisten.als import ALS
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.recommend.recommender import Recommender
from relisten.spark.arrow import to_frames, to_rows
from relisten.spark.results import as_log, partitions_of

PENALTY_PER_ENTRY = 0.1
"""MLlib's own default."""

_PIECE_PAIRS = 1_000_000


def train(
    log: DataFrame | Log, *, solver: str = "relisten", method: str = "als", **settings: Any
) -> Recommender:
    """An ordinary Recommender. The executors reduce events to pairs, and the driver keeps those.

    - `solver`: "relisten" runs ALS on the driver. "mllib" runs it on the executors, and has no
      `penalty`, only `penalty_per_entry` (0.1).
    - `method`: "ranker" brings the events of a sample of users to the driver.
    - `settings`: those of `rl.Recommender`.
    """
    if checks.one_of("solver", solver, ["relisten", "mllib"]) == "relisten":
        return Recommender(method, **settings).fit(as_log(log))
    if settings.setdefault("penalty", 0):
        raise ParameterError("MLlib has no flat penalty. Leave it out, and set penalty_per_entry.")
    checks.positive(
        "penalty_per_entry", settings.setdefault("penalty_per_entry", PENALTY_PER_ENTRY)
    )
    model = _MLlibRecommender(method, **settings)
    log = as_log(log)
    model.spark = partitions_of(log).spark
    return model.fit(log)


class _MLlibRecommender(Recommender):
    spark: SparkSession

    def _factorise(self, confidence: csr_matrix, als: ALS) -> tuple[np.ndarray, np.ndarray]:
        model = mllib_like(als).fit(ratings_of(self.spark, confidence))
        return factors_of(model, confidence.shape)


def mllib_like(als: ALS) -> MLlibALS:
    """MLlib's estimator for the loss of `als`, whose `penalty` is 0."""
    return MLlibALS(
        rank=als.factors,
        maxIter=als.iterations,
        regParam=als.penalty_per_entry,
        implicitPrefs=True,
        alpha=1.0,
        seed=als.seed,
    )


def ratings_of(spark: SparkSession, confidence: csr_matrix) -> DataFrame:
    """user, item, rating. MLlib's confidence is 1 + |rating|, and its target is rating > 0."""
    entries = confidence.tocoo()
    excess = np.abs(entries.data, dtype=np.float32) - 1
    if excess.min(initial=0) < 0:
        raise ParameterError(
            "MLlib cannot take a confidence below 1. Raise alpha, or do not use raw weights."
        )
    rating = np.copysign(np.maximum(excess, 1e-12), entries.data, dtype=np.float32)
    table = pl.DataFrame({"user": entries.row, "item": entries.col, "rating": rating})
    pieces = list(table.iter_slices(_PIECE_PAIRS))
    return to_rows(spark, spark.sparkContext.parallelize(pieces, len(pieces)), table.clear())


def factors_of(model: ALSModel, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The user and item factors. A row with no entry is not among MLlib's, and gets zeros."""
    users, items = (np.zeros((rows, model.rank), np.float32) for rows in shape)
    for dense, factors in ((users, model.userFactors), (items, model.itemFactors)):
        for frame in to_frames(factors).toLocalIterator():
            dense[frame["id"].to_numpy()] = frame["features"].list.to_array(model.rank).to_numpy()
    return users, items
