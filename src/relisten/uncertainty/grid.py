"""The cells of play count by recency: where their edges lie, and which events fall in each."""

import math
from dataclasses import dataclass

import numpy as np

from relisten import checks
from relisten.caching import cached
from relisten.errors import ParameterError
from relisten.jit import kernel
from relisten.log.log import Log
from relisten.log.partition import Partition

MAX_BINS = 10_000
MAX_CELLS = 10_000_000
_GUESS_BITS = 13


@dataclass(frozen=True)
class Extent:
    """What a grid must cover. The extents of partitions add up to that of their log."""

    repeats: int
    """Events that have a recency."""
    least: float
    """The least recency that reaches `min_recency`; infinite if none does."""
    greatest: float
    pairs_by_listens: np.ndarray

    @classmethod
    def of(cls, partition: Partition, min_recency: float) -> "Extent":
        history = partition.history
        return cls(*_range(history.recency, min_recency), np.bincount(history.pair_listens))

    @classmethod
    def of_log(cls, log: Log, min_recency: float) -> "Extent":
        return log.total(lambda part: cls.of(part, min_recency), "Tracing pairs")

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(
            self.repeats + other.repeats,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
            add_histograms(self.pairs_by_listens, other.pairs_by_listens),
        )

    def edges(self, bins: int | None) -> np.ndarray:
        """Log-spaced edges of `bins` bins; by default √repeats / 20 of them, within 5..100."""
        if bins is None:
            bins = min(max(round(math.sqrt(self.repeats) / 20), 5), 100)
        checks.integer("bins", bins, most=MAX_BINS)
        if self.least < self.greatest:
            return np.geomspace(self.least, self.greatest, bins + 1)
        return np.full(2, self.least if self.least == self.greatest else 1.0)

    def usual_cap(self) -> int:
        """The 99th percentile of listens over the pairs that have any, within 10..1,000."""
        pairs = np.cumsum(self.pairs_by_listens[1:])
        percentile = np.searchsorted(pairs, 0.99 * pairs.max(initial=0)) + 1
        return int(np.clip(percentile, 10, 1000))


