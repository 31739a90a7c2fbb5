"""MLlib's ALS in place of our own."""

import numpy as np
import polars as pl
from pyspark.ml.recommendation import ALS as MLlibALS
from pyspark.ml.recommendation import ALSModel
from pyspark.sql import DataFrame, SparkSession
from scipy.sparse import csr_matrix

from relisten.als import ALS
from relisten.errors import ParameterError
from relisten.recommend.recommender import Recommender
from relisten.spark.arrow import to_frames, to_rows

_PIECE_PAIRS = 1_000_000


class MLlibRecommender(Recommender):
    spark: SparkSession

    def _factorise(self, confidence: csr_matrix, als: ALS) -> tuple[np.ndarray, np.ndarray]:
        estimator = mllib_like(als).setNumBlocks(self.spark.sparkContext.defaultParallelism)
        model = estimator.fit(ratings_of(self.spark, confidence))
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
