import pytest

import relisten as rl

QUICK = "--trials", 2, "--factors", 16, "--no-recommender"


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    path = tmp_path_factory.mktemp("compare") / "plays.parquet"
    rl.write(rl.simulate(users=80, items=150, events=8000), path)
    return path


def test_it_prints_and_writes_what_python_gives(cli, plays, tmp_path):
    files = [tmp_path / f"result.{extension}" for extension in ("json", "csv", "md", "TEX")]
    outputs = [word for file in files for word in ("-o", file)]
    printed = cli("compare", plays, "--schemes", "linear, log", *QUICK, *outputs)
    expected = rl.compare(
        rl.read(plays), schemes=["linear", "log"], trials=2, factors=16, recommender=False
    )
    assert printed.out == f"{expected}\n"
    texts = expected.to_json(), expected.to_csv(), expected.to_markdown(), expected.to_latex()
    assert tuple(file.read_text("utf-8") for file in files) == texts


def test_the_winner_goes_into_training(cli, plays, tmp_path):
    cli("compare", plays, "--schemes", "decay", *QUICK, "-o", tmp_path / "result.json")
    model = tmp_path / "music.relisten"
    cli("train", plays, "--method", "als", "--settings", tmp_path / "result.json", "-o", model)
    won, used = rl.Settings.load(tmp_path / "result.json"), rl.load(model).settings
    assert (used.scheme, used.alpha, used.half_life) == ("decay", won.alpha, won.half_life)


def test_a_function_from_a_file_joins(cli, plays, tmp_path):
    (tmp_path / "mine.py").write_text("def root(pairs):\n    return pairs.listens**0.5\n")
    options = "compare", plays, "--scheme", "log", *QUICK, "--own"
    assert "\nroot " in cli(*options, f"{tmp_path}/mine.py:root").out
    assert "has no function 'rot'" in cli(*options, f"{tmp_path}/mine.py:rot", status=1).err


@pytest.mark.parametrize(
    ("name", "message"), [("result.pdf", "End it in .csv"), ("none/result.md", "no folder")]
)
def test_a_bad_output_is_refused_before_the_log_is_read(cli, tmp_path, name, message):
    assert message in cli("compare", "missing.csv", "-o", tmp_path / name, status=1).err
