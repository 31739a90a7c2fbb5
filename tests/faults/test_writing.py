"""Every command that writes, under kills, a full disk, Ctrl-C, a closed pipe and a wrong name."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import relisten as rl

resource = pytest.importorskip("resource")

QUICK_COMPARISON = "--trials 1 --schemes log --no-recommender --no-baselines --no-resume"
WRITERS = {
    "simulated.csv.gz": "simulate --users 20 --events 2000",
    "store": "convert plays.csv",
    "plays.parquet": "convert plays.csv",
    "curve.tsv": "curve plays.csv",
    "weights.jsonl": "weights plays.csv",
    "groups.csv": "groups plays.csv",
    "users.json": "typicality plays.csv",
    "events.csv.zst": "listen-probability plays.csv",
    "result.md": f"compare plays.csv {QUICK_COMPARISON}",
    "model": "train plays.csv --method als --factors 4",
    "updated": "update model plays.csv",
    "lists.csv": "recommend model",
    "similar.csv": "similar model --item 0",
    "causes.csv": "explain model --user 1 --item 0",
    "loves.csv": "loves plays.csv",
    "tracks.csv": "tracks plays.csv",
    "report.html": "report one.csv",
}
COMMANDS = [[*command.split(), "-o", output] for output, command in WRITERS.items()]
FOR_EVER = f"""
import contextlib, itertools
from relisten.cli import main
for command in itertools.cycle({COMMANDS}):
    with contextlib.suppress(SystemExit):
        main(command)
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    rl.write(rl.simulate(users=40, items=80, events=3000, love_rate=0.1), folder / "plays.csv")
    (folder / "one.csv").write_text("user,item,time\n1,1,0\n")
    return folder


@pytest.fixture
def folder(written, cli, monkeypatch):
    """The working folder, with the output of every command in it."""
    monkeypatch.chdir(written)
    for command in COMMANDS:
        if not Path(command[-1]).exists():
            cli(*command)
    return written


def outputs():
    files = {name: Path(name).read_bytes() for name in WRITERS if name != "store"}
    # A gzip header holds the time of writing.
    tables = {name: rl.read(name).events.write_csv() for name in ("store", "simulated.csv.gz")}
    return files | tables


def strays():
    return [*Path().glob(".*"), *Path("store").glob(".*")]


def wait_for_a_draft(child):
    while not strays():
        assert child.poll() is None
        time.sleep(0.0005)


def relisten(*arguments, **pipes):
    # A job in the background would inherit that Ctrl-C is ignored.
    program = "from signal import *; signal(SIGINT, default_int_handler); import relisten.__main__"
    return subprocess.Popen([sys.executable, "-c", program, *arguments], text=True, **pipes)


def test_a_kill_at_any_moment_leaves_whole_outputs_and_the_next_run_tidies(cli, folder, tmp_path):
    """A stopped process shows what a kill would leave, so that one run serves for many kills."""
    before, delays, caught = outputs(), random.Random(0), set()
    with subprocess.Popen([sys.executable, "-c", FOR_EVER], stdout=subprocess.DEVNULL) as child:
        try:
            while len(caught) < 8:
                wait_for_a_draft(child)
                time.sleep(delays.expovariate(1000))
                child.send_signal(signal.SIGSTOP)
                os.waitpid(child.pid, os.WUNTRACED)
                assert outputs() == before
                for stray in strays():
                    caught.add(stray.name.partition(".partial")[0])
                    shutil.copytree(stray, tmp_path / stray, dirs_exist_ok=True)
                child.send_signal(signal.SIGCONT)
        finally:
            child.kill()
    shutil.copytree(tmp_path, folder, dirs_exist_ok=True)
    assert outputs() == before
    for command in COMMANDS:
        cli(*command)
    assert not strays()
    assert len(list(Path("store").iterdir())) == 2


@pytest.mark.parametrize("command", COMMANDS, ids=WRITERS)
def test_a_full_disk_gives_one_line_and_keeps_the_old_output(cli, folder, command):
    before, limits = outputs(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
    try:
        printed = cli(*command, status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert printed.err.splitlines()[-1].startswith(f"Error: Cannot write {command[-1]}: ")
    assert "too large" in printed.err
    assert outputs() == before
    assert not strays()


def test_ctrl_c_while_writing_is_quiet(folder):
    before = outputs()
    command = ["simulate", "--events", "500000", "-o", "plays.parquet"]
    with relisten(*command, stderr=subprocess.PIPE) as child:
        wait_for_a_draft(child)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert child.returncode == 130
    assert outputs() == before
    assert not strays()


def test_a_closed_pipe_is_quiet(folder):
    with relisten("inspect", "plays.csv", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert "Error" not in child.stderr.read()


@pytest.mark.parametrize(
    "command",
    [
        "weights plays.csv -o plays.csv",
        "convert p*.csv -o ./plays.csv",
        "curve link.csv -o plays.csv",
        "curve plays.csv -o link.csv",
        "tracks . -o plays.csv",
        "compare plays.csv -o result.md -o plays.csv",
        "recommend plays.csv -o plays.csv",
        "recommend model --history plays.csv -o plays.csv",
        "loves other.csv --profiles plays.csv -o plays.csv",
    ],
)
def test_an_input_is_never_written_over(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for name in ("plays.csv", "other.csv", "model"):
        Path(name).write_text("user,item,time\n1,1,0\n")
    Path("link.csv").symlink_to("plays.csv")
    assert "is read as input" in cli(*command.split(), status=1).err
    assert Path("plays.csv").read_text() == "user,item,time\n1,1,0\n"


def test_a_full_disk_does_not_stop_a_kernel_from_running(tmp_path):
    (tmp_path / "program.py").write_text(
        "import resource; from relisten.jit import kernel\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))\n"
        "print(kernel(lambda: 7)())\n"
    )
    assert subprocess.check_output([sys.executable, "-B", tmp_path / "program.py"]) == b"7\n"
