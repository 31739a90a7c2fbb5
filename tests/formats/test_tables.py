import csv
import io
import json
import random
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

import relisten as rl

CLEAN = 'user,item,time,played\n1,"a, b",1710008400,201.5\n2,c,1710008700,12\n'
ROWS = [("1", "a, b", 1710008400_000000, 201.5), ("2", "c", 1710008700_000000, 12.0)]
RECORDS = [
    {"user": "1", "item": "a, b", "time": 1710008400, "played": 201.5},
    {"user": "2", "item": "c", "time": 1710008700, "played": 12},
]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My plays, 2024\n\n" + CLEAN + "\n,,,\n  \n",
        "sep=;\nUser ID;Item;Time (UTC);Played\n1;a, b;1710008400;201,5\n2;c;1710008700;12",
        "uid\tsong\tts\tmsPlayed\n1\ta, b\t1710008400000\t201.500\n2\tc\t1710008700000\t12.000\n",
        'user, item, time, played\n1, "a, b", 1710008400, 3:21.5\n2, c, 1710008700, 12 s\n',
        "user|item|date|time|played\n1|a, b|2024-03-09|18:20:00|201.5\n2|c|2024-03-09|18:25:00|12",
        json.dumps(RECORDS),
        json.dumps({"data": RECORDS}, indent=2),
        "\n".join(map(json.dumps, RECORDS)) + ",",
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_json(orient="split"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(save, events, content):
    assert events(save("plays", content)).rows() == ROWS


def test_frames_of_every_library_read_alike(events):
    frame = pl.DataFrame(RECORDS)
    for source in (frame, frame.lazy(), frame.to_arrow(), frame.to_pandas().set_index("user")):
        assert events(source).rows() == ROWS
    mixed = pd.DataFrame({"user": [1.0, None], "item": [7, "b"], "time": [1, 2]})
    assert events(mixed).rows() == [(1, "7", 1_000_000)]


def test_a_workbook_is_read_under_its_title_and_past_other_sheets(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "plays.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        plays = pl.DataFrame({"Song": ["007"], "When": [datetime(2024, 3, 9, 18, 20, 7)]})
        plays.write_excel(book, "Plays", position="B3")
        book.get_worksheet_by_name("Plays").write(0, 0, "My plays")
        plays.select("Song").write_excel(book, "Loved")
    log = rl.read(tmp_path / "plays.xlsx")
    assert log.events["item", "time"].rows() == [("007", datetime(2024, 3, 9, 18, 20, 7, 0, UTC))]
    assert log.feedback["item", "kind"].rows() == [("007", "love")]
    assert rl.read(tmp_path / "plays.xlsx", sheet="plays").feedback.is_empty()


def test_every_row_left_out_is_counted(save):
    lines = ["1,a,10,40", ",a,11,40", "1, ,12,40", "1,a,NA,40", "1,a,soon,40", "1,a,13,-5"]
    lines += ["1,a,14,long", "1,a,b,15,40", "1,a,16,", "1,a,10,3"]
    log = rl.read(save("plays.csv", "user,item,time,played\n" + "\n".join(lines)))
    reasons = ["no user", "no item", "undated", "unreadable time", "negative time played"]
    assert log.dropped == dict.fromkeys(
        [*reasons, "unreadable time played", "malformed", "duplicate"], 1
    )
    assert log.events["listened"].to_list() == [True, True]


def test_columns_can_be_named_or_numbered(save, events):
    named = save("named.csv", "Who,What,Moment,Device\n1,a,5,car\n")
    found = events(named, user="who", item="WHAT", time="moment", context=("device",))
    assert found.to_dicts() == [{"user": "1", "item": "a", "time": 5_000_000, "device": "car"}]
    assert events(save("bare.csv", "1,a,5\n2,b,6\n"), user="1", item="2", time="3").height == 2


def test_a_log_by_artist(save):
    plays = save("plays.csv", "track_id,artist,title,ts\n1,Okko,A,1\n2,OKKO,B,2\n3,Okko,C,3\n")
    assert rl.read(plays).catalogue.columns == ["item", "artist", "title"]
    assert rl.read(plays, item="artist").items.to_list() == ["Okko"]


def test_kinds_split_plays_from_feedback(save):
    rows = ["a,1,Play", "a,2,skip", "a,,LIKE", "b,3,thumbs_down", "b,4,undislike", "b,5,share"]
    log = rl.read(save("log.csv", "item,time,event_type\n" + "\n".join(rows)))
    assert log.events["listened"].to_list() == [True, False]
    assert log.feedback["kind"].to_list() == ["love", "ban", "unban"]
    assert log.dropped == {"other kind of row": 1}
    assert len(rl.read(save("shop.csv", "item,time,type\na,1,book\nb,2,film\n"))) == 2


def test_loves_in_a_file_of_their_own_join_the_plays(save):
    plays = save("plays.csv", "user,track_id,artist,title,ts\nana,7,Okko,Don't,1\n")
    loves = "artist,track\nOKKO,don\N{RIGHT SINGLE QUOTATION MARK}t\n"
    assert rl.read(plays, save("loved_tracks.csv", loves)).feedback.rows() == [
        ("ana", 7, None, "love")
    ]
    assert rl.read(save("list.csv", loves), kind="ban").feedback["kind"].to_list() == ["ban"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no item and no time column.*'a', 'b'.*--item"),
        ("user,item\n1,2\n", "--time COLUMN"),
        ("item,time\na,soon\n", "row 1: cannot read 'soon' in column 'time'"),
        ("item,time,listened\na,1,maybe\n", "true or false"),
        ("item,time,played\na,1,201000\n", "--played-unit ms"),
        ("user,item,time\n,a,1\n", "'user', the user, is empty"),
        ("item,time\n1,a,1\n2,b,2\n", "more fields"),
        ("item,time\né,1\n".encode("cp1252"), "--encoding"),
        ('[{"item": "a", "time": 1},', "not valid JSON"),
        (b"PAR1 and no more", "Parquet"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(save, content, message):
    with pytest.raises(rl.InputError, match=message):
        rl.read(save("plays.csv", content))


def test_another_encoding_can_be_named(save, events):
    path = save("plays.csv", "item,time\né,1\n".encode("utf-16"))
    assert events(path, encoding="utf-16")["item"].to_list() == ["é"]


def test_blocks_are_never_cut_inside_a_row(save, events, small_blocks):
    choose = random.Random(0).choice
    items = [choose(["plain", 'say "so"', "two\nlines", "a, b", 'x\n"y"\nz']) for _ in range(150)]
    content = io.StringIO()
    csv.writer(content).writerows([("item", "time"), *zip(items, range(150), strict=True)])
    assert events(save("plays.csv", content.getvalue()))["item"].to_list() == items


def test_a_stray_quote_swallows_no_rows(save, events):
    items = ['12" mix', '"Open', "plain", 'Shut"', '"Heroes" live']
    content = "item,time\n" + "".join(f"{item},1\n" for item in items)
    assert events(save("plays.csv", content))["item"].to_list() == items


@pytest.mark.parametrize(
    "late",
    ["007", "+7", "-0", "-3", "1e3", "NA", "9223372036854775807", "9999999999999999999", "1.5"],
)
def test_an_odd_id_far_down_a_file_of_numbers_survives(save, small_blocks, late):
    items = [*map(str, range(100)), late, *map(str, range(100, 150))]
    content = "item,time,played\n" + "".join(f"{item},{at},30.5\n" for at, item in enumerate(items))
    assert rl.read(save("plays.csv", content)).events["item"].cast(pl.String).to_list() == items


def test_json_lines_lose_only_their_broken_lines(save):
    lines = ['{"item": 9007199254740993, "ts": 1, "played": NaN}', '{"item": "b", "ts": 2}', '{"it']
    log = rl.read(save("plays.jsonl", "\n".join(lines)))
    assert (log.items.to_list(), log.dropped) == (["9007199254740993", "b"], {"malformed": 1})


def test_a_list_in_a_record_is_told_from_a_list_of_records(save):
    play = {"title": "B", "artists": [{"name": "A"}], "tags": [], "played_at": 5}
    assert rl.read(save("plays.jsonl", f"{json.dumps(play)}\n" * 2)).items.to_list() == ["A - B"]
    loved = {"title": "B", "artists": "A"}
    log = rl.read(save("all.json", {"user": "ana", "date": 1, "plays": [play], "loves": [loved]}))
    assert (len(log), log.feedback.rows()) == (1, [("ana", "A - B", None, "love")])


def test_names_that_are_patterns_elsewhere_are_plain_names(save, events):
    assert events(save("plays.csv", "*,^a.*$,time\nx,y,1\n"), user="*", item="^a.*$").width == 3


def test_ids_that_are_bytes(events):
    assert events(pl.DataFrame({"item": [b"\xff\x01"], "time": 1}))["item"].to_list() == ["ff01"]


@pytest.mark.parametrize("zone", ["+01", "+0100", "+01:00"])
def test_an_offset_may_lack_its_colon_or_its_minutes(save, zone):
    log = rl.read(save("plays.csv", f"item,time\na,2024-03-09 19:20:00{zone}\n"))
    assert log.events["time"].to_list() == [datetime(2024, 3, 9, 18, 20, tzinfo=UTC)]


def test_a_sheet_is_refused_if_no_source_is_a_workbook(save):
    plays = save("plays.csv", "user,item,time\n1,2,3\n")
    for source in (plays, pl.read_csv(plays)):
        with pytest.raises(rl.RelistenError, match=r"no source is an \.xlsx workbook"):
            rl.read(source, sheet="plays")


@pytest.mark.parametrize("user", ["x^2", "x\u06a4"])
def test_text_that_starts_like_compressed_data_is_text(save, user):
    log = rl.read(save("plays.csv", f"user,item,time\n{user},a,1700000000\n"))
    assert log.users.to_list() == [user]
