import json

import polars as pl
import pytest

from relisten.formats import Columns, read_batches


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a JSON value to a file, and give its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def events():
    """The raw events of some sources, as one frame."""

    def read(*sources, **options):
        batches = read_batches(sources, Columns(**options))
        frames = [batch.events for batch in batches if batch.events is not None]
        return pl.concat(frames, how="diagonal_relaxed")

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("relisten.formats.text.BLOCK_BYTES", 300)
