"""Which loves and bans still stand.

A pair's last love or ban stands, unless an unlove or unban of it follows. So a love also counts
as an unban, and a ban as an unlove, and then each of the two is settled by its latest mark.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from relisten.caching import cached
from relisten.formats.batch import FEEDBACK_KINDS
from relisten.ragged import keys_of, split_keys
from relisten.threads import map_threads

LOVE, UNLOVE, BAN, UNBAN = map(FEEDBACK_KINDS.index, ("love", "unlove", "ban", "unban"))
PIECE_ROWS = 50_000
UNDATED = -(2**63)
MARK = np.dtype([("key", "<i8"), ("time", "<i8"), ("kind", "u1")])


@dataclass(frozen=True, eq=False)
class Feedback:
    """Each pair's latest love or unlove, and its latest ban or unban, in the order of the keys."""

    marks: np.ndarray

    @classmethod
    def of(cls, coded: pl.DataFrame) -> "Feedback":
        """Of `Log.coded_feedback`, a few users at a time."""
        user = coded["user"].to_numpy()
        cuts = [0, *user.searchsorted(user[PIECE_ROWS::PIECE_ROWS]), len(user)]
        pieces = (coded[start:stop] for start, stop in pairwise(cuts))
        settled = map_threads(lambda piece: cls.latest(marks_of(piece)).marks, pieces)
        return cls(np.concatenate(list(settled)))

    @classmethod
    def latest(cls, marks: np.ndarray) -> "Feedback":
        """Of marks at one time, the last counts."""
        marks = np.append(marks, _undated_bans_again(marks))
        matter = marks["key"].astype(np.uint64) * 2 + (marks["kind"] >= BAN)
        order = np.lexsort((marks["time"], matter))
        is_last = np.ones(len(marks), np.bool_)
        is_last[:-1] = np.diff(matter[order]) != 0
        return cls(marks.take(order[is_last]))

    @cached
    def loved(self) -> np.ndarray:
        return self.marks["key"][self.marks["kind"] == LOVE]

    @cached
    def banned(self) -> np.ndarray:
        return self.marks["key"][self.marks["kind"] == BAN]


def marks_of(coded: pl.DataFrame) -> np.ndarray:
    """The rows of a frame like `Log.coded_feedback`, each followed by the undoing that it implies.

    Model files hold marks. Those of 0.1 lack the implied ones, and mean what they did.
    """
    marks = np.zeros(coded.height, MARK)
    if coded.height:
        marks["key"] = keys_of(coded["user"].to_numpy(), coded["item"].to_numpy())
        marks["time"] = coded["time"].fill_null(UNDATED).to_numpy()
        marks["kind"] = coded["kind"].cast(pl.Enum(FEEDBACK_KINDS)).to_physical().to_numpy()
    return _with_implied(marks)


def standing_opinions(coded: pl.DataFrame) -> pl.DataFrame:
    """user, item and opinion (1 for a love, -1 for a ban), in the order of users and items."""
    marks = Feedback.of(coded).marks
    marks = marks.compress(_is_opinion(marks))
    user, item = split_keys(marks["key"])
    opinion = np.where(marks["kind"] == LOVE, 1, -1).astype(np.int8)
    return pl.DataFrame({"user": user.astype(np.int32), "item": item, "opinion": opinion})


def _with_implied(marks: np.ndarray) -> np.ndarray:
    implies = _is_opinion(marks)
    marks, implied = marks.repeat(1 + implies), np.cumsum(1 + implies)[implies] - 1
    marks["kind"][implied] = np.where(marks["kind"][implied] == LOVE, UNBAN, UNLOVE)
    return marks


def _undated_bans_again(marks: np.ndarray) -> np.ndarray:
    """A ban with no time may be the last word, so it is repeated at its pair's dated loves."""
    dated = marks["time"] != UNDATED
    banned = marks["key"][~dated & (marks["kind"] == BAN)]
    again = marks.compress(dated & (marks["kind"] == LOVE) & np.isin(marks["key"], banned))
    again["kind"] = BAN
    return _with_implied(again)


def _is_opinion(marks: np.ndarray) -> np.ndarray:
    return (marks["kind"] == LOVE) | (marks["kind"] == BAN)
