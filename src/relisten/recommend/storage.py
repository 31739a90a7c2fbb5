"""A Model to and from its file. Nothing from a file reaches a kernel unchecked."""

import os
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from relisten import checks
from relisten.errors import InputError, ParameterError
from relisten.forest import LEAVES, Forest
from relisten.log.clock import Clock
from relisten.log.ids import NAME_COLUMNS
from relisten.ragged import split_keys
from relisten.recommend import file
from relisten.recommend.directory import Directory
from relisten.recommend.features import FEATURES
from relisten.recommend.file import require
from relisten.recommend.model import Model
from relisten.recommend.neighbours import Links
from relisten.recommend.pairs import LONGEST_HORIZON, PAIR, Lookup, Memory, Pairs
from relisten.recommend.ranker import Ranker
from relisten.recommend.receipts import Receipts
from relisten.recommend.taste import Taste
from relisten.recommend.trends import ROWS, Trends
from relisten.scorers.settings import Settings
from relisten.uncertainty.grid import Grid
from relisten.weights.opinions import MARK, Feedback

Arrays = dict[str, np.ndarray]

LATEST = 2**61
"""In microseconds, either way: no difference of two times overflows."""
LARGEST = 1e12
_LOOKUP_ARRAYS = ("edges", "positions", "values")
_LINKS = ("broad", "close")
_LINK_ARRAYS = {"target": "<i4", "strength": "<f4"}
_FOREST_ARRAYS = {"linear": "<f4", "feature": "u1", "threshold": "<f4", "leaf": "<f4"}
DTYPES: dict[str, Any] = {
    "pair_offsets": "<i8",
    "pairs": PAIR,
    "marks": MARK,
    "trends": "<f4",
    "weight_offsets": "<i8",
    "weight_items": "<i4",
    "weights": "<f4",
    "user_factors": "<f4",
    "item_factors": "<f4",
    "receipts": "<i8",
    **{f"{use}_{name}": "<f8" for use in ("reading", "scheme") for name in _LOOKUP_ARRAYS},
    **{f"{use}_{name}": kind for use in _LINKS for name, kind in _LINK_ARRAYS.items()},
    **{f"{part}_{name}": kind for part in FEATURES for name, kind in _FOREST_ARRAYS.items()},
}
_ID_TYPES = {
    str(dtype): dtype
    for dtype in (
        *(pl.String, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128),
        *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128),
    )
}


def save(model: Model, seed: int, path: str | os.PathLike[str]) -> None:
    taste, settings = model.taste, model.taste.settings.to_dict()
    lookups = {"reading": model.memory.surface, "scheme": taste.surface}
    facts = {
        "settings": settings | {"scheme": None} if callable(settings["scheme"]) else settings,
        "seed": seed,
        "calendar": model.clock.calendar,
        "gap_threshold": model.gap_threshold,
        "end": model.end,
        "trained_until": model.receipts.after,
        "horizon": model.memory.horizon,
        "unit": taste.unit,
        **{use: [at.grid.max_playcount, at.grid.outside] for use, at in lookups.items()},
        "users": _listed(model.users),
        "items": _listed(model.items),
    }
    arrays = {
        "pair_offsets": model.pairs.offsets,
        "pairs": model.pairs.rows,
        "marks": model.feedback.marks,
        "trends": model.trends.sums,
        "weight_offsets": taste.weights.indptr,
        "weight_items": taste.weights.indices,
        "weights": taste.weights.data,
        "user_factors": taste.user_factors,
        "item_factors": taste.item_factors,
        "receipts": model.receipts.hashes,
    }
    for use, lookup in lookups.items():
        parts = lookup.grid.edges, lookup.positions, lookup.values
        arrays |= {f"{use}_{name}": part for name, part in zip(_LOOKUP_ARRAYS, parts, strict=True)}
    if ranker := model.ranker:
        facts["features"] = FEATURES
        for use, holder in (
            {"broad": ranker.broad, "close": ranker.close} | ranker.forests
        ).items():
            arrays |= {f"{use}_{name}": part for name, part in vars(holder).items()}
    file.write(path, facts, {name: np.asarray(arrays[name], DTYPES[name]) for name in arrays})


