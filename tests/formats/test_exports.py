"""Listeners' own exports. The cases are failures that have been reported of other tools."""

import json
import shutil
from datetime import UTC, datetime

import polars as pl
import pytest

import relisten as rl

START = 1_710_008_400


def at(seconds, form="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(seconds, UTC).strftime(form)


def starts(log):
    return (log.events["time"].dt.epoch("s") - START).to_list()


def stream(title="Tin Orchard", start=0, seconds=200, **fields):
    return {
        "ts": at(START + start + seconds),
        "ms_played": 1000 * seconds,
        "ip_addr": "192.0.2.7",
        "master_metadata_track_name": title,
        "master_metadata_album_artist_name": title and "Velna Marsh",
        "spotify_track_uri": title and f"spotify:track:{start}",
        "spotify_episode_uri": None,
        "reason_end": "trackdone",
        "skipped": None,
        "offline_timestamp": 0,
    } | fields


def account(title="Tin Orchard", start=0, seconds=200):
    end = at(START + start + seconds, "%Y-%m-%d %H:%M")
    return {
        "endTime": end,
        "artistName": "Velna Marsh",
        "trackName": title,
        "msPlayed": 1000 * seconds,
    }


def scrobble(title="Tin Orchard", start=0):
    return {"artist": {"#text": "Velna Marsh"}, "name": title, "date": {"uts": str(START + start)}}


def page(tracks, wrapper="recenttracks", user="quillfox"):
    return {wrapper: {"track": tracks, "@attr": {"user": user}}}


def listen(title="Tin Orchard", start=0, mapping=None, **info):
    about = {"artist_name": "Velna Marsh", "track_name": title, "recording_msid": f"msid {title}"}
    about |= {"mbid_mapping": mapping, "additional_info": info}
    return {"inserted_at": 1.5, "listened_at": START + start, "track_metadata": about}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_spotify_leaves_out_and_counts_what_is_no_play_of_music(save):
    rows = [
        stream(reason_end=None),
        stream(None, spotify_episode_uri="spotify:episode:1"),
        stream(None, audiobook_title="A Book"),
        stream(None),
        stream("Silent", seconds=0),
        stream("Broken", seconds=3, reason_end="trackerror"),
        stream("Passed", start=300, seconds=0, reason_end="fwdbtn"),
    ]
    log = rl.read(save("renamed.txt", rows))
    assert log.dropped == {"podcast": 1, "audiobook": 1, "no item": 1, "failed play": 2}
    assert (starts(log), log.events["listened"].to_list()) == ([0, 300], [True, False])


def test_spotify_repeats_go_but_tracks_that_share_a_time_stay(save, tmp_path):
    save("endsong_0.json", [stream(), stream("Slate Hour")])
    save("endsong_1.json", [stream(), stream(start=900)])
    log = rl.read(tmp_path)
    assert (starts(log), len(log.items), log.dropped) == ([0, 0, 900], 2, {"duplicate": 1})


@pytest.mark.parametrize(
    ("offline", "start"),
    [(None, 0), (1, 0), (START - 50, -50), (1000 * (START - 50), -50), (START + 9999, 0)],
)
def test_spotify_starts_from_the_offline_timestamp_if_it_is_believable(save, offline, start):
    assert starts(rl.read(save("history.json", [stream(offline_timestamp=offline)]))) == [start]


def test_spotify_parts_that_name_the_listener_join_those_that_do_not(save):
    old, new = (
        save("a.json", [stream(username="x1")]),
        save("b.json", [stream(), stream(start=900)]),
    )
    assert rl.read(old, new).events["user"].to_list() == ["x1", "x1"]


def test_spotify_account_data_with_its_library(save, tmp_path):
    track = {"artist": "VELNA MARSH", "album": "Low Ferries", "track": "Tin Orchard", "uri": "u"}
    podcast = {"endTime": "2024-03-09 18:23", "podcastName": "P", "episodeName": "E", "msPlayed": 1}
    save("data/StreamingHistory_music_0.json", [account(seconds=2)] * 2)
    save("data/StreamingHistory_podcast_0.json", [podcast])
    save("data/YourLibrary.json", {"tracks": [track], "bannedTracks": [track | {"track": "No"}]})
    save("data/Playlist1.json", {"playlists": [{"name": "Mix", "items": [{"track": track}]}]})
    archive = shutil.make_archive(tmp_path / "my_spotify_data", "zip", tmp_path / "data")
    for source in (archive, tmp_path / "data", f"{tmp_path}/data/*.json"):
        log = rl.read(source)
        assert (len(log), log.dropped) == (2, {"podcast": 1})
        assert log.feedback["item", "kind"].row(0) == (log.events["item"][0], "love")
        assert log.feedback["kind"].to_list() == ["love", "ban"]


def test_lastfm_pages(save):
    playing = scrobble("Now", 900) | {"@attr": {"nowplaying": "true"}}
    undated = [scrobble("Old", second - START) for second in (1, 59_008)]
    extended = scrobble("Slate Hour", 300) | {"artist": {"name": "Okko"}, "loved": "1"}
    pages = [
        page([playing, {"artist": {"#text": "A"}, "name": "B"}, *undated, extended]),
        page(scrobble()),
    ]
    for content in (pages, lines(pages), [each["recenttracks"] for each in pages]):
        log = rl.read(save("pages.json", content))
        assert (starts(log), log.dropped) == ([0, 300], {"now playing": 1, "undated": 3})
        assert log.feedback.rows() == [("quillfox", "Okko - Slate Hour", None, "love")]


def test_lastfm_loves_are_dated_once(save):
    plays = save("recent.json", page(scrobble() | {"loved": "1"}))
    log = rl.read(plays, save("other.json", page(scrobble(start=5), "lovedtracks")))
    assert (len(log), log.feedback["time"].dt.epoch("s").to_list()) == (1, [START + 5])


def test_lastfm_replies_without_plays(save):
    assert (
        len(rl.read(save("empty.json", {"recenttracks": {"user": "quillfox", "total": "0"}}))) == 0
    )
    with pytest.raises(rl.InputError, match=r"error reply.*Operation failed"):
        rl.read(save("page.json", {"error": 8, "message": "Operation failed"}))


@pytest.mark.parametrize(
    ("content", "user"),
    [
        ("Okko,,Now,\nNA,Low Ferries,1979,09 Mar 2024 18:20\n", "listener"),
        ('\ufeffNA,"Low, Ferries",1979,"09 Mar 2024, 18:20"\n', "listener"),
        (
            "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
            f'"{START}","01 Jan 2001, 00:00","NA","","","","1979",""\n',
            "listener",
        ),
        (f"\ufeffArtist;Album;AlbumId;Track;Date#quill\nNA;Low;;1979;{START}000\n", "quill"),
        (
            {
                "username": "quill",
                "scrobbles": [{"track": "1979", "artist": "NA", "date": START * 1000}],
            },
            "quill",
        ),
    ],
)
def test_lastfm_export_tools(save, content, user):
    log = rl.read(save("export", content))
    assert (log.events["user", "item"].rows(), starts(log)) == ([(user, "NA - 1979")], [0])


def test_names_stripped_of_commas_still_join_their_loves(save):
    plays = save("quillfox.csv", "Velna Marsh,,Rain Again,09 Mar 2024 18:20\n")
    log = rl.read(plays, save("loves.json", page(scrobble("Rain, Again"), "lovedtracks")))
    assert log.items.to_list() == ["Velna Marsh - Rain, Again"]


def test_listenbrainz_in_each_of_its_shapes(save, tmp_path):
    listens = [
        listen(tracknumber="2/9", duration_played=[]),
        listen("Slate Hour", 300, {"recording_mbid": "mapped"}, duration_played="12"),
        listen("Imported", 900, ms_played=100_000),
    ]
    month = save("export/listens/2024/3.jsonl", lines(listens))
    save("export/user.json", {"user_id": 1, "username": "quillfox"})
    ids = [("msid Tin Orchard", None, 1), (None, "mapped", -1), (None, "unplayed", 1)]
    keys = ("recording_msid", "recording_mbid", "score")
    feedback = [dict(zip(keys, row, strict=True), created=START + n) for n, row in enumerate(ids)]
    save("export/feedback.jsonl", lines(feedback))
    archive = shutil.make_archive(tmp_path / "listenbrainz", "zip", tmp_path / "export")
    api = save("page.json", {"payload": {"count": 3, "user_id": "quillfox", "listens": listens}})
    for source in (month, save("old.json", listens), api, tmp_path / "export", archive):
        log = rl.read(source)
        assert (starts(log), log.events["listened"].to_list()) == (
            [0, 300, 800],
            [True, False, True],
        )
    assert log.feedback["user", "item", "kind"].rows() == [
        ("quillfox", "Velna Marsh - Tin Orchard", "love"),
        ("quillfox", "Velna Marsh - Slate Hour", "ban"),
        ("quillfox", "unplayed", "love"),
    ]


def test_deezer(tmp_path):
    import xlsxwriter

    song = {"Song Title": "Tin Orchard", "ISRC": "ZZ1"}
    play = song | {"Artist": "Velna Marsh", "IP Address": "192.0.2.7"}
    plays = [
        play | {"Listening Time": seconds, "Date": at(START + 300 * n, "%Y-%m-%d %H:%M:%S")}
        for n, seconds in enumerate(["201", "4", "-1"])
    ]
    with xlsxwriter.Workbook(tmp_path / "deezer.xlsx") as book:
        pl.DataFrame({"Title": ["Premium"], "Date": ["2020-01-01"]}).write_excel(book, "3_offers")
        pl.DataFrame([song | {"Artists": "Velna Marsh"}]).write_excel(book, "8_favoriteSong")
        pl.DataFrame(plays).write_excel(book, "10_listeningHistory")
    log = rl.read(tmp_path / "deezer.xlsx")
    assert log.events["listened"].to_list() == [True, False, True]
    assert log.feedback["item", "kind"].rows() == [("Velna Marsh - Tin Orchard", "love")]


@pytest.fixture
def history():
    """Title, start and seconds played: with skips, and a track on repeat."""
    plays, start = [], 0
    for n in range(40):
        plays.append((f"Song {n // 4}", start, 5 if n % 5 == 0 else 143))
        start += plays[-1][2]
    return plays


def test_overlapping_exports_count_each_play_once(save, history):
    heard = [(title, start) for title, start, seconds in history if seconds > 30]
    minutes = "".join(f"Velna Marsh,,{t},{at(START + s, '%d %b %Y %H:%M')}\n" for t, s in heard)
    exports = [
        save("account.json", [account(*play) for play in history[10:]]),
        save("account again.json", [account(*play) for play in history[15:]]),
        save("extended.json", [stream(*play) for play in history[:30]]),
        save("scrobbles.json", page([scrobble(*play) for play in heard])),
        save("scrobbles.csv", minutes),
    ]
    log = rl.read(exports)
    assert (len(log), log.events["listened"].sum()) == (len(history), len(heard))
    assert starts(log)[:29] == [start for _, start, _ in history[:29]]
    assert len(log) + sum(log.dropped.values()) == 30 + 25 + 30 + 2 * len(heard)


def test_a_converted_log_is_not_doubled_by_its_source(save, history, tmp_path):
    export = save("account.json", [account(*play) for play in history])
    rl.write(rl.read(export), tmp_path / "converted.csv")
    assert len(rl.read(tmp_path / "converted.csv", export)) == len(history)


def test_exports_that_disagree_are_not_taken_for_one_person(save, history, tmp_path):
    save("ana/MyData/endsong_0.json", [stream(*play) for play in history[::2]])
    save("ana/MyData/endsong_1.json", [stream(*play) for play in history[1::2]])
    assert len(rl.read(tmp_path)) == 40
    save("bo/MyData/endsong_0.json", [stream(f"Not {title}", *rest) for title, *rest in history])
    with pytest.raises(rl.InputError, match=r"different people's.*--user-per-file"):
        rl.read(tmp_path)
    assert rl.read(tmp_path, user_per_file=True).users.to_list() == ["ana", "bo"]
    assert len(rl.read(tmp_path, one_listener=True)) == 80
