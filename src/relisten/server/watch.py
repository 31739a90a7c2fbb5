"""Following a model file as it is replaced."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from relisten.checks import expanded
from relisten.errors import RelistenError
from relisten.progress import note
from relisten.recommend.recommender import Recommender, load


class Loaded(NamedTuple):
    model: Recommender
    at: datetime


class WatchedModel:
    """The latest good model at a path. A request holds on to the one that it began with."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = expanded(path)
        self._seen = self._signature()
        self.current = self._load()
        self.stale = False
        """Whether the file has changed into something that could not be loaded."""

    def refresh(self) -> None:
        """Swap in the file's model if it is new and whole."""
        if (signature := self._signature()) == self._seen:
            return
        self._seen = signature
        try:
            self.current, self.stale = self._load(), False
            note(f"Loaded the new {self._path}.")
        except (RelistenError, MemoryError) as error:
            self.stale = True
            note(f"Still serving the earlier model. {error}")

    def _signature(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    def _load(self) -> Loaded:
        model = load(self._path)
        # First calls build indexes and load kernels, which no request should wait for.
        user, item = model.users[0], model.items[0]
        model.recommend(user, kind="all")
        model.recommend(history=[item])
        model.similar(item)
        model.explain(user, item)
        return Loaded(model, datetime.now(UTC))
