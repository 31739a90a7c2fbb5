from collections import Counter, defaultdict

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relisten as rl
from relisten.formats.values import fold_one
from relisten.log import ids, spellings
from relisten.log.ids import IdCoder

SCHEMA = {"item": pl.String, "artist": pl.String, "title": pl.String}
ROWS = st.lists(
    st.tuples(
        st.sampled_from([None, None, "x", "y", "z"]),
        st.sampled_from([None, "A", "a", "A - B", "É"]),
        st.sampled_from(["C", "c", "B - C"]),
    ),
    min_size=1,
    max_size=25,
)


def commonest(names):
    counts = Counter(names)
    return min(counts, key=lambda n: (n[0] is None, -counts[n], n[0] or "", n[1]))


def obvious_ids(rows):
    counts, tracks = Counter(rows), defaultdict(list)
    for row in rows:
        tracks[fold_one(row[1] or "") + "\x1f" + fold_one(row[2])].append(row)
    found, labels = {}, Counter()
    for _, track in sorted(tracks.items()):
        if with_id := [row for row in track if row[0]]:
            item = min(with_id, key=lambda row: (-counts[row], row[0]))[0]
        else:
            label = " - ".join(filter(None, commonest(row[1:] for row in track)))
            labels[label] += 1
            item = label if labels[label] == 1 else f"{label} ({labels[label]})"
        found |= {row: row[0] or item for row in track}
    return [found[row] for row in rows]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(ROWS, st.sampled_from([3, 1000]))
def test_items_settle_as_in_an_obvious_version(rows, slice_rows):
    rows = sorted(rows, key=lambda row: row[0] is None)
    frame, coder = pl.DataFrame(rows, SCHEMA, orient="row"), IdCoder("item")
    parts = frame.drop_nulls("item"), frame.filter(pl.col("item").is_null()).drop("item")
    drafts = [coder.encode(part, untyped=False) for part in parts if part.height]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ids, "SLICE_ROWS", slice_rows)
        patch.setattr(spellings, "SLICE_ROWS", slice_rows)
        settled = coder.settle()

    expected = obvious_ids(rows)
    codes = [code for book, numbers in drafts for code in settled.codes[book][numbers]]
    assert settled.table["item"].gather(codes).to_list() == expected
    assert settled.counts.tolist() == [count for _, count in sorted(Counter(expected).items())]
    assert settled.table.rows() == [
        (item, *commonest(r[1:] for r, own in zip(rows, expected, strict=True) if own == item))
        for item in sorted(set(expected))
    ]


def test_peak_bytes_follow_the_distinct_ids_and_their_text():
    def peak(**columns):
        coder = IdCoder("item")
        coder.encode(pl.DataFrame(columns), untyped=False)
        return coder.peak_bytes

    assert peak(item=[1, 2]) == peak(item=[1, 2, 2]) == 2 * peak(item=[1])
    assert peak(item=[1]) < peak(item=["a"]) < peak(item=["a" * 9]) < peak(title=["a" * 9])


@pytest.mark.parametrize(("users", "owner"), [(["a", "a ", "b"], "listener"), (["a", "a "], "a")])
def test_plays_of_nobody_go_only_to_a_user_who_is_alone(users, owner):
    named = pl.DataFrame({"user": users, "item": "x", "time": range(len(users))})
    events = rl.read(named, pl.DataFrame({"item": ["y"], "time": [9]})).events
    assert events.filter(item="y")["user"].to_list() == [owner]


def test_a_name_takes_its_most_played_id_however_the_plays_were_cut():
    def plays(**columns):
        return pl.DataFrame({"user": "u", "artist": "A", "title": "T", **columns})

    as_numbers = plays(item=[1, 1, 1, 2, 2], time=range(5))
    as_text = plays(item=["2", "2"], time=[5, 6])
    assert rl.read(as_numbers, as_text, plays(time=[9])).events["item"][-1] == "2"
