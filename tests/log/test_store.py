import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.errors import OutputError
from relisten.log.store import MANIFEST

pytestmark = pytest.mark.usefixtures("tiny_partitions")


@pytest.fixture
def log(tiny_partitions):
    return rl.simulate(users=30, items=60, events=1500, love_rate=0.2)


@pytest.fixture
def store(log, tmp_path):
    rl.write(log, tmp_path / "store")
    return tmp_path / "store"


def assert_same(one, other):
    assert_frame_equal(one.events, other.events, check_exact=True)
    assert_frame_equal(one.feedback, other.feedback)
    assert_frame_equal(one.catalogue, other.catalogue)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_store_gives_the_same_results(log, store):
    stored = rl.read(store)
    assert len(stored.partitions) > 10
    assert_same(stored, log)
    assert rl.inspect(stored) == rl.inspect(log)
    for result in (
        rl.playcount_curve,
        rl.recency_curve,
        lambda log: rl.Surface.fit(log, preset="lastfm").cells,
        lambda log: rl.weigh(log).to_frame(),
        lambda log: rl.filter_log(log, min_item_users=5, max_listens=4).events,
        lambda log: rl.sample_users(log, users=9).events,
    ):
        assert_frame_equal(result(stored), result(log), check_exact=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"user": ["007", "NA", "007"], "item": [2**63 + 1, 5, 5], "time": [0.5, 9.25, 70.0]},
        {"artist": ["É", "é", None], "title": ["a", "A", "b"], "time": ["2024-01-01"] * 3},
        {"user": [1, 2], "item": ["a", "b"], "time": [5, 6], "kind": ["love", "ban"]},
        {"user": [1, 2], "item": ["a", "b"], "time": [5, 6], "split": ["train", "test"]},
    ],
)
def test_odd_logs_survive(columns, tmp_path):
    log = rl.read(
        pl.DataFrame(
            columns,
            schema_overrides={"item": pl.UInt64} if "007" in columns.get("user", []) else None,
        )
    )
    rl.write(log, tmp_path / "store")
    assert_same(rl.read(tmp_path / "store"), log)


def test_a_derived_log_may_replace_its_own_store(log, store):
    (store / "notes.txt").write_text("mine")
    rl.write(rl.filter_log(rl.read(store, skips="gaps", threshold=200), max_listens=3), store)
    assert_same(rl.read(store), rl.filter_log(log.with_gap_skips(200), max_listens=3))
    assert names(store) == ["data-2", "notes.txt", MANIFEST]


def test_a_store_grows_by_reading_it_with_new_rows(log, store, tmp_path):
    middle = (log.totals.first + log.totals.last) // 2
    rl.write(log.between(stop=middle + 10**12), store)
    rl.write(log.between(start=middle), tmp_path / "new.parquet")
    assert_same(rl.read(store, tmp_path / "new.parquet"), log)


def test_a_copy_of_a_store_shares_no_file(log, store, tmp_path):
    rl.write(rl.read(store), tmp_path / "copy")
    for path in store.rglob("*.parquet"):
        path.write_bytes(b"")
    assert_same(rl.read(tmp_path / "copy"), log)


def test_a_glob_of_stores_is_one_log(log, tmp_path):
    middle = (log.totals.first + log.totals.last) // 2
    rl.write(log.between(stop=middle), tmp_path / "half-1")
    rl.write(log.between(start=middle), tmp_path / "half-2")
    assert_same(rl.read(str(tmp_path / "half-*")), log)


@pytest.mark.parametrize("content", ["thesis.txt", ".git/HEAD", "data-1/results.csv"])
def test_another_folder_is_never_replaced(log, tmp_path, content):
    (tmp_path / content).parent.mkdir(exist_ok=True)
    (tmp_path / content).write_text("mine")
    before = list(tmp_path.rglob("*"))
    with pytest.raises(OutputError, match="something else is there"):
        rl.write(log, tmp_path)
    assert list(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("change", [{"version": 2}, {"format": "other"}])
def test_another_version_is_neither_read_nor_replaced(log, store, change):
    (store / MANIFEST).write_text(json.dumps(json.loads((store / MANIFEST).read_text()) | change))
    for use in (rl.read, lambda path: rl.write(log, path)):
        with pytest.raises(rl.InputError, match="Upgrade relisten"):
            use(store)


@pytest.mark.parametrize("name", ["events-000003.parquet", "users.parquet", f"../{MANIFEST}"])
@pytest.mark.parametrize("harm", [lambda b: b[:-9], lambda b: b[:9] + b"\xff" + b[10:], None])
def test_damage_is_noticed(store, name, harm):
    path = store / "data-1" / name
    path.write_bytes(harm(path.read_bytes())) if harm else path.unlink()
    with pytest.raises(rl.InputError):
        rl.weigh(rl.read(store))


def test_a_log_notices_that_its_store_was_replaced(store):
    opened = rl.read(store)
    shutil.rmtree(store)
    rl.write(rl.simulate(users=30, items=60, events=1500, seed=1), store)
    with pytest.raises(rl.InputError, match="replaced"):
        rl.weigh(opened)


def test_a_store_inside_a_folder_is_not_read_as_tables(store):
    with pytest.raises(rl.InputError, match="is a store"):
        rl.read(store.parent)


@pytest.mark.parametrize("option", [{"item": "artist"}, {"threshold": 10}])
def test_options_that_come_too_late_are_refused(store, option):
    with pytest.raises(rl.ParameterError, match="when the store is made"):
        rl.read(store, **option)


def test_commands_print_the_same_for_a_store(cli, tmp_path):
    size = "--users", 30, "--items", 60, "--events", 1500
    cli("simulate", *size, "-o", tmp_path / "plays.parquet")
    cli("convert", tmp_path / "plays.parquet", "-o", f"{tmp_path}/v1.0/")
    for command in (["inspect"], ["curve", "--by", "both"], ["weights"], ["loves"]):
        from_store = cli(*command, tmp_path / "v1.0", "--memory", "1GB")
        assert from_store.out == cli(*command, tmp_path / "plays.parquet").out


def test_a_store_trains_the_same_model(log, store):
    models = [rl.Recommender(factors=4, iterations=2).fit(each) for each in (log, rl.read(store))]
    assert_frame_equal(*(model.recommend() for model in models), check_exact=True)


def test_training_that_cannot_fit_is_refused(cli, store, tmp_path):
    arguments = "train", store, "-o", tmp_path / "model", "--factors", 1024, "--memory", "300.5MB"
    assert "Training needs about" in cli(*arguments, status=1).err


def test_convert_checks_its_output_before_reading(cli, store):
    assert "something else" in cli("convert", "absent.csv", "-o", store.parent, status=1).err
