import json
import subprocess
import sys

import polars as pl
import pytest

import relisten as rl
from relisten.cli import COMMANDS


@pytest.fixture
def plays(cli, tmp_path):
    path = tmp_path / "plays.csv"
    cli("simulate", "-o", path, "--users", 30, "--items", 80, "--events", 3000, "--seed", 1)
    return path


def test_a_simulated_file_holds_the_simulated_log(cli, plays):
    log = rl.simulate(users=30, items=80, events=3000, seed=1)
    summary = json.loads(cli("inspect", plays, "--json").out)
    assert summary["events"] == 3000
    assert summary["listens"] == log.events["listened"].sum()
    assert summary["loves"] == (log.feedback["kind"] == "love").sum()
    assert summary["last"] == log.events["time"].max().isoformat()


def test_convert_applies_filters_and_says_what_it_left_out(cli, plays, tmp_path):
    printed = cli("convert", plays, "-o", tmp_path / "few.parquet", "--max-listens", 3)
    assert "max_listens" in printed.err
    expected = rl.filter_log(rl.read(plays), max_listens=3)
    assert rl.read(tmp_path / "few.parquet").events.equals(expected.events)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["curve"], rl.playcount_curve),
        (["curve", "--by", "recency", "--bins", 7], lambda log: rl.recency_curve(log, bins=7)),
        (
            ["curve", "--by", "both", "--prior", 2, 3],
            lambda log: rl.Surface.fit(log, prior=(2, 3)).cells,
        ),
        (["weights"], lambda log: rl.weigh(log).to_frame()),
        (
            ["weights", "--scheme", "log", "--epsilon", 2],
            lambda log: rl.weigh(log, "log", epsilon=2).to_frame(),
        ),
    ],
)
def test_tables_equal_their_python_calls(cli, plays, tmp_path, arguments, expected):
    table = expected(rl.read(plays))
    cli(*arguments, plays, "-o", tmp_path / "table.parquet")
    assert pl.read_parquet(tmp_path / "table.parquet").equals(table)
    lines = cli(*arguments, plays).out.splitlines()
    assert (lines[0].split(), len(lines)) == (table.columns, table.height + 2)


def test_a_preset_measures_its_gaps_before_the_filters(cli, tmp_path):
    plays, curve = tmp_path / "scrobbles.csv", tmp_path / "curve.csv"
    plays.write_text("item,time\na,0\nb,10\nb,200\nc,400\n")
    cli("curve", plays, "--preset", "lastfm", "--max-listens", 1, "-o", curve)
    assert pl.read_csv(curve)["events", "listens"].rows() == [(2, 1)]


def test_a_mistake_is_one_message(cli, plays, tmp_path):
    assert "absent.csv" in cli("inspect", tmp_path / "absent.csv", status=1).err
    assert "epsilon must be" in cli("weights", plays, "--epsilon", "nan", status=1).err
    assert "nowhere" in cli("curve", plays, "-o", tmp_path / "nowhere/a.csv", status=1).err


@pytest.mark.parametrize("command", [command.__name__.replace("_", "-") for command in COMMANDS])
def test_help_has_an_example(cli, command):
    assert f"  relisten {command}" in cli(command, "--help").out


@pytest.mark.parametrize(
    ("command", "takes"),
    [("compare", "LOG..."), ("update", "MODEL LOG..."), ("fetch lastfm", "USER...")],
)
def test_help_shows_no_python_types(cli, command, takes):
    shown = cli(*command.split(), "--help").out
    assert shown.startswith(f"Usage: relisten {command} [OPTIONS] {takes}\n")
    assert not {"<", "{"} & {*shown}


def test_help_loads_nothing_heavy():
    program = "import sys, relisten.cli; print(*{'numpy', 'polars', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
