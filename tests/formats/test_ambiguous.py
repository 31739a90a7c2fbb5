"""Tables that would give a wrong log if they were read by their first rows, or by a guess."""

import json

import polars as pl
import pytest

import relisten as rl


@pytest.mark.parametrize(
    ("late", "listens", "loves"),
    [
        ({"skipped": True}, 50, 0),
        ({"ms_played": 900}, 50, 0),
        ({"kind": "love"}, 50, 1),
        ({"track": {"id": 1, "title": "Roads"}, 'odd "key"': 1}, 51, 0),
    ],
)
def test_a_key_may_first_appear_in_the_last_line(save, small_blocks, late, listens, loves):
    rows = [{"user": 1, "item": n, "time": n, "track": {"id": 1}} for n in range(51)]
    rows[-1] |= late
    log = rl.read(save("plays.jsonl", "\n".join(map(json.dumps, rows))))
    assert (log.events["listened"].sum(), log.feedback.height) == (listens, loves)
    assert ("title" in log.catalogue) == ("track" in late)


@pytest.mark.parametrize("columns", ["item,time", "artist,time"])
def test_plain_tables_of_two_people_are_not_taken_for_one(save, tmp_path, columns):
    for name in ("ana", "bo"):
        rows = (f"{name}{n},{1_700_000_000 + 600 * n}" for n in range(20))
        save(f"{name}.csv", "\n".join([columns, *rows]))
    with pytest.raises(rl.InputError, match=r"different people's.*--one-listener"):
        rl.read(tmp_path)
    assert rl.read(tmp_path, user_per_file=True).users.to_list() == ["ana", "bo"]
    assert len(rl.read(tmp_path, one_listener=True)) == 40


def test_users_under_an_unusual_name_are_not_taken_for_one():
    plays = pl.DataFrame({"user_agent": ["x", "y"], "user_hash": ["a", "b"], "item": 1, "ts": 5})
    with pytest.raises(rl.InputError, match=r"--user user_hash.*--one-listener"):
        rl.read(plays)
    assert len(rl.read(plays, user="user_hash").users) == 2
    assert len(rl.read(plays, one_listener=True).users) == 1
    assert len(rl.read(plays.with_columns(user_hash=0)).users) == 1
