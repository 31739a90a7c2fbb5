"""The Recommender."""

import os
import threading
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

import relisten
from relisten import checks
from relisten.als import ALS
from relisten.errors import ParameterError, RelistenError
from relisten.log.clock import Time
from relisten.log.ids import LONE_LISTENER
from relisten.log.log import Log
from relisten.ragged import places_of
from relisten.recommend import posted, storage
from relisten.recommend.asking import known, moment_of, named, request_of
from relisten.recommend.directory import gathered, spelled
from relisten.recommend.explaining import explain
from relisten.recommend.fitting import fit
from relisten.recommend.listeners import Listeners
from relisten.recommend.lists import SOURCES, make_lists
from relisten.recommend.model import Model
from relisten.recommend.similarity import most_similar
from relisten.recommend.taste import factorise
from relisten.recommend.updating import updated
from relisten.scorers.settings import SURFACE_SETTINGS, Settings
from relisten.uncertainty.presets import preset_named

METHODS = ("ranker", "als")
_SOURCES = pl.Series("source", SOURCES)
_UPDATING = threading.Lock()


class Recommender:
    """Recommends new items and repeats. Raw ids go in and come out.

    - `method`: "ranker" is boosted trees over history, ALS, neighbours and trends. "als" is the
      model of Sguerra et al. (2025) alone.
    - `settings`: the fields of `rl.Settings`, such as `scheme`, `alpha`, `epsilon`, `factors`,
      `penalty` and `preset`. A surface setting with no scheme means "sum-confidence".

    A fitted model can be called from many threads, also during `update`, and after a fork.

    >>> import relisten as rl
    >>> model = rl.Recommender().fit(rl.simulate(users=50, items=200, events=5000))
    >>> model.recommend(7, n=3).columns
    ['user', 'rank', 'item', 'score', 'artist', 'title', 'source']
    """

    def __init__(self, method: str = "ranker", *, seed: int = 0, **settings: Any) -> None:
        self.method = checks.one_of("method", method, METHODS)
        self.seed = checks.integer("seed", seed, least=0)
        for name in settings:
            checks.one_of("A setting of Recommender", name, [f.name for f in fields(Settings)])
        if not settings.keys().isdisjoint(SURFACE_SETTINGS):
            settings.setdefault("scheme", "sum-confidence")
        if factors := preset_named(settings.get("preset")).factors:
            settings.setdefault("factors", factors)
        self.settings = Settings(**settings)
        self._model: Model | None = None

    def __repr__(self) -> str:
        if (model := self._model) is None:
            return f"<Recommender: {self.method}, not fitted>"
        return (
            f"<Recommender: {self.method}, {len(model.users):,} users, {len(model.items):,} items>"
        )

    @property
    def users(self) -> pl.Series:
        """The raw ids, by code: those of the fitted log, and then any from updates."""
        return self._fitted.users.ids.clone()

    @property
    def items(self) -> pl.Series:
        """The raw ids, by code."""
        return self._fitted.items.ids.clone()

    @property
    def end(self) -> datetime | float:
        """The time of the last event that the model has seen."""
        return self._fitted.clock.time(self._fitted.end)

    @property
    def scorers(self) -> dict[str, str]:
        """What ranks "new" items and each "repeat": "trees", "linear", "simple" or "als"."""
        ranker = self._fitted.ranker
        return {part: ranker.forests[part].name if ranker else "als" for part in ("new", "repeat")}

    def fit(self, log: Log) -> Self:
        """Start afresh on a Log, or on anything that `rl.read` takes."""
        self._model = fit(_as_log(log), self.method, self.settings, self.seed, self._factorise)
        return self

    def update(self, events: Log) -> Self:
        """Take in later events and feedback, also of new users and items, without the old log.

        Events since the training log may come in any order, and sending one twice changes nothing.
        `events` is a Log, or anything that `rl.read` takes.
        """
        log = _as_log(events)
        with _UPDATING:
            self._model = updated(self._fitted, log)
        return self

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        kind: str | None = None,
        *,
        at: Time | None = None,
        allow: Any = None,
        deny: Any = None,
        per_artist: int | None = None,
        history: Any = None,
    ) -> pl.DataFrame:
        """Up to `n` items a user: user, rank, item, score, any artist and title, and source.

        - `users`: one id or many; by default all. An unknown user gets trending items.
        - `kind`: "new" (the default), "repeat" (the default of a one-listener model),
          "forgotten" (once liked, long unplayed, not worn out) or "all".
        - `at`: when the list is for; by default, and at the earliest, the model's `end`.
        - `allow`, `deny`: item ids. Unknown ones give a warning. Banned items are always left out.
        - `per_artist`: the most items of one artist in a list.
        - `history`: in place of `users`, the plays of someone else. It is a list of item ids or
          of dicts (item, and optionally time and listened), or a Log or frame of any users.

        `source` is "new", "repeat" or "trending".
        """
        model = self._fitted
        now = moment_of(model, at)
        if history is None:
            names, rows = named(model.users, users)
            listeners: Callable[[np.ndarray], Listeners] = model.listeners
        elif users is not None:
            raise ParameterError("Give users or history, not both.")
        else:
            if isinstance(history, list | tuple | range | np.ndarray | pl.Series):
                names = pl.Series("user", [LONE_LISTENER])
                visitors = posted.of_plays(model, history, now)
            else:
                log = _as_log(history)
                names, visitors = log.users, posted.of_log(model, log)
            now = max(now, int(visitors.pairs.rows["last"].max(initial=now)))
            listeners, rows = visitors.subset, np.arange(len(visitors))
        if kind is None:
            kind = "new" if len(model.users) > 1 or history is not None else "repeat"
        request = request_of(model, n, kind, now, allow, deny, per_artist)
        lists, source = make_lists(model, listeners, rows, request)
        item, *labels = model.items.rows(lists.item)
        score = pl.Series("score", lists.score, pl.Float32)
        return pl.DataFrame(
            [*_ranked(names, lists.owner), item, score, *labels, *gathered([_SOURCES], source)]
        )

    def top_k(self, users: np.ndarray, n: int, kind: str = "new") -> np.ndarray:
        """`recommend` in codes: int32 (users, n) positions in `items`. A short list ends in -1."""
        model, users = self._fitted, checks.broadcast(users=users)[0]
        if users.ndim != 1 or not ((users >= 0) & (users < len(model.users))).all():
            raise ParameterError(f"users must be a list of codes below {len(model.users):,}.")
        users = users.astype(np.int64)
        lists, _ = make_lists(model, model.listeners, users, request_of(model, n, kind, model.end))
        items = np.full((len(users), n), -1, np.int32)
        items[lists.owner, places_of(lists.owner, len(users))] = lists.item
        return items

    def similar(self, items: Any, n: int = 10) -> pl.DataFrame:
        """Up to `n` items like each of `items`: query, rank, item, score, any artist and title."""
        model = self._fitted
        queries = known(model.items, spelled("items", items))
        lists = most_similar(model, queries, min(checks.integer("n", n), len(model.items)))
        item, *labels = model.items.rows(lists.item)
        ranked = _ranked(model.items.rows(queries)[0].alias("query"), lists.owner)
        return pl.DataFrame([*ranked, item, pl.Series("score", lists.score, pl.Float32), *labels])

    def explain(self, user: Any, item: Any, n: int = 10) -> pl.DataFrame:
        """The user's `n` past items that do most for `item`, and how reliable their plays were.

        Columns: item, any artist and title, contribution, listens, skips, last_played, and the
        posterior mean (`reliability`) and `hdi_width` of its listens, on average. `user` may be
        None if the model has only one.
        """
        model = self._fitted
        if user is None and len(model.users) > 1:
            raise ParameterError(f"Say which of the model's {len(model.users):,} users to explain.")
        code = 0 if user is None else known(model.users, spelled("user", [user]))[0]
        target = known(model.items, spelled("item", [item]))[0]
        return explain(model, code, target, checks.integer("n", n))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the one file that `rl.load` reads. It appears whole or not at all."""
        storage.save(self._fitted, self.seed, path)

    def _factorise(self, confidence: csr_matrix, als: ALS) -> tuple[np.ndarray, np.ndarray]:
        """The user and item factors. A subclass may find them elsewhere."""
        return factorise(confidence, als)

    @property
    def _fitted(self) -> Model:
        if self._model is None:
            raise RelistenError("This Recommender is not fitted. Call fit, or use rl.load.")
        return self._model


def load(path: str | os.PathLike[str]) -> Recommender:
    """Read a model that `Recommender.save` or `relisten train` wrote."""
    model, seed = storage.load(path)
    recommender = Recommender(
        "ranker" if model.ranker else "als", seed=seed, **model.taste.settings.to_dict()
    )
    recommender._model = model
    return recommender


def _as_log(source: Any) -> Log:
    return source if isinstance(source, Log) else relisten.read(source)


def _ranked(names: pl.Series, owner: np.ndarray) -> list[pl.Series]:
    return [*gathered([names], owner), pl.Series("rank", places_of(owner, len(names)) + 1)]
