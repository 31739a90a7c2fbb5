"""`rl.listen_probability`: a walk through the log, in which models see only what came before."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from relisten.caching import cached
from relisten.log.footprint import require_memory
from relisten.log.log import Log, require_log
from relisten.log.lookup import artist_codes
from relisten.log.partition import Partition
from relisten.progress import track
from relisten.threads import map_threads
from relisten.uncertainty.probability.features import Hindsight
from relisten.uncertainty.probability.model import Model, logistic
from relisten.uncertainty.probability.timeline import Timeline

_BYTES_PER_EVENT = 160
_FEWEST_OF_EACH_OUTCOME = 20
_MOST_TRAINING_EVENTS = 80_000
_MOST_CALIBRATION_EVENTS = 30_000
_SMALL_LOG = 20_000
_REFIT_GROWTH_SMALL, _REFIT_GROWTH_LARGE = 1.15, 2.0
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
                samples[stage] = _thinned(timeline.known(stage), _MOST_TRAINING_EVENTS)
                due = events * (_REFIT_GROWTH_SMALL if events < _SMALL_LOG else _REFIT_GROWTH_LARGE)
        if not samples:
            return {}
        wanted = np.zeros(len(timeline.stage), np.bool_)
        wanted[np.concatenate(list(samples.values()))] = True
        item_record = timeline.item_record

        def examples(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
            rows, seen = self._hindsight(partition)
            features = seen.matrix(self._artists, item_record[:, rows])
            return features[wanted[rows]], seen.usual[wanted[rows]]

        pieces = self.log.map(examples, "Gathering examples")
        features, usual = map(np.concatenate, zip(*pieces, strict=True))
        gathered = np.flatnonzero(wanted)

        def fitted(sample: np.ndarray) -> Model:
            rows = np.searchsorted(gathered, sample)
            return Model(features[rows], timeline.listened[sample], usual[rows])

        models = map_threads(fitted, samples.values(), self.log.threads)
        return dict(zip(samples, track(models, "Fitting", len(samples)), strict=True))

    def _predictions(self, models: dict[int, Model]) -> np.ndarray:
        """Each event's usual log-odds, and what the newest model before it adds: (2, events)."""

        def predicted(partition: Partition) -> np.ndarray:
            rows, seen = self._hindsight(partition)
            departure = np.zeros(len(partition))
            if models:
                features = seen.matrix(self._artists, self.timeline.item_record[:, rows])
                newest = np.searchsorted(list(models), self.timeline.stage[rows], side="right") - 1
                for index, model in enumerate(models.values()):
                    if len(own := np.flatnonzero(newest == index)):
                        departure[own] = model.departure(features[own])
            return np.stack([seen.usual, departure])

        return np.hstack(list(self.log.map(predicted, "Predicting")))

    def _calibrated(self, usual: np.ndarray, departure: np.ndarray) -> np.ndarray:
        """Trust the predictions as far as earlier ones came true. No trust leaves the base rate."""
        timeline, probability = self.timeline, np.empty(len(usual))

        def terms(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            base = base_odds[timeline.stage[rows]]
            signals = np.c_[np.ones(len(rows)), usual[rows] - base, departure[rows]]
            return signals, base + signals @ _FIRST_TRUST

        base_odds = logit(timeline.base_rate)
        for stage, rows in enumerate(timeline.predicted):
            known = timeline.known(stage)
            recent = _thinned(known[len(known) // 3 :], _MOST_CALIBRATION_EVENTS)
            signals, offset = terms(recent)
            correction = logistic(signals, timeline.listened[recent], offset, _TRUST_PENALTY)
            signals, offset = terms(rows)
            probability[rows] = expit(offset + signals @ correction)
        return probability.clip(1e-6, 1 - 1e-6)

    def _hindsight(self, partition: Partition) -> tuple[slice, Hindsight]:
        """The rows of `partition` in the whole log, and what is known at each."""
        start = self.log.totals.user_events[: partition.first_user].sum()
        rows = slice(start, start + len(partition))
        base_rate = self.timeline.base_rate[self.timeline.stage[rows]]
        return rows, Hindsight(partition, base_rate, self.log.provenance.gap_threshold)

    @cached
    def _artists(self) -> np.ndarray | None:
        return artist_codes(self.log)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, evenly spaced."""
    return rows[:: len(rows) // most + 1]
