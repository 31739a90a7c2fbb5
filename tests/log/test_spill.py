import errno
import gc
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl
from relisten.formats.batch import Batch
from relisten.log import spill
from relisten.log.budget import Budget
from relisten.log.build import Intake, build_log
from relisten.log.footprint import estimate_pairs, require_memory
from relisten.units import SECOND

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def spilling(monkeypatch, tiny_partitions):
    monkeypatch.setattr(spill, "HELD_SHARE", 1e-6)
    monkeypatch.setattr(spill, "_PIECE_EVENTS", 40)


def messy_batches(seed):
    """Shuffled rows full of ties and duplicates, in files that differ in their columns."""
    rng = np.random.default_rng(seed)
    for number in range(12):
        rows = pl.DataFrame(
            {
                "user": rng.zipf(1.3, 200) % 40,
                "item": rng.integers(0, 5, 200),
                "time": rng.integers(0, 30, 200) * SECOND,
            }
        )
        loves = rows.head(3).with_columns(user=pl.col("user") + 38, kind=pl.lit("love"))
        if number % 3 == 1:
            rows = rows.with_columns(played=rng.integers(28, 32, 200).astype(np.float32))
        if number > 8:
            rows = rows.with_columns(pl.col("user").cast(pl.String), device=pl.lit("car"))
        yield Batch("csv", f"{number // 2}", rows, loves, Counter(bad=1), coarse_clock=seed == 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_spilled_log_equals_one_in_memory(spilling, tmp_path, seed):
    expected = build_log(messy_batches(seed))
    log = spill.build_within(messy_batches(seed), Intake(), Budget(10**9), tmp_path)
    assert not log.in_memory
    rl.write(log, tmp_path / "store")
    for found in (log, rl.read(tmp_path / "store")):
        assert_frame_equal(found.events, expected.events)
        assert_frame_equal(found.feedback, expected.feedback)
        assert rl.inspect(found) == rl.inspect(expected)


def test_files_last_as_long_as_any_log_needs_them(spilling, tmp_path):
    plays = rl.simulate(users=20, items=50, events=1000).events.select("user", "item", "time")
    derived = rl.read(plays, memory="1GB", spill=tmp_path).with_gap_skips()
    gc.collect()
    assert derived.events.height == 1000
    assert list(tmp_path.iterdir())
    del derived
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_store_is_written_where_files_cannot_be_linked(spilling, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Another disk")

    log = spill.build_within(messy_batches(0), Intake(), Budget(10**9), tmp_path)
    monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    rl.write(log, tmp_path / "store")
    assert_frame_equal(rl.read(tmp_path / "store").events, log.events)


def test_bad_input_leaves_no_files(spilling, tmp_path):
    batches = list(messy_batches(0))
    batches[-1].calendar = False
    with pytest.raises(rl.InputError):
        spill.build_within(batches, Intake(), Budget(10**9), tmp_path)
    assert not list(tmp_path.iterdir())


def simulate_in_a_child(target, setup):
    program = f"""
import os, pathlib, resource, signal
from relisten.cli import main
from relisten.log import spill, store
spill.HELD_SHARE = 0
def die(*_): os.kill(os.getpid(), signal.SIGKILL)
{setup}
main(["simulate", "--events", "9000", "-o", {str(target)!r}])
"""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@posix
@pytest.mark.parametrize(
    ("setup", "old_events"),
    [
        ("spill.pack = die", None),
        ("pathlib.Path.rename = die", None),
        ("pathlib.Path.replace = die", 500),
    ],
)
def test_a_kill_leaves_the_old_output_and_the_next_run_tidies(cli, tmp_path, setup, old_events):
    target = tmp_path / "store"
    if old_events:
        cli("simulate", "--events", old_events, "-o", target)
    assert simulate_in_a_child(target, setup).returncode == -9
    assert list(tmp_path.rglob(".*partial*"))
    assert (len(rl.read(target)) if target.exists() else None) == old_events
    cli("simulate", "--events", 700, "-o", target)
    assert len(rl.read(target)) == 700
    assert list(tmp_path.iterdir()) == [target]
    assert len(list(target.iterdir())) == 2


@posix
@pytest.mark.parametrize("share", [0, 1])
def test_a_full_disk_gives_a_message_and_keeps_the_old_store(cli, tmp_path, share):
    cli("simulate", "--events", 500, "-o", tmp_path / "store")
    before = sorted(tmp_path.rglob("*"))
    setup = f"spill.HELD_SHARE = {share}; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))"
    child = simulate_in_a_child(tmp_path / "store", setup)
    assert child.returncode == 1
    assert child.stderr.splitlines()[-1].startswith("Error: Cannot write")
    assert sorted(tmp_path.rglob("*")) == before
    assert len(rl.read(tmp_path / "store")) == 500


@pytest.mark.parametrize(
    ("memory", "size"),
    [("4GB", 4 * 10**9), (" 1.5 GiB", 3 * 2**29), ("800m", 8 * 10**8), (123, 123), ("123", 123)],
)
def test_sizes(memory, size):
    assert Budget.of(memory).limit == size


@pytest.mark.parametrize("memory", ["", "lots", "-1GB", "4 XB", 0, True])
def test_bad_sizes(memory):
    with pytest.raises(rl.ParameterError, match="memory"):
        Budget.of(memory)


def test_too_little_memory_is_refused_before_any_row_is_read():
    unread = (pytest.fail("A batch was read.") for _ in range(1))
    with pytest.raises(rl.MemoryLimitError, match=r"needs about \d+ MB .* limit is 50 MB"):
        spill.build_within(unread, Intake(), Budget.of("50MB"))


def test_a_refusal_names_a_limit_that_is_enough(tiny_partitions):
    log = rl.simulate(users=100, items=200, events=5000)
    pairs = log.events.n_unique(["user", "item"])
    assert estimate_pairs(log) == pytest.approx(pairs, rel=0.2)
    with pytest.raises(rl.MemoryLimitError, match="Training needs") as refusal:
        require_memory(replace(log, budget=Budget.of("1GB")), "Training", per_pair=10**6)
    advice = str(refusal.value).split("--memory ")[1].split()[0]
    require_memory(replace(log, budget=Budget.of(advice)), "Training", per_pair=10**6)


def test_long_names_count_against_the_limit():
    def batches(letters):
        item = pl.format("{}{}", pl.int_range(20_000), pl.lit("x" * letters))
        yield Batch("csv", "plays", pl.select(item=item, time=pl.int_range(20_000)))

    assert len(spill.build_within(batches(1), Intake(), Budget.of("470MB"))) == 20_000
    with pytest.raises(rl.MemoryLimitError, match="met so far"):
        spill.build_within(batches(1000), Intake(), Budget.of("470MB"))


def test_a_catalogue_that_cannot_fit_is_not_invented(cli, tmp_path):
    result = cli(
        "simulate", "--items", 10**8, "--memory", "4GB", "-o", tmp_path / "store", status=1
    )
    assert "The simulator needs about 22.4 GB" in result.err
