"""`rl.listen_probability`: a walk through the log, in which models see only what came before."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.special import expit, logit

from relisten.caching import cached
from relisten.log.arrange import group
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.lookup import artist_codes
from relisten.log.partition import Partition
from relisten.progress import track
from relisten.regression import logistic
from relisten.threads import map_threads
from relisten.uncertainty.probability.features import Hindsight
from relisten.uncertainty.probability.model import Model
from relisten.uncertainty.probability.timeline import Timeline

_BYTES_PER_EVENT = 160
_FEWEST_OF_EACH_OUTCOME = 20
_MOST_OF_EACH_OUTCOME = 15_000
_MOST_CALIBRATION_EVENTS = 20_000
_SMALL_LOG = 20_000
_REFIT_GROWTH_SMALL, _REFIT_GROWTH_LARGE = 1.2, 2.0
_FIRST_TRUST = np.array([0, 0.8, 0.8])
"""Where calibration starts: its intercept, and its trust in the user's rate and in the model."""
_TRUST_PENALTY = np.full(3, 8.0)


def listen_probability(log: Log) -> pl.DataFrame:
    """`log.events` with `probability`: the calibrated chance that each event is a listen.

    An event is predicted as of its user's previous event, knowing only which item comes next. The
    model that scores it, and its calibration, are fitted on outcomes known by then. The first
    events of a log therefore get little more than the listen rate so far.

    >>> import relisten as rl
    >>> rl.listen_probability(rl.simulate(users=5, items=20, events=100)).columns[-1]
    'probability'
    """
    require_log(log)
    return log.events.with_columns(probability=Walk(log).probabilities())


@dataclass(frozen=True, eq=False)
class Walk:
    log: Log

    @cached
    def timeline(self) -> Timeline:
        extra = _BYTES_PER_EVENT * len(self.log)
        require_memory(self.log, "Predicting listens", extra=extra)
        return Timeline.of(self.log)

    def probabilities(self) -> np.ndarray:
        """One for each row of `log.events`."""
        return self._calibrated(*self._predictions(self._models()))

    def _models(self) -> dict[int, Model]:
        """A model for each stage at which enough new outcomes have come in."""
        timeline, samples, due = self.timeline, {}, 0.0
        for stage, (events, listens) in enumerate(
            zip(timeline.known_counts, timeline.known_listens, strict=True)
        ):
            if events >= due and min(listens, events - listens) >= _FEWEST_OF_EACH_OUTCOME:
                samples[stage] = self._sample(stage)
                due = events * (_REFIT_GROWTH_SMALL if events < _SMALL_LOG else _REFIT_GROWTH_LARGE)
        if not samples:
            return {}
        wanted = np.zeros(len(timeline.stage), np.bool_)
        wanted[np.concatenate(list(samples.values()))] = True
        item_record = timeline.item_record

        def examples(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
            rows, seen = self._hindsight(partition)
            own = np.flatnonzero(wanted[rows])
            return seen.matrix(own, self._artists, item_record[rows]), seen.usual[own]

        pieces = self.log.map(examples, "Gathering examples")
        features, usual = map(np.hstack, zip(*pieces, strict=True))
        gathered = np.flatnonzero(wanted)

        def fitted(stage: int) -> Model:
            rows, listened = (
                gathered.searchsorted(samples[stage]),
                timeline.listened[samples[stage]],
            )
            # Thinning one outcome more than the other only shifts the log-odds.
            shift = float(logit(listened.mean()) - logit(timeline.base_rate[stage]))
            return Model(features.take(rows, axis=1), listened, usual[rows] + shift)

        models = map_threads(fitted, samples, self.log.threads)
        return dict(zip(samples, track(models, "Fitting", len(samples)), strict=True))

    def _sample(self, stage: int) -> np.ndarray:
        """The events to learn from when `stage` begins, in order."""
        known = self.timeline.known(stage)
        listened = self.timeline.listened.take(known)
        outcomes = known.compress(listened), known.compress(~listened)
        return np.sort(np.concatenate([_thinned(rows, _MOST_OF_EACH_OUTCOME) for rows in outcomes]))

    def _predictions(self, models: dict[int, Model]) -> np.ndarray:
        """Each event's usual log-odds, and what the newest model before it adds: (2, events)."""
        timeline = self.timeline
        fitted_by = np.searchsorted(list(models), np.arange(len(timeline.known_counts)), "right")

        def predicted(partition: Partition) -> np.ndarray:
            rows, seen = self._hindsight(partition)
            departure = np.zeros(len(partition), np.float32)
            if models:
                order, offsets = group(fitted_by[timeline.stage[rows]], len(models) + 1)
                features = seen.matrix(order, self._artists, timeline.item_record[rows])
                for model, span in zip(models.values(), pairwise(offsets[1:]), strict=True):
                    departure[order[slice(*span)]] = model.departure(features[:, slice(*span)])
            return np.stack([seen.usual, departure])

        return np.hstack(list(self.log.map(predicted, "Predicting")))

    def _calibrated(self, usual: np.ndarray, departure: np.ndarray) -> np.ndarray:
        """Trust the predictions as far as earlier ones came true. No trust leaves the base rate."""
        timeline, probability = self.timeline, np.empty(len(usual))

        def terms(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            base = base_odds.take(timeline.stage.take(rows))
            signals = np.stack([np.ones_like(base), usual.take(rows) - base, departure.take(rows)])
            return signals, base + np.einsum("s,se->e", _FIRST_TRUST, signals)

        base_odds, correction = logit(timeline.base_rate).astype(np.float32), None
        for stage, rows in enumerate(timeline.predicted):
            known = timeline.known(stage)
            recent = _thinned(known[len(known) // 3 :], _MOST_CALIBRATION_EVENTS).astype(np.intp)
            signals, offset = terms(recent)
            listened = timeline.listened.take(recent)
            correction = logistic(signals, listened, offset, _TRUST_PENALTY, correction)
            signals, offset = terms(rows)
            probability[rows] = expit(offset + np.einsum("s,se->e", correction, signals))
        return probability.clip(1e-6, 1 - 1e-6)

    def _hindsight(self, partition: Partition) -> tuple[slice, Hindsight]:
        """The rows of `partition` in the whole log, and what is known at each."""
        start = self.log.totals.user_events[: partition.first_user].sum()
        rows = slice(start, start + len(partition))
        base_rate = self.timeline.base_rate.astype(np.float32).take(self.timeline.stage[rows])
        return rows, Hindsight(partition, base_rate, self.log.provenance.gap_threshold)

    @cached
    def _artists(self) -> np.ndarray | None:
        return artist_codes(self.log)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, evenly spaced."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
