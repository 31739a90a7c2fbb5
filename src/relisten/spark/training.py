"""A Recommender from a log on Spark."""

from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from relisten import checks
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.spark.results import as_log, partitions_of

if TYPE_CHECKING:
    from relisten.recommend.recommender import Recommender

PENALTY_PER_ENTRY = 0.1
"""MLlib's own default."""


def train(
    log: DataFrame | Log, *, solver: str = "relisten", method: str = "als", **settings: Any
) -> "Recommender":
    """An ordinary Recommender. The executors reduce events to pairs, and the driver keeps those.

    - `solver`: "relisten" runs ALS on the driver. "mllib" runs it on the executors, and has no
      `penalty`, only `penalty_per_entry` (0.1).
    - `method`: "ranker" brings the events of a sample of users to the driver.
    - `settings`: those of `rl.Recommender`.
    """
    # Here, since every worker imports this module, and none of them needs these.
    from relisten.recommend.recommender import Recommender
    from relisten.spark.mllib import MLlibRecommender

    if checks.one_of("solver", solver, ["relisten", "mllib"]) == "relisten":
        return Recommender(method, **settings).fit(as_log(log))
    if settings.setdefault("penalty", 0):
        raise ParameterError("MLlib has no flat penalty. Leave it out, and set penalty_per_entry.")
    checks.positive(
        "penalty_per_entry", settings.setdefault("penalty_per_entry", PENALTY_PER_ENTRY)
    )
    model = MLlibRecommender(method, **settings)
    log = as_log(log)
    model.spark = partitions_of(log).spark
    return model.fit(log)
