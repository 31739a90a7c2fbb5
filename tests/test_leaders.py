import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from relisten.leaders import leaders

SCORES = st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 2.0**-300])


@given(st.lists(st.lists(SCORES, max_size=30), max_size=4), st.integers(1, 12))
def test_it_equals_a_stable_sort(lists, count):
    offsets = np.cumsum([0, *map(len, lists)])
    scores = np.array([score for own in lists for score in own])
    places, found = leaders(offsets[:-1], offsets[1:], scores, count)
    for row, own in enumerate(lists):
        order = sorted(range(len(own)), key=lambda at: -own[at])[:count]
        missing = count - len(order)
        assert places[row].tolist() == order + [-1] * missing
        assert found[row].tolist() == [own[at] for at in order] + [-np.inf] * missing
