import shutil
import subprocess
import sys
from pathlib import Path

import relisten

INNER = "from relisten.jit import kernel\n@kernel\ndef inner():\n    return {}\n"
OUTER = """
from relisten.inner import inner
from relisten.jit import kernel
from relisten.step import STEP
@kernel
def outer():
    return inner() + STEP
"""
RUN = "from relisten.outer import outer; print(outer(), len(outer.stats.cache_hits))"


def test_the_cache_follows_what_a_kernel_takes_from_other_files(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (package := tmp_path / "relisten").mkdir()
    for name in "jit.py", "progress.py":
        shutil.copy(Path(relisten.__file__).with_name(name), package)

    def after(**sources):
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        return subprocess.check_output([sys.executable, "-Bc", RUN], cwd=tmp_path).split()

    assert after(__init__="", inner=INNER.format(1), outer=OUTER, step="STEP = 10") == [b"11", b"0"]
    assert after(step="STEP = 10  # The same.") == [b"11", b"1"]
    assert after(inner=INNER.format(2)) == [b"12", b"0"]
    assert after(step="STEP = 20") == [b"22", b"0"]
