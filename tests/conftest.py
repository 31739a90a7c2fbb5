import pytest
from hypothesis import settings

from relisten.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the checkpoints of comparisons out of the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: folder)
        yield folder


@pytest.fixture
def tiny_partitions(monkeypatch):
    """Split even a small log into many partitions."""
    monkeypatch.setattr("relisten.log.build.PARTITION_EVENTS", 50)
