"""Listeners whom the model does not hold: they bring their history with the request."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from relisten import checks
from relisten.errors import ParameterError
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.log.skips import label_by_gaps
from relisten.progress import warn
from relisten.ragged import keys_of, split_keys
from relisten.recommend.directory import spelled
from relisten.recommend.listeners import Listeners
from relisten.recommend.model import Model
from relisten.recommend.pairs import Pairs
from relisten.recommend.resuming import carry_on
from relisten.recommend.updating import conformed
from relisten.weights.opinions import MARK, Feedback, marks_of

PLAY_FIELDS = ("item", "time", "listened")


def of_plays(model: Model, plays: Iterable[Any], now: int) -> Listeners:
    """One listener, from item ids or mappings of PLAY_FIELDS. A play with no time is from `now`."""
    rows = [_checked(play) for play in plays]
    item = model.items.codes(spelled("history", [row["item"] for row in rows]))
    times = [row.get("time") for row in rows]
    time = np.array(
        [now if at is None else model.clock.microseconds("time", at) for at in times], np.int64
    )
    listened = np.array([row.get("listened") in (None, True) for row in rows], np.bool_)
    order = time.argsort(kind="stable")
    events = item[order].astype(np.int32), time[order], listened[order]
    partition = Partition(0, np.array([0, len(rows)]), *events, {})
    if model.gap_threshold is not None and None not in times:
        by_gaps = label_by_gaps(partition, model.gap_threshold).listened
        partition = replace(partition, listened=by_gaps & partition.listened)
    return _listeners(model, [partition], np.zeros(0, MARK))


def of_log(model: Model, log: Log) -> Listeners:
    """The users of a log, as if the model had never met them."""
    log = conformed(model, log)
    code = model.items.codes(spelled("history", log.items)).astype(np.int32)
    marks = marks_of(log.coded_feedback)
    user, item = split_keys(marks["key"])
    marks["key"] = keys_of(user, code[item])
    partitions = log.map(lambda part: replace(part, item=code[part.item]))
    return _listeners(model, partitions, marks[code[item] >= 0])


def _checked(play: Any) -> Mapping[str, Any]:
    if not isinstance(play, Mapping):
        return {"item": play}
    for name in play:
        checks.one_of("A field of a play in history", name, PLAY_FIELDS)
    if "item" not in play:
        raise ParameterError("Each play in history needs an item.")
    checks.one_of("listened", play.get("listened"), [True, False, None])
    return play


def _listeners(model: Model, partitions: Iterable[Partition], marks: np.ndarray) -> Listeners:
    pieces, unknown = [], 0
    for partition in partitions:
        pieces.append(carry_on(model, partition.select(partition.item >= 0)))
        unknown += int((partition.item < 0).sum())
    if unknown:
        warn(f"Passed over {unknown:,} plays of items that the model does not know.")
    pairs = Pairs.joined(piece.pairs for piece in pieces)
    entries = np.concatenate([piece.weights for piece in pieces]), pairs.rows["item"].copy()
    weights = csr_matrix((*entries, pairs.offsets), (len(pairs.offsets) - 1, len(model.items)))
    factors, feedback = model.taste.fold_in(model.taste.confidence(weights)), Feedback.latest(marks)
    return Listeners(pairs, factors, feedback.loved, feedback.banned)
