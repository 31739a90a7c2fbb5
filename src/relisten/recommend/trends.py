"""What the pairs say of each item."""

from dataclasses import dataclass

import numpy as np

from relisten.caching import cached
from relisten.recommend.pairs import HALF_LIVES, Memory, Pairs
from relisten.units import DAY

ROWS = 5 + 2 * len(HALF_LIVES)
TRAITS = (
    *("popularity", "currency", "rise_0", "rise_1", "arrivals", "influx_0", "influx_1"),
    *("return_share", "depth", "quit_share"),
)
PIECE_PAIRS = 1_000_000


@dataclass(frozen=True, eq=False)
class Trends:
    """Sums over each item's listeners, as of the model's end."""

    sums: np.ndarray
    """Float32 (ROWS, items). The properties name the rows."""

    @classmethod
    def of(cls, pairs: Pairs, items: int, memory: Memory) -> "Trends":
        sums = np.zeros((ROWS, items))
        # Just short of the end, since a few times may lie far in the future.
        lasts = pairs.rows["last"][:: 1 + len(pairs.rows) // PIECE_PAIRS]
        now = np.quantile(lasts, 0.999, method="higher")
        for start in range(0, len(pairs.rows), PIECE_PAIRS):
            rows = pairs.rows[start : start + PIECE_PAIRS]
            item, heard = rows["item"].astype(np.intp), rows["listens"] > 0
            idle = np.maximum(now - rows["last"], 0) / DAY + rows["rest"]
            terms = [
                heard,
                np.log(np.maximum(rows["occasions"], 1)),
                rows["occasions"] > 1,
                rows["streak"] > 0,
                rows["listens"],
                *memory.decay(idle) * heard,
                *memory.decay(idle + rows["span"]) * heard,
            ]
            for total, values in zip(sums, terms, strict=True):
                total += np.bincount(item, values, items)
        return cls(sums.astype(np.float32))

    @property
    def listeners(self) -> np.ndarray:
        return self.sums[0]

    @property
    def depth(self) -> np.ndarray:
        """The log of each listener's occasions."""
        return self.sums[1]

    @property
    def returners(self) -> np.ndarray:
        return self.sums[2]

    @property
    def quitters(self) -> np.ndarray:
        """Users whose last event with the item was a skip."""
        return self.sums[3]

    @property
    def listens(self) -> np.ndarray:
        return self.sums[4]

    @property
    def current(self) -> np.ndarray:
        """Listeners, decayed from their last listen: one row a half-life."""
        return self.sums[5 : 5 + len(HALF_LIVES)]

    @property
    def arriving(self) -> np.ndarray:
        """Listeners, decayed from their first listen."""
        return self.sums[5 + len(HALF_LIVES) :]

    @cached
    def heard(self) -> np.ndarray:
        return self.listeners > 0

    @cached
    def share(self) -> np.ndarray:
        """Each item's share of the current listeners."""
        return self.current[1] / max(self.current[1].sum(), 1e-30)

    @cached
    def traits(self) -> np.ndarray:
        """Float32 (items, TRAITS): shares and ratios, which do not grow with the log."""
        listeners, pairs = self.listeners, max(self.listeners.sum(), 1)

        def log_share(values: np.ndarray) -> np.ndarray:
            return np.log(values / max(values.sum(), 1e-30) + 0.3 / pairs)

        popularity = log_share(listeners)
        columns = {
            "popularity": popularity,
            "currency": log_share(self.current[1]),
            "arrivals": log_share(self.arriving[1]),
            **{f"rise_{at}": log_share(self.current[at]) - popularity for at in (0, 1)},
            **{f"influx_{at}": log_share(self.arriving[at]) - popularity for at in (0, 1)},
            "return_share": (self.returners + 2 * self.returners.sum() / pairs) / (listeners + 2),
            "depth": self.depth / (listeners + 1),
            "quit_share": self.quitters / (listeners + self.quitters + 2),
        }
        return np.stack([columns[name] for name in TRAITS], axis=1, dtype=np.float32)

    @cached
    def _order(self) -> np.ndarray:
        return np.lexsort((-self.listeners, -self.share))

    def top(self, count: int, allowed: np.ndarray) -> np.ndarray:
        """The most trending of the `allowed` items."""
        head = self._order[:count]
        return head if allowed[head].all() else self._order[allowed[self._order]][:count]
