import polars as pl
import pytest

from relisten.log.parking import Parking
from relisten.units import SECOND


@pytest.mark.parametrize(
    ("times", "is_narrowed"),
    [
        ([7 + 5 * SECOND, 7, 7 - 2**30 * SECOND], True),
        ([0, SECOND, SECOND + 1], False),
        ([0, SECOND, 2**32 * SECOND], False),
        ([-(2**62), 0, 2**62], False),
    ],
)
def test_a_frame_comes_back_as_it_was(tmp_path, times, is_narrowed):
    rows = pl.DataFrame({"user": [1, 2, 3], "time": times, "^odd*$": ["a", None, ""]})
    parking = Parking(tmp_path)
    parked = parking.park(rows)
    assert (parked.epoch is not None) == is_narrowed
    assert parking.take(parked).rows() == rows.rows()