def load(path: str | os.PathLike[str]) -> tuple[Model, int]:
    """The model, and the seed that it was fitted with."""
    try:
        facts, arrays = file.read(path, DTYPES)
        return _model(facts, arrays), checks.integer("seed", facts["seed"], least=0)
    except (
        *(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError),
        pl.exceptions.PolarsError,
    ) as error:
        reason = error if isinstance(error, file.Damaged) else "its header is not valid"
        raise InputError(
            f"The model {path} is damaged: {reason}. Copy it again, or train it again."
        ) from error


def _model(facts: dict[str, Any], arrays: Arrays) -> Model:
    users, items = _directory(facts["users"], "user"), _directory(facts["items"], "item")
    shape = len(users), len(items)
    end = checks.integer("end", facts["end"], least=-LATEST, most=LATEST)
    horizon = checks.number("horizon", facts["horizon"], least=1e-6, most=LONGEST_HORIZON)
    gap = facts["gap_threshold"]
    return Model(
        users,
        items,
        Clock(bool(facts["calendar"])),
        None if gap is None else checks.number("gap_threshold", gap, most=1e9),
        end,
        Memory(_lookup(facts, arrays, "reading"), horizon),
        _pairs(arrays, shape, end),
        _feedback(arrays, shape),
        Trends(_array(arrays, "trends", (ROWS, len(items)), 0, LARGEST)),
        _taste(facts, arrays, shape),
        _receipts(facts, arrays, end),
        _ranker(facts, arrays, len(items)) if "features" in facts else None,
    )


def _listed(directory: Directory) -> dict[str, Any]:
    columns = {column.name: column.to_list() for column in directory.columns}
    return {"type": str(directory.ids.dtype), **columns}


def _directory(listed: dict[str, Any], role: str) -> Directory:
    dtype, ids = _ID_TYPES[listed["type"]], listed[role]
    names = {name: listed[name] for name in NAME_COLUMNS if name in listed and role == "item"}
    fine = type(ids) is list and {*map(type, ids)} == {str if dtype == pl.String else int}
    require(fine and len(set(ids)) == len(ids), f"its {role} ids are not valid")
    for name, column in names.items():
        fine = type(column) is list and {*map(type, column)} <= {str, type(None)}
        require(fine and len(column) == len(ids), f"its {name}s are not valid")
    named = [pl.Series(name, column, pl.String) for name, column in names.items()]
    return Directory([pl.Series(role, ids, dtype), *named])


def _pairs(arrays: Arrays, shape: tuple[int, int], end: int) -> Pairs:
    rows = arrays["pairs"]
    offsets = _sorted_rows(arrays, "pair_offsets", rows["item"], shape)
    # Bits below those of infinity are the finite half floats from 0 up, and far quicker to check.
    halves = (rows[name].view("<u2") for name in PAIR.names or () if PAIR[name].base == "<f2")
    fine = all(_within(bits, 0, 0x7BFF) for bits in halves)
    fine &= _within(rows["last"], -LATEST, end) and _within(rows["listens"], 0, 2**31 - 1)
    require(fine, "a pair is out of range")
    return Pairs(offsets, rows)


def _feedback(arrays: Arrays, shape: tuple[int, int]) -> Feedback:
    marks = arrays["marks"]
    user, item = split_keys(marks["key"])
    fine = _within(user, 0, shape[0] - 1) and _within(item, 0, shape[1] - 1)
    require(fine and marks.ndim == 1 and _within(marks["kind"], 0, 3), "a love or ban is not valid")
    return Feedback.latest(marks)


