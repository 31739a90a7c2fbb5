"""`relisten fetch`, from the command line to `rl.read`."""

import subprocess
import sys
import threading

import pytest

import relisten as rl
from relisten.errors import OutputError
from tests.services.server import KEY, START, Reply, Track, tracks


@pytest.fixture
def command(service, folder):
    return ["fetch", service, "-o", str(folder), "--rate", "100000"]


def test_a_second_run_is_refused_and_a_killed_one_resumes(server, cli, command, fetch, stored):
    user = server.add("ada", tracks(3500), tracks(5))
    reached, killed = threading.Event(), threading.Event()

    def hang_on_the_third_page(request):
        if len(server.asked("plays")) == 3:
            reached.set()
            killed.wait()

    server.intercept = hang_on_the_third_page
    program = "from relisten.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", program, *command, "ada"]) as process:
        try:
            while not reached.wait(0.05):
                assert process.poll() is None
            with pytest.raises(OutputError, match="Another run"):
                fetch("ada")
        finally:
            process.kill()
            killed.set()

    unanswered = server.requests[-1].query
    server.heal()
    user.plays += tracks(7, user.plays[-1].time + 1)
    cli(*command, "ada")
    assert server.asked("plays")[0].query == unanswered
    assert stored("plays", "ada") == user.plays
    assert stored("loves", "ada") == user.loves


def test_the_command_says_what_became_of_each_user(server, cli, command):
    server.add("ada", tracks(30), tracks(2), friends=["bob", "gone"])
    server.add("bob", tracks(31), tracks(2))
    limits = ["--max-users", "3", "--min-loves", "2", "--max-plays", "30"]
    out, err = cli(*command, "ada", *limits)
    assert "1 fetched, 1 outside cohort, 1 skipped" in out
    assert "'gone': skipped: no such user" in err
    assert KEY not in out + err


def test_the_command_fails_if_a_user_is_incomplete_or_none_is_there(server, cli, command):
    assert "Nobody could be fetched: no such user" in cli(*command, "ada", status=1).err
    server.add("ada", tracks(3))
    server.fail("plays", Reply(b"", 500), times=99)
    assert "Run the same command again" in cli(*command, "ada", status=1).err


def test_the_folder_reads_as_one_log(server, fetch, folder):
    ada = server.add("ada", tracks(1200), loves=tracks(3))
    server.add("007", tracks(50), loves=[Track(0, "Artist 4", "Song 4")])
    server.add("loved", tracks(4))
    server.add("silent")
    server.add("heavy", tracks(2001))
    fetch(["ada", "007", "loved", "silent", "heavy"], max_plays=2000)
    ada.plays += tracks(10, ada.plays[-1].time + 60)
    fetch("ada")

    log = rl.read(folder)
    assert dict(log.events["user"].value_counts().rows()) == {"ada": 1210, "007": 50, "loved": 4}
    assert log.events["item"].n_unique() == 40
    assert log.events["time"].dt.epoch("s").max() == ada.plays[-1].time
    joined = log.feedback.join(log.events, on=["user", "item"], how="semi")
    assert dict(joined["user"].value_counts().rows()) == {"ada": 3, "007": 1}


def test_listenbrainz_time_played_decides_skips_and_ids_join_loves(server, listenbrainz, folder):
    infos = [{"ms_played": 4000}, {"duration_played": "90"}, {"duration_played": [1]}, "odd"]
    track = {"artist_name": "Velna", "track_name": "Tin", "mbid_mapping": {"recording_mbid": "m"}}
    listens = [
        {"listened_at": START - 600 * n, "track_metadata": track | {"additional_info": info}}
        for n, info in enumerate(infos)
    ]
    love = {"score": 1, "created": START, "recording_mbid": "m", "recording_msid": None}
    love["track_metadata"] = {"artist_name": "Velna Marsh", "track_name": "Tin (remastered)"}
    replies = {
        "profile": Reply({"payload": {"count": 4}}),
        "plays": Reply({"payload": {"listens": listens, "oldest_listen_ts": START - 1800}}),
        "loves": Reply({"feedback": [love], "total_count": 1}),
    }
    server.intercept = lambda request: replies[request.call] if request.user == "ada" else None
    server.add("bob", tracks(1))
    listenbrainz(["ada", "bob"])

    log = rl.read(folder)
    events = log.events.filter(user="ada")
    assert events["listened"].to_list() == [True, True, True, False]
    assert log.feedback["item"].to_list() == [events["item"][0]]


def test_common_slips_are_explained(server, cli, command, folder):
    refusal = cli(*command, "ada", KEY, status=1).err
    assert "is your key" in refusal
    assert KEY not in refusal
    assert not folder.exists()
    as_file = cli(*command, "ada", "-o", str(folder.with_suffix(".csv")), status=1)
    assert "will be a folder" in as_file.err

    assert "one by one" in cli(*command, "ada,bob", status=1).err
    with pytest.raises(rl.InputError, match="profiles only"):
        rl.read(folder)
    server.fail("profile", Reply(b"<html>", 404))
    assert "check base_url" in cli(*command, "ada", status=1).err
