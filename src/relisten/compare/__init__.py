"""Which weighting is best on a log, and whether the difference is real."""

from relisten.compare.experiment import compare, tune
from relisten.compare.result import Comparison

__all__ = ["Comparison", "compare", "tune"]
