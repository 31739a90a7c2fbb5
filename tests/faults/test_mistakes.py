"""Odd logs and mistaken arguments give a right answer or one clear line, never a traceback."""

import re
import shutil
import sys
from contextlib import suppress

import polars as pl
import pytest

import relisten as rl
from relisten.cli import main

ODD_LOGS = {
    "empty": lambda rows: rows.clear(),
    "one event": lambda rows: rows.head(1),
    "one user": lambda rows: rows.with_columns(user=1),
    "one item": lambda rows: rows.with_columns(item=1),
    "one time": lambda rows: rows.with_columns(pl.col("time").min()),
    "no repeats": lambda rows: rows.unique(["user", "item"], keep="first"),
    "no skips": lambda rows: rows.with_columns(listened=True),
    "all skips": lambda rows: rows.with_columns(listened=False),
    "no plays": lambda rows: rows.filter(pl.col("kind") != "play"),
    "relative times": lambda rows: rows.with_columns(time=pl.int_range(pl.len()) * 600 - 9000),
    "odd ids": lambda rows: rows.with_columns(pl.format('=$<"{},\n\x1b日', "user").alias("user")),
}
READERS = "inspect curve weights groups typicality listen-probability loves tracks recommend"


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "plays.parquet"
    rl.write(rl.simulate(users=12, items=30, events=500, love_rate=0.2), path)
    return path


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("change", ODD_LOGS.values(), ids=ODD_LOGS)
def test_every_command_copes_with_an_odd_log(plays, tmp_path, capsys, change):
    change(pl.read_parquet(plays)).write_parquet(path := tmp_path / "odd.parquet")
    for command in READERS.split():
        with suppress(SystemExit):
            main([command, str(path)])
        out, err = capsys.readouterr()
        assert out or err.splitlines()[-1].startswith("Error: ")
        assert not re.search(r"\b(nan|inf)\b|\x1b", out), command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("curve --bins 5", "--bins needs --by recency"),
        ("curve --by recency --outside prior", "--outside needs --by both"),
        ("inspect --context devise", "'devise', which was named as context"),
        ("groups --timezone \udce9", "not valid text"),
        ("compare --own plays.csv:mine", "--own must be FILE.py:FUNCTION"),
        ("curve -o ~no-such-user/curve.csv", "there is no folder"),
        (f"curve -o {'x' * 300}.csv", "too long"),
    ],
)
def test_a_mistaken_option_is_named(cli, plays, arguments, message):
    command, *options = arguments.split()
    assert message in cli(command, plays, *options, status=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("weights --scheme linear --half-life 7 --bins 9", "no use of bins, half_life."),
        ("train --method als --half-life 7 --alpha 2 -o model", "log makes no use of half_life."),
        ("inspect --threshold 60", "threshold changes nothing"),
    ],
)
def test_an_unused_option_is_named(cli, plays, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    command, *options = arguments.split()
    assert message in cli(command, plays, *options).err


def test_defaults_and_used_settings_bring_no_warning(cli, plays, caplog):
    cli("weights", plays, "--scheme", "linear")
    rl.weigh(rl.read(plays), "aged-confidence", half_life=7, epsilon=1, count_skips=True)
    rl.Recommender("als", factors=2).fit(plays)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    "call",
    [
        *(rl.inspect, rl.filter_log, rl.sample_users, rl.loves, rl.tracks, rl.weigh, rl.compare),
        *(rl.playcount_curve, rl.recency_curve, rl.Surface.fit, rl.GroupedSurface.fit),
        *(rl.typicality, rl.cluster_users, rl.listen_probability, rl.evaluate_listen_probability),
    ],
)
def test_a_frame_in_place_of_a_log_is_refused(plays, call):
    with pytest.raises(rl.ParameterError, match=r"must come from rl\.read"):
        call(pl.read_parquet(plays))


def test_a_time_past_the_calendar_is_its_end(plays):
    assert rl.loves(rl.read(plays), cut="9999-12-31T23:59:59-12:00").cut.year == 9999


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_paths_are_read_and_written(cli, plays, tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    cli("convert", shutil.copy(plays, tmp_path / "caf\udce9.parquet"), "-o", tmp_path / "loop.csv")
    assert len(rl.read(tmp_path / "loop.csv")) == 500