def add_histograms(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The sum of two counts by index, which may differ in the length of their last axis."""
    longer, shorter = (one, other) if one.shape[-1] >= other.shape[-1] else (other, one)
    total = longer.copy()
    total[..., : shorter.shape[-1]] += shorter
    return total


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell `1 + (playcount - 1) * bins + bin` holds play counts 1 to `max_playcount`.

    With `outside="nearest"`, cell 0 holds play count 0, and everything else is clamped into the
    grid. With `outside="prior"`, all that is outside the grid goes to cell 0, which counts nothing.
    """

    edges: np.ndarray
    max_playcount: int
    outside: str

    def __post_init__(self) -> None:
        checks.integer("max_playcount", self.max_playcount)
        checks.one_of("outside", self.outside, ["nearest", "prior"])
        if self.size > MAX_CELLS + 1:
            raise ParameterError(f"bins × max_playcount must be at most {MAX_CELLS:,}.")

    @property
    def bins(self) -> int:
        return len(self.edges) - 1

    @property
    def size(self) -> int:
        return 1 + self.max_playcount * self.bins

    def cells(self, playcount: np.ndarray, recency: np.ndarray) -> np.ndarray:
        """The cell of each event."""
        cells = np.empty(len(playcount), np.int32)
        clamp = self.outside == "nearest"
        _place(playcount, recency, self.edges, *self._guesses, self.max_playcount, clamp, cells)
        return cells

    def tally(self, partition: Partition, playcount: np.ndarray | None = None) -> np.ndarray:
        """Each cell's events, listens and summed recency, shaped (3, size). Tallies add up."""
        history = partition.history
        cells = self.cells(history.playcount if playcount is None else playcount, history.recency)
        tally = np.zeros((self.size, 3))
        _tally(cells, history.recency, partition.listened, self.edges[0], self.edges[-1], tally)
        if self.outside == "prior":
            tally[0] = 0
        return tally.T

    def positions(self, tally: np.ndarray) -> np.ndarray:
        """Where each bin stands: its events' mean recency, or else its geometric centre."""
        events, _, seconds = tally[:, 1:].reshape(3, self.max_playcount, self.bins).sum(axis=1)
        centres = np.sqrt(self.edges[:-1] * self.edges[1:])
        return np.divide(seconds, events, out=centres, where=events > 0)

    def interpolate(
        self,
        positions: np.ndarray,
        values: np.ndarray,
        playcount: np.ndarray,
        recency: np.ndarray,
        layer: np.ndarray | None = None,
    ) -> np.ndarray:
        """Read `values` (quantities, cells) along the row of each event, linearly in log recency.

        `values` may hold several layers of cells end to end; `layer` then names each event's.
        """
        cells = self.cells(playcount, recency)
        bin_of_cell = np.append(-1, np.tile(np.arange(self.bins), self.max_playcount))
        bins = bin_of_cell.astype(np.int32).take(cells)
        if layer is not None:
            cells += (layer * self.size).astype(np.int32)
        result = np.empty((len(values), len(cells)))
        _interpolate(cells, bins, recency, np.log(positions), values, result)
        return result

    @cached
    def _guesses(self) -> tuple[np.ndarray, int]:
        """A table from the leading bits of a recency to its bin, or an earlier one, and the shift.

        The bits of a positive float grow as its logarithm does. A search is ten times slower.
        """
        least, greatest = self.edges[[0, -1]].astype(np.float64).view(np.int64).tolist()
        shift = max((greatest - least).bit_length() - _GUESS_BITS, 0)
        steps = np.arange((max(greatest - least, 0) >> shift) + 1)
        starts = (least + (steps << shift)).view(np.float64)
        return np.searchsorted(self.edges[1:-1], starts, "right").astype(np.int16), shift


@kernel
def _range(recency: np.ndarray, min_recency: float) -> tuple[int, float, float]:
    repeats, least, greatest = 0, np.inf, -np.inf
    for seconds in recency:
        repeats += seconds == seconds
        counted = seconds >= min_recency
        least = min(least, seconds if counted else np.inf)
        greatest = max(greatest, seconds if counted else -np.inf)
    return repeats, least, greatest


@kernel
def _place(
    playcount: np.ndarray,
    recency: np.ndarray,
    edges: np.ndarray,
    guesses: np.ndarray,
    shift: int,
    cap: int,
    clamp: bool,
    cells: np.ndarray,
) -> None:
    bins, least, greatest = len(edges) - 1, edges[0], edges[-1]
    origin = np.float64(least).view(np.int64)
    for event in range(len(cells)):
        count, seconds = playcount[event], recency[event]
        clamped = np.fmin(np.fmax(seconds, least), greatest)
        found = guesses[max(int(np.float64(clamped).view(np.int64) - origin), 0) >> shift]
        while (clamped >= edges[found + 1]) & (found < bins - 1):
            found += 1
        inside = (count <= cap) & (seconds == clamped)
        placed = (count > 0) & (clamp | inside)
        cells[event] = placed * (1 + (min(count, cap) - 1) * bins + found)


@kernel
def _tally(
    cells: np.ndarray,
    recency: np.ndarray,
    listened: np.ndarray,
    least: float,
    greatest: float,
    tally: np.ndarray,
) -> None:
    for event in range(len(cells)):
        tally[cells[event], 0] += 1
        tally[cells[event], 1] += listened[event]
        tally[cells[event], 2] += np.fmin(np.fmax(recency[event], least), greatest)


@kernel
def _interpolate(
    cells: np.ndarray,
    bins: np.ndarray,
    recency: np.ndarray,
    knots: np.ndarray,
    values: np.ndarray,
    result: np.ndarray,
) -> None:
    for event in range(len(cells)):
        cell, own = cells[event], bins[event]
        side, share = 0, 0.0
        if own >= 0 and recency[event] > 0:
            distance = math.log(recency[event]) - knots[own]
            side = min(max(own + (1 if distance > 0 else -1), 0), len(knots) - 1) - own
            gap = knots[own + side] - knots[own]
            share = distance / gap if gap != 0 else 0.0
        for quantity in range(len(values)):
            near = values[quantity, cell]
            result[quantity, event] = near + share * (values[quantity, cell + side] - near)
