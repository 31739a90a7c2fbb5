"""A copy of the package in which nothing can be written, as on a shared or read-only disk."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import relisten as rl


@pytest.fixture
def inspect_with_home(tmp_path):
    package = tmp_path / "site" / "relisten"
    shutil.copytree(Path(rl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in the place of each cache folder does.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    plays = tmp_path / "plays.csv"
    plays.write_text("user,item,time\nann,song,2024-05-01 10:00\nbob,song,2024-05-01 11:00\n")

    def inspect(home):
        environment = os.environ | {"PYTHONPATH": str(package.parent), "HOME": str(home)}
        for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
            environment.pop(name, None)
        command = [sys.executable, "-m", "relisten", "inspect", plays, "--json"]
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert '"events": 2' in run.stdout
        return run.stderr

    return inspect


def test_compiled_code_is_kept_in_the_home_folder(inspect_with_home, tmp_path):
    assert "Compiling" in inspect_with_home(tmp_path)
    assert inspect_with_home(tmp_path) == ""


def test_with_no_home_folder_it_runs_and_says_how_to_compile_once(inspect_with_home):
    assert "NUMBA_CACHE_DIR" in inspect_with_home(os.devnull)
