"""A model that has also seen later events."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from relisten.errors import InputError
from relisten.log.log import Log
from relisten.log.partition import Partition
from relisten.progress import note, warn
from relisten.ragged import find, keys_of, offsets_of, owners, split_keys
from relisten.recommend.directory import spelled
from relisten.recommend.model import Model
from relisten.recommend.pairs import PAIR, Pairs
from relisten.recommend.receipts import hashes_of
from relisten.recommend.resuming import carry_on
from relisten.recommend.taste import Taste
from relisten.recommend.trends import Trends
from relisten.weights.opinions import Feedback, marks_of


def updated(model: Model, log: Log) -> Model:
    """`model` with the feedback of `log`, and each event that it is certain not to have had."""
    log = conformed(model, log)
    model = _with_room_for(model, log)
    user_code = model.users.codes(spelled("users", log.users))
    item_code = model.items.codes(spelled("items", log.items)).astype(np.int32)
    keys, old = model.pairs.keys(), model.taste.weights
    weight_keys = keys_of(owners(old.indptr), old.indices)

    def keys_in(part: Partition) -> np.ndarray:
        return keys_of(user_code[part.pair_user], part.history.pair_item)

    def absorb(part: Partition) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
        part = replace(part, item=item_code[part.item])
        last = _values_at(keys, model.pairs.rows["last"], keys_in(part), -(2**63))
        last, hashes = last[part.history.pair], hashes_of(part, keys_in(part))
        after_training = part.time > np.minimum(last, model.receipts.after)
        is_new = after_training & ~model.receipts.include(hashes)
        # A pair's state only runs forward, so a late event joins it at its last one.
        part = replace(part, time=np.maximum(part.time, last)).select(is_new)
        earlier = _values_at(keys, model.pairs.rows, keys_in(part), np.zeros((), PAIR))
        weights = _values_at(weight_keys, old.data, keys_in(part), 0)
        pairs, weights = carry_on(model, part, earlier, weights)
        user = user_code[part.first_user + owners(pairs.offsets)]
        changed = keys_of(user, pairs.rows["item"])
        return changed, pairs.rows, weights, hashes[:, is_new].ravel(), len(part)

    *pieces, counts = zip(*log.map(absorb, "Updating"), strict=True)
    changed, rows, weights, hashes = map(np.concatenate, pieces)
    note(f"Took {sum(counts):,} new events.")
    if known := len(log) - sum(counts):
        warn(f"Passed over {known:,} events that the model has had, or that its training covers.")

    marks = marks_of(log.coded_feedback)
    user, item = split_keys(marks["key"])
    marks["key"] = keys_of(user_code[user], item_code[item])
    model = replace(model, feedback=Feedback.latest(np.append(model.feedback.marks, marks)))
    if not len(changed):
        return model

    keys, all_rows = _written_over(keys, model.pairs.rows, changed, rows)
    pairs = Pairs(offsets_of(keys >> 32, len(model.users)), all_rows)
    weight_keys, weights = _written_over(weight_keys, old.data, changed, weights)
    user, item = split_keys(weight_keys)
    matrix = csr_matrix((weights, item, offsets_of(user, len(model.users))), old.shape)
    matrix.eliminate_zeros()
    end = max(model.end, int(rows["last"].max()))
    return replace(
        model,
        end=end,
        pairs=pairs,
        receipts=model.receipts.extended(hashes),
        trends=Trends.of(pairs, len(model.items), model.memory),
        taste=_refolded(replace(model.taste, weights=matrix), *map(np.unique, split_keys(changed))),
    )


def conformed(model: Model, log: Log) -> Log:
    """`log` under the model's rule for skips, if its clock is the model's."""
    if log.clock != model.clock and len(log):
        kinds = {True: "calendar times", False: "relative times"}
        raise InputError(
            f"The model has {kinds[model.clock.calendar]} but these events have "
            f"{kinds[log.clock.calendar]}. Give times as the model's log did."
        )
    return log if model.gap_threshold is None else log.with_gap_skips(model.gap_threshold)


def _with_room_for(model: Model, log: Log) -> Model:
    """With the users and items of `log`, of which nothing is known yet."""
    users = model.users.extended(log.users.to_frame("user"))
    items = model.items.extended(log.catalogue)
    more_users, more_items = (0, len(users) - len(model.users)), (0, len(items) - len(model.items))
    taste, weights = model.taste, model.taste.weights
    offsets = np.pad(weights.indptr, more_users, "edge")
    return replace(
        model,
        users=users,
        items=items,
        pairs=Pairs(np.pad(model.pairs.offsets, more_users, "edge"), model.pairs.rows),
        ranker=model.ranker and model.ranker.padded(len(items)),
        trends=Trends(np.pad(model.trends.sums, ((0, 0), more_items))),
        taste=replace(
            taste,
            weights=csr_matrix((weights.data, weights.indices, offsets), (len(users), len(items))),
            user_factors=np.pad(taste.user_factors, (more_users, (0, 0))),
            item_factors=np.pad(taste.item_factors, (more_items, (0, 0))),
        ),
    )


def _refolded(taste: Taste, users: np.ndarray, items: np.ndarray) -> Taste:
    """With the factors of `users` solved afresh, and of those `items` that had none.

    The factors are written over: they are the copies that `_with_room_for` made.
    """
    user_factors, item_factors = taste.user_factors, taste.item_factors
    own = taste.confidence(taste.weights[users])
    user_factors[users] = taste.solver(item_factors)(own)
    if len(fresh := items[~item_factors[items].any(axis=1)]):
        listeners = taste.confidence(taste.weights[:, fresh].T.tocsr())
        item_factors[fresh] = taste.solver(user_factors)(listeners)
        user_factors[users] = taste.solver(item_factors)(own)
    return taste


def _values_at(
    keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, otherwise: object
) -> np.ndarray:
    at = find(keys, wanted)
    found = np.full(len(at), otherwise, values.dtype)
    found[at >= 0] = values[at[at >= 0]]
    return found


def _written_over(
    keys: np.ndarray, values: np.ndarray, new_keys: np.ndarray, new_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A copy of a table that is sorted by key, with the new values in their places."""
    added = np.sort(new_keys[find(keys, new_keys) < 0])
    places = keys.searchsorted(added)
    keys = np.insert(keys, places, added)
    values = np.insert(values, places, np.zeros((), values.dtype))
    values[keys.searchsorted(new_keys)] = new_values
    return keys, values
