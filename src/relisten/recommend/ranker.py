"""What the ranker adds to an ALS model."""

from dataclasses import dataclass, replace

import numpy as np

from relisten.forest import Forest
from relisten.recommend.neighbours import BROAD, CLOSE, Links, link_items
from relisten.recommend.pairs import Pairs


@dataclass(frozen=True, eq=False)
class Ranker:
    broad: Links
    close: Links
    forests: dict[str, Forest]
    """For "new" items and for each "repeat". Both give log odds, so their lists can be merged."""

    @classmethod
    def of(
        cls, pairs: Pairs, items: int, forests: dict[str, Forest], only: np.ndarray | None = None
    ) -> "Ranker":
        """With links from every item, or from `only` these."""
        broad, close = link_items(pairs, items, [BROAD, CLOSE], only)
        return cls(broad, close, forests)

    def padded(self, items: int) -> "Ranker":
        return replace(self, broad=self.broad.padded(items), close=self.close.padded(items))
