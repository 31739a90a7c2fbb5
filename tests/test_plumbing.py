import subprocess
import sys

import polars as pl
import pytest

import relisten as rl
from relisten.atomic import replacing
from relisten.display import Printable
from relisten.errors import needs_extra
from relisten.threads import ahead, map_threads


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    with pytest.raises(rl.RelistenError, match="No space"), replacing(target) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_next_write_clears_up_after_a_killed_one(tmp_path):
    target = tmp_path / "out[1].txt"
    program = (
        "import os, sys; from relisten.atomic import replacing\n"
        "with replacing(sys.argv[1]) as draft: draft.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", program, target], check=False)
    assert not target.exists() and len(list(tmp_path.iterdir())) == 1
    with replacing(target) as draft:
        draft.write_text("whole")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_order_and_stay_near_the_consumer(threads):
    pieces = iter(range(100))
    squares = map_threads(lambda n: n * n, pieces, threads)
    assert [next(squares) for _ in range(10)] == [n * n for n in range(10)]
    assert next(pieces) <= 10 + threads


def test_names_stay_text_in_a_terminal_and_a_notebook():
    class Result(Printable):
        def blocks(self):
            return ["<b>\x1b[2J", pl.DataFrame({"title": ["<b>\x1b[2J\n"]})]

    assert "\x1b" not in repr(Result())
    assert "<b>" not in Result()._repr_html_()


def test_a_missing_extra_gives_its_install_command():
    with (
        pytest.raises(rl.RelistenError, match=r'pip install "\.\[report\]"'),
        needs_extra("report"),
    ):
        __import__("not_installed_anywhere")


def test_no_public_name_is_hidden_by_a_subpackage():
    assert [name for name in rl.__all__ if not callable(getattr(rl, name))] == ["figures"]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_reading_ahead_keeps_the_order_and_passes_errors_on(threads, monkeypatch):
    monkeypatch.setenv("RELISTEN_THREADS", threads)
    assert list(ahead(iter([0, None, b""]))) == [0, None, b""]
    quotients = ahead(6 // n for n in (3, 0))
    assert next(quotients) == 2
    with pytest.raises(ZeroDivisionError):
        next(quotients)
