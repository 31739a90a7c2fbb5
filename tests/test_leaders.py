import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from relisten.leaders import best

SCORES = st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0])


@given(st.lists(st.lists(SCORES, max_size=30), max_size=4), st.integers(1, 12))
def test_it_equals_a_stable_sort(lists, count):
    offsets = np.cumsum([0, *map(len, lists)])
    scores = np.array([score for own in lists for score in own])
    expected = [
        start + at
        for start, own in zip(offsets, lists, strict=False)
        for at in sorted(range(len(own)), key=lambda at: -own[at])[:count]
    ]
    assert best(offsets, scores, count).tolist() == expected