def _taste(facts: dict[str, Any], arrays: Arrays, shape: tuple[int, int]) -> Taste:
    given = facts["settings"]
    given = {name: tuple(value) if type(value) is list else value for name, value in given.items()}
    given["scheme"] = given["scheme"] or _own_scheme
    settings = Settings(**given)
    settings = replace(settings, count_skips=bool(settings.count_skips))
    item = arrays["weight_items"]
    offsets = _sorted_rows(arrays, "weight_offsets", item, shape)
    weights = _array(arrays, "weights", item.shape, -1e30, 1e30)
    return Taste(
        settings,
        _lookup(facts, arrays, "scheme"),
        csr_matrix((weights, item, offsets), shape),
        checks.number("unit", facts["unit"], least=1e-30, most=1e30),
        _array(arrays, "user_factors", (shape[0], settings.factors), -LARGEST, LARGEST),
        _array(arrays, "item_factors", (shape[1], settings.factors), -LARGEST, LARGEST),
    )


def _receipts(facts: dict[str, Any], arrays: Arrays, end: int) -> Receipts:
    hashes = arrays["receipts"]
    require(hashes.ndim == 1 and (hashes[1:] >= hashes[:-1]).all(), "receipts is out of order")
    return Receipts(checks.integer("end", facts["trained_until"], least=-LATEST, most=end), hashes)


def _ranker(facts: dict[str, Any], arrays: Arrays, items: int) -> Ranker:
    def links(use: str) -> Links:
        shape = items, arrays[f"{use}_target"].shape[1]
        target = _array(arrays, f"{use}_target", shape, 0, items - 1)
        return Links(target, _array(arrays, f"{use}_strength", shape, 0, LARGEST))

    def forest(part: str) -> Forest:
        require(tuple(facts["features"][part]) == FEATURES[part], "its features are unknown")
        features, shape = len(FEATURES[part]), (len(arrays[f"{part}_leaf"]), LEAVES)
        return Forest(
            _array(arrays, f"{part}_linear", (features + 1,), -LARGEST, LARGEST),
            _array(arrays, f"{part}_feature", shape, 0, features - 1),
            _array(arrays, f"{part}_threshold", shape, -np.inf, np.inf),
            _array(arrays, f"{part}_leaf", shape, -LARGEST, LARGEST),
        )

    return Ranker(links("broad"), links("close"), {part: forest(part) for part in FEATURES})


def _own_scheme(pairs: object) -> NoReturn:
    raise ParameterError("A model file cannot hold your own scheme. Pass it to a new Recommender.")


def _lookup(facts: dict[str, Any], arrays: Arrays, use: str) -> Lookup:
    edges = _array(arrays, f"{use}_edges", (max(len(arrays[f"{use}_edges"]), 2),), 1e-300, 1e300)
    grid = Grid(edges, *facts[use])
    positions = _array(arrays, f"{use}_positions", (grid.bins,), 1e-300, 1e300)
    return Lookup(grid, positions, _array(arrays, f"{use}_values", (2, grid.size), 0, 1))


def _sorted_rows(arrays: Arrays, name: str, item: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The offsets `name`, if they cut `item` into one ascending list for each user."""
    offsets = _array(arrays, name, (shape[0] + 1,), 0, len(item))
    fine = offsets[0] == 0 and offsets[-1] == len(item) and (np.diff(offsets) >= 0).all()
    require(fine and item.ndim == 1 and _within(item, 0, shape[1] - 1), f"{name} is out of range")
    rises = np.ones(len(item) + 1, np.bool_)
    rises[1:-1] = item[1:] > item[:-1]
    rises[offsets] = True
    require(rises.all(), f"{name} is out of order")
    return offsets


def _array(
    arrays: Arrays, name: str, shape: tuple[int, ...], low: float, high: float
) -> np.ndarray:
    require(name in arrays and arrays[name].shape == shape, f"{name} has the wrong shape")
    require(_within(arrays[name], low, high), f"{name} is out of range")
    return arrays[name]


def _within(values: np.ndarray, low: float, high: float) -> bool:
    return not values.size or (low <= values.min().item() and values.max().item() <= high)
