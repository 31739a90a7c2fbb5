import numpy as np
import pytest

from relisten.uncertainty.grid import Grid


@pytest.mark.parametrize(
    "edges",
    [np.geomspace(134, 3e7, 101), np.geomspace(5, 5 + 1e-11, 8), np.array([1.0, 2, 3, 900, 901])],
)
def test_bins_are_those_of_a_search_even_at_the_edges(edges):
    between = np.random.default_rng(0).uniform(0, 1.1 * edges[-1], 1000)
    recency = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), between])
    playcount = np.ones(len(recency), np.int32)
    bins = np.clip(np.searchsorted(edges, recency, "right") - 1, 0, len(edges) - 2)
    inside = (edges[0] <= recency) & (recency <= edges[-1])

    assert (Grid(edges, 1, "nearest").cells(playcount, recency) == 1 + bins).all()
    assert (Grid(edges, 1, "prior").cells(playcount, recency) == inside * (1 + bins)).all()
