"""History, surface and weights as Spark DataFrames.

Each function takes a DataFrame, or the Log that `read` has made of one.
"""

from typing import Any

from pyspark.sql import DataFrame

from relisten import checks
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.spark.arrow import local_rows
from relisten.spark.partitions import SparkPartitions
from relisten.spark.reading import read
from relisten.uncertainty.surface import Surface
from relisten.weights.schemes import SCHEMES
from relisten.weights.weigh import weigher


def history(log: DataFrame | Log) -> DataFrame:
    """user, item, time, listened, playcount, recency (seconds), and any context columns."""
    log = as_log(log)
    return partitions_of(log).rows(log.frame)


def surface(log: DataFrame | Log, **settings: Any) -> DataFrame:
    """The cells of `rl.Surface.fit(log, **settings)`."""
    log = as_log(log)
    return local_rows(partitions_of(log).spark, Surface.fit(log, **settings).cells)


def score(log: DataFrame | Log, surface: Surface) -> DataFrame:
    """`history`, with each event's `mean` and `hdi_width` under `surface`."""
    labelled = surface.labelled(as_log(log))
    return partitions_of(labelled).rows(lambda part: surface.scored(part, labelled))


def weights(log: DataFrame | Log, scheme: str = "sum-confidence", **settings: Any) -> DataFrame:
    """user, item, weight: the rows of `rl.weigh(log, scheme, **settings)`, for a named scheme."""
    checks.one_of("scheme", scheme, SCHEMES)
    labelled, weighed = weigher(as_log(log), scheme, **settings)
    return partitions_of(labelled).rows(lambda part: weighed(part).to_frame())


def as_log(log: DataFrame | Log) -> Log:
    return log if isinstance(log, Log) else read(log)


def partitions_of(log: Log) -> SparkPartitions:
    if not isinstance(log.partitions, SparkPartitions):
        raise ParameterError("This log is not on Spark. Make it with relisten.spark.read.")
    return log.partitions
