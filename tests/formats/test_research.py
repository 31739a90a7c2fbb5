import json
from datetime import datetime

import polars as pl
import pytest

import relisten as rl

MBID = "aaaaaaaa-0000-4000-8000-00000000000"


@pytest.mark.parametrize(
    ("content", "user", "item"),
    [
        ("7001\t52\t903\t41877\t1362853200\n", 7001, 41877),
        ("user_id\ttrack_id\talbum_id\ttimestamp\n1\t2\t3\t2013-03-09 18:20:00\n", 1, 2),
        ("user\tsong\ttimestamp\nuser_Zq\t7Kd0\t2013-03-09 18:20\n", "user_Zq", "7Kd0"),
        (f"1362853200\t{MBID}1,{MBID}2\t\t{MBID}3\n1362853000\t{MBID}1\t\t\n", "name", MBID + "3"),
        ("user_id:token\ttracks_id:token\ttimestamp:float\n1\t2\t1362853200.0\n", 1, 2),
        ("user_id,track_id,session_id,ts\n1,2,3,1362853200\n", 1, 2),
        (
            json.dumps(
                {"user_id": 1, "user_name": "quill", "timestamp": 1362853200}
                | {"track_metadata": {"artist_name": "A", "track_name": "B"}}
            ),
            "quill",
            "A - B",
        ),
    ],
    ids=["lfm-1b", "lfm-2b", "music4all", "mlhd", "recbole", "pisa", "listenbrainz"],
)
def test_sets_of_scrobbles(save, content, user, item):
    events = rl.read(save("name.txt", content)).events
    assert events.select("user", "item", pl.col("time").dt.epoch("s")).rows() == [
        (user, item, 1362853200)
    ]


def test_lastfm_1k_has_quotes_but_no_quoting(save):
    titles = ['"Tin Orchard (12" mix)', "Plain", '"Heroes"']
    rows = [f"user_1\t2009-03-09T18:2{n}:00Z\t\tNA\t\t{title}\n" for n, title in enumerate(titles)]
    log = rl.read(save("plays.tsv", "".join(reversed(rows))))
    assert log.events["item"].to_list() == [f"NA - {title}" for title in titles]


def test_the_listenbrainz_parquet_dump(tmp_path):
    row = {"listened_at": datetime(2024, 3, 9), "created": datetime(2025, 1, 1), "user_id": 4}
    row |= {"recording_msid": "x", "artist_name": "A", "recording_name": "B", "mbids": ["y"]}
    pl.DataFrame([row]).write_parquet(tmp_path / "0.parquet")
    events = rl.read(tmp_path).events
    assert events.select("user", "item", pl.col("time").dt.year()).rows() == [(4, "A - B", 2024)]


def test_deezer_research_columns(save):
    ex2vec = rl.read(save("a.csv", "userId,itemId,timestamp,y\n1,2,10,0\n1,2,500,1\n"))
    assert ex2vec.events["listened"].to_list() == [False, True]
    rows = "user_id,track_id,ts_listen,listening_time,set\n1,2,10,3,train\n1,2,10,90,train\n"
    (part,) = rl.read(save("b.csv", rows)).partitions
    assert (part.listened.tolist(), part.details["split"].to_list()) == ([True], ["train"])


def test_yambda_as_separate_files_or_one(tmp_path):
    shared = {"uid": [1, 1], "timestamp": [5, 26_000_000], "item_id": [7, 8], "is_organic": [1, 0]}
    feedback = pl.DataFrame(shared).cast(pl.UInt32)
    lengths = {"played_ratio_pct": [159, 10], "track_length_seconds": [500, 200]}
    listens = feedback.hstack(pl.DataFrame(lengths).cast(pl.UInt16))
    tables = {"listen": listens} | dict.fromkeys(
        ["like", "unlike", "dislike", "undislike"], feedback[:1]
    )
    (tmp_path / "flat").mkdir()
    for kind, table in tables.items():
        table.write_parquet(tmp_path / "flat" / f"{kind}s.parquet")
    marked = [
        table.with_columns(event_type=pl.lit(kind, pl.Enum(list(tables))))
        for kind, table in tables.items()
    ]
    for source in (tmp_path / "flat", pl.concat(marked, how="diagonal")):
        log = rl.read(source)
        assert log.events["time", "listened"].rows() == [(5, True), (26_000_000, False)]
        assert sorted(log.feedback["kind"]) == ["ban", "love", "unban", "unlove"]
    listens.group_by("uid").agg(pl.all()).write_parquet(tmp_path / "sequential.parquet")
    assert rl.read(tmp_path / "sequential.parquet").events.equals(log.events)
    with pytest.raises(rl.InputError, match="--kind love"):
        rl.read(feedback)


def test_kuairand(save):
    header = "user_id,video_id,date,time_ms,is_like,is_hate,long_view,play_time_ms\n"
    rows = "1,2,20220409,1649467982289,1,0,1,9000\n1,3,20220409,1649467999000,0,1,0,900\n"
    log = rl.read(save("log.csv", header + rows))
    assert log.events["listened"].to_list() == [True, False]
    assert log.feedback["kind"].to_list() == ["love", "ban"]
    assert log.feedback["time"].equals(log.events["time"])


def test_merged_recbole_files_are_refused(save):
    header = "user_id:token\titem_id:token\ttimestamp:float\tnum_repeat:float\n"
    with pytest.raises(rl.InputError, match="repeats are lost"):
        rl.read(save("merged.inter", header + "1\t2\t3\t4\n"))
