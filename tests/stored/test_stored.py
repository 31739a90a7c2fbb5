"""Files that a released version wrote still open, and give the same answers."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import relisten as rl
from tests.services.server import KEY, Server
from tests.stored.write import HARVESTED, answers

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def folder(request):
    return request.param


def test_some_version_is_stored():
    assert VERSIONS


def test_the_store_and_the_models_give_the_same_answers(folder):
    found = answers(folder)
    for name, columns in json.loads((folder / "answers.json").read_text()).items():
        keys = found[name].select(~cs.float()).columns
        now = found[name].select(list(columns)).sort(keys)
        then = pl.DataFrame(columns, now.schema).sort(keys)
        assert then.height and now[keys].equals(then[keys]), name
        close = np.isclose(now.drop(keys), then.drop(keys), 1e-3, 1e-4, equal_nan=True)
        # Rounding can take a rare row down another branch of a tree.
        assert (~close).sum() <= name.startswith("ranker"), name


def test_the_settings_are_the_same(folder):
    settings = rl.Settings.load(folder / "settings.json")
    assert (settings.scheme, settings.prior, settings.factors) == ("sum-confidence", (2, 3), 4)


def test_the_comparison_is_the_same(folder):
    stored = json.loads((folder / "comparison.json").read_text())
    comparison = rl.Comparison.load(folder / "comparison.json")
    assert comparison.table.to_dicts() == stored["table"]
    assert stored["verdict"] in str(comparison)
    assert rl.Settings.load(folder / "comparison.json").scheme == stored["winner"]


def test_an_interrupted_harvest_goes_on(folder, tmp_path, monkeypatch):
    harvest = shutil.copytree(folder / "harvest", tmp_path / "harvest")
    assert rl.read(harvest).users.to_list() == ["ana"]
    with closing(sqlite3.connect(harvest / ".state.sqlite")) as state, state:
        state.execute("DELETE FROM source")  # The server had another port.
    monkeypatch.setenv("LASTFM_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "*")
    with Server() as server:
        for name, plays in HARVESTED.items():
            server.add(name, plays, loves=plays[:2])
        rl.fetch_lastfm(list(HARVESTED), harvest, base_url=f"{server.url}/2.0/", rate=1e5)
        server.shutdown()
    assert int(server.asked("plays", "bo")[0].query["to"]) < HARVESTED["bo"][-100].time
    log = rl.read(harvest)
    assert (len(log), log.feedback.height, log.dropped) == (480, 4, {})
