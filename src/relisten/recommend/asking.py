"""What a caller asks of a model, checked and put into codes."""

from typing import Any

import numpy as np
import polars as pl

from relisten import checks
from relisten.errors import ParameterError, UnknownIdError
from relisten.log.clock import Time
from relisten.progress import warn
from relisten.recommend.directory import Directory, spelled
from relisten.recommend.lists import KINDS, Request
from relisten.recommend.model import Model


def moment_of(model: Model, at: Time | None) -> int:
    moment = model.end if at is None else model.clock.microseconds("at", at)
    if moment < model.end:
        raise ParameterError(
            f"at is before the model's last event, {model.clock.time(model.end)}. For an earlier "
            "time, train on the log until then."
        )
    return moment


def request_of(
    model: Model,
    n: int,
    kind: str,
    at: int,
    allow: Any = None,
    deny: Any = None,
    per_artist: int | None = None,
) -> Request:
    allowed = model.trends.heard
    if allow is not None:
        allowed = allowed & _mask(model.items, "allow", allow)
    if deny is not None:
        allowed = allowed & ~_mask(model.items, "deny", deny)
    if per_artist is not None:
        per_artist = checks.integer("per_artist", per_artist)
        if model.items.artists is None:
            raise ParameterError("per_artist needs artists, and the model's log had none.")
    n = min(checks.integer("n", n), len(model.items))
    return Request(n, checks.one_of("kind", kind, KINDS), at, allowed, per_artist)


def named(users: Directory, given: Any) -> tuple[pl.Series, np.ndarray]:
    """The ids to show, and the codes."""
    if given is None:
        return users.ids, np.arange(len(users))
    ids = spelled("users", given)
    codes = users.codes(ids)
    return users.typed(ids) if (codes < 0).any() else users.rows(codes)[0], codes


def _mask(items: Directory, name: str, given: Any) -> np.ndarray:
    """The items in "allow" or "deny". Such lists often cover more than one model knows."""
    ids = spelled(name, given)
    codes = items.codes(ids)
    if unknown := np.count_nonzero(codes < 0):
        example = f"such as {ids[codes.argmin()][:200]!r}. Its ids look like {items.ids[0]!r}."
        warn(f"The model lacks {unknown:,} of the {len(ids):,} items in {name}, {example}")
    mask = np.zeros(len(items), np.bool_)
    mask[codes[codes >= 0]] = True
    return mask


def known(directory: Directory, ids: list[str]) -> np.ndarray:
    codes, role = directory.codes(ids), directory.ids.name
    if (codes < 0).any():
        raise UnknownIdError(
            f"The model has no {role} {ids[codes.argmin()][:200]!r}. "
            f"Its ids look like {directory.ids[0]!r}."
        )
    return codes
