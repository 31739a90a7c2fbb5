"""How good the listen probabilities are on the later part of a log."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from relisten import checks
from relisten.display import Printable
from relisten.errors import InputError
from relisten.log.log import Log, require_log
from relisten.uncertainty.beta import hdi
from relisten.uncertainty.probability.predict import Walk

_BINS = 10
_FEWEST_IN_BIN = 30


@dataclass(frozen=True, eq=False, repr=False)
class ProbabilityEvaluation(Printable):
    """Scores on the later events of a log."""

    events: int
    skips: int
    log_loss: float
    base_log_loss: float
    """Of always predicting the listen rate of the earlier events."""
    auc: float | None
    """None if the later events all have one outcome."""
    calibration: pl.DataFrame
    """events, listens, predicted, observed, low, high (95% HDI), in equal bins of probability."""
    probability: np.ndarray
    """Of every row of `log.events`, the earlier ones too."""

    @property
    def calibration_error(self) -> float:
        """The mean distance between the predicted and the observed listen rate of the bins."""
        bins = self.calibration
        return float(
            np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["events"])
        )

    @property
    def finding(self) -> str:
        if self.auc is None:
            missing = "listen" if self.skips else "skip"
            return f"The later part of the log has no {missing}, so there is nothing to tell apart."
        return (
            f"On the last {self.events:,} events ({self.skips:,} skips), the AUC is {self.auc:.3f} "
            f"and the log loss {self.log_loss:.4f}, against {self.base_log_loss:.4f} for the base "
            "rate."
        )

    def blocks(self) -> list[str | pl.DataFrame]:
        return [self.finding] if self.auc is None else [self.finding, self.calibration]


def evaluate_listen_probability(log: Log, test_share: float = 0.3) -> ProbabilityEvaluation:
    """Log loss, AUC and calibration of `listen_probability` on the last `test_share` of the events.

    >>> import relisten as rl
    >>> rl.evaluate_listen_probability(rl.simulate(users=5, items=20, events=100)).events
    30
    """
    require_log(log)
    checks.positive("test_share", test_share, most=0.99)
    if len(log) < 2:
        raise InputError("The log needs at least two events: an earlier one and a later one.")
    walk = Walk(log)
    probability, timeline = walk.probabilities(), walk.timeline
    events = min(max(round(test_share * len(log)), 1), len(log) - 1)
    later = _latest(timeline.stamp, events)
    listened, predicted = timeline.listened[later], probability[later]
    base_rate = (timeline.listened.sum() - listened.sum() + 0.5) / (len(log) - events + 1)
    return ProbabilityEvaluation(
        events=events,
        skips=int((~listened).sum()),
        log_loss=_log_loss(listened, predicted),
        base_log_loss=_log_loss(listened, base_rate),
        auc=_auc(listened, predicted),
        calibration=_calibration(listened, predicted),
        probability=probability,
    )


def _latest(stamp: np.ndarray, events: int) -> np.ndarray:
    """The rows that a stable sort would put last."""
    cut = np.partition(stamp, -events)[-events]
    return np.append(np.flatnonzero(stamp == cut), np.flatnonzero(stamp > cut))[-events:]


def _log_loss(listened: np.ndarray, predicted: np.ndarray | float) -> float:
    return float(-np.log(np.where(listened, predicted, 1 - predicted)).mean())


def _auc(listened: np.ndarray, predicted: np.ndarray) -> float | None:
    listens, skips = np.sort(predicted[listened]), np.sort(predicted[~listened])
    if not len(listens) or not len(skips):
        return None
    beaten = skips.searchsorted(listens, "left") + skips.searchsorted(listens, "right")
    return float(beaten.mean() / 2 / len(skips))


def _calibration(listened: np.ndarray, predicted: np.ndarray) -> pl.DataFrame:
    count = min(max(len(listened) // _FEWEST_IN_BIN, 1), _BINS)
    bins = np.array_split(np.argsort(predicted, kind="stable"), count)
    events, listens = np.array([(len(rows), listened[rows].sum()) for rows in bins]).T
    low, high = hdi(listens + 1, events - listens + 1)
    means = [predicted[rows].mean() for rows in bins]
    return pl.DataFrame(
        {"events": events, "listens": listens, "predicted": means, "observed": listens / events}
        | {"low": low, "high": high}
    )
