import shlex
import sys

import pytest

import relisten as rl


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(vars(rl), "report", raising=False)
    for name in list(sys.modules):
        if name.startswith(("relisten.report", "matplotlib.")):
            monkeypatch.delitem(sys.modules, name)


def test_report_runs_a_comparison_or_shows_a_saved_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = rl.simulate(60, 100, 6000, listen_probability=1, love_rate=0)
    rl.write(log, "plays.csv")
    result = rl.compare(log, schemes=["linear", "log"], trials=1, recommender=False)
    result.save("result.json")
    assert "Wrote report.html" in cli("report", "plays.csv", "--comparison", "result.json").err
    monkeypatch.setattr(
        sys.modules["relisten.report.page"], "run_comparison", lambda *_, seed: result
    )
    cli("report", "plays.csv", "--compare", "-o", "run.html")
    assert 'id="figure-comparison"' in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "run.html").read_bytes() == (tmp_path / "report.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "plays.csv"], "End its name in .html"),
        (["-o", "nowhere/report.html"], "no folder"),
        (["--comparison", "result.json"], "result.json"),
        (["--compare", "--comparison", "result.json"], "not both"),
    ],
)
def test_report_refuses_before_reading(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("report", "absent.csv", *options, status=1).err


def test_report_names_its_extra(cli, without_the_extra):
    assert '".[report]"' in cli("report", "absent.csv", status=1).err


def test_demo_writes_its_files_and_shows_commands_that_work(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tour = cli("demo").out
    assert "simulated" in tour.splitlines()[0]
    assert 'id="figure-playcount"' in (tmp_path / "relisten-demo/report.html").read_text("utf-8")
    commands = [shlex.split(line)[2:] for line in tour.splitlines() if line.startswith("$")]
    names = [name for name, *_ in commands]
    assert names == ["inspect", "curve", "weights", "train", "recommend", "report"]
    assert "events     50,000" in cli(*commands[0]).out
    best = rl.load("relisten-demo/simulated.relisten").recommend(1)["title"][0]
    assert best in tour
    assert best in cli(*commands[4]).out


def test_demo_runs_without_the_extra(cli, tmp_path, without_the_extra):
    assert '".[report]"' in cli("demo", "-o", tmp_path).out
    assert {file.suffix for file in tmp_path.iterdir()} == {".csv", ".relisten"}
