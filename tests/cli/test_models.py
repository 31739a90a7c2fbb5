import polars as pl
import pytest

import relisten as rl


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "plays.csv"
    rl.write(rl.simulate(users=40, items=150, events=4000), path)
    return path


@pytest.fixture
def model(cli, plays, tmp_path):
    cli("train", plays, "-o", tmp_path / "music.relisten", "--factors", 16)
    return tmp_path / "music.relisten"


def test_the_commands_give_what_python_gives(cli, model, tmp_path):
    loaded, out = rl.load(model), tmp_path / "out.parquet"
    (tmp_path / "deny.txt").write_text("\ufeff1\r\n\r\n2\r\n", newline="")
    deny = f"@{tmp_path / 'deny.txt'}"
    for arguments, expected in [
        (["recommend"], loaded.recommend()),
        (
            ["recommend", "--user", 3, "--user", 4, "-n", 150, "--kind", "all", "--deny", deny],
            loaded.recommend([3, 4], 150, "all", deny=[1, 2]),
        ),
        (["similar", "--item", 5], loaded.similar(5)),
        (["explain", "--user", 3, "--item", 5], loaded.explain(3, 5)),
    ]:
        cli(*arguments, model, "-o", out)
        assert pl.read_parquet(out).equals(expected)


def test_a_screen_shows_some_users_and_marks_a_stranger(cli, model):
    printed = cli("recommend", model, "-n", 1)
    assert len(printed.out.splitlines()) == 22 and "20 of 40 users" in printed.err
    assert "trending" in cli("recommend", model, "--user", "nobody").out
    assert "no item 'x'" in cli("similar", model, "--item", "x", status=1).err


def test_an_allow_list_that_matches_nothing_is_told_of(cli, model, tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    assert "no ids" in cli("recommend", model, "--allow", f"@{tmp_path}/empty.txt").err
    assert "such as '1,2'" in cli("recommend", model, "--allow", "1,2").err
    assert "such as 'x'" in cli("recommend", model, "--deny", "x").err


def test_options_override_a_settings_file(cli, plays, tmp_path):
    rl.Settings(scheme="linear", factors=8, alpha=2.0).save(tmp_path / "settings.json")
    options = "--method", "als", "--settings", tmp_path / "settings.json", "--alpha", 5
    cli("train", plays, "-o", tmp_path / "model", *options)
    model = rl.load(tmp_path / "model")
    settings = model.settings
    assert (model.method, settings.scheme, settings.factors, settings.alpha) == (
        "als",
        "linear",
        8,
        5,
    )


def test_train_never_writes_over_a_log(cli, plays):
    assert "is not a model" in cli("train", plays, "-o", plays, status=1).err
    assert len(rl.read(plays)) > 0


def test_update_takes_events_once(cli, model, tmp_path):
    (tmp_path / "today.csv").write_text("user,item,time\n99,5,2031-01-01 10:00:00\n")
    assert "Took 1 new" in cli("update", model, tmp_path / "today.csv").err
    once = model.read_bytes()
    assert "Took 0 new" in cli("update", model, tmp_path / "today.csv").err
    assert model.read_bytes() == once
    assert rl.load(model).recommend(99, kind="repeat")["item"].to_list() == [5]


def test_one_listeners_export_needs_no_training(cli, tmp_path):
    export = tmp_path / "scrobbles.csv"
    export.write_text(
        "artist,title,time\nLow,Lazy,2024-01-01\nLow,Lazy,2024-01-02\nLow,Words,2024-01-09\n"
    )
    printed = cli("recommend", export).out
    assert printed.count("repeat") == 2 and "Low - Lazy" not in printed
    assert "Words" not in cli("recommend", export, "--at", "2024-01-05").out
    assert "other listeners" in cli("recommend", export, "--kind", "new").err


def test_several_exports_are_read_together_but_not_with_a_model(cli, model, tmp_path):
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    files[0].write_text("artist,title,time\nLow,Lazy,2024-01-01\n")
    files[1].write_text("artist,title,time\nLow,Words,2024-02-01\n")
    printed = cli("recommend", *files).out
    assert "Lazy" in printed and "Words" in printed
    assert "one model" in cli("recommend", model, files[0], status=1).err
