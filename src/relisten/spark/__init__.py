"""relisten on Spark: the same functions, run on each partition by the executors."""

import gc

from relisten.errors import needs_extra

with needs_extra("spark"):
    from pyspark import TaskContext

    from relisten.spark.local import session
    from relisten.spark.reading import read
    from relisten.spark.results import history, score, surface, weights
    from relisten.spark.training import train

if TaskContext.get():
    # A worker collects garbage after every task, and would walk all these libraries each time.
    gc.freeze()

__all__ = ["history", "read", "score", "session", "surface", "train", "weights"]
