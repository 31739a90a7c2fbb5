"""relisten on Spark: the same functions, run on each partition by the executors."""

from relisten.errors import needs_extra

with needs_extra("spark"):
    from relisten.spark.local import session
    from relisten.spark.reading import read
    from relisten.spark.results import history, score, surface, weights
    from relisten.spark.training import train

__all__ = ["history", "read", "score", "session", "surface", "train", "weights"]
