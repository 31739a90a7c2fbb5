"""Kernel operations on a group of eight consecutive entries of a sparse matrix.

Eight at a time, the entries' cache misses overlap, and their inner products end in one vector, so
that the arithmetic on their confidences is vectorised too. Below, `rows` stands for
`factors[columns[first : first + GROUP]]`, and `x` for `vectors[which]`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from relisten.als.vectors import (
    FLOAT,
    FUSED,
    INT,
    LANES,
    Vector,
    address,
    foresee,
    intrinsic,
    read,
    shuffle,
    write,
)

GROUP = 8
_EIGHT = ir.VectorType(FLOAT, GROUP)
# Each round adds two shuffles of a pair of vectors. After three, lane n holds the sum of vector n.
_ROUNDS = (
    ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    ([0, 1, 10, 11, 4, 5, 14, 15], [2, 3, 8, 9, 6, 7, 12, 13]),
    ([0, 1, 2, 3, 12, 13, 14, 15], [4, 5, 6, 7, 8, 9, 10, 11]),
)


class _Operands:
    """Emits code for the arguments `factors, columns, first, vectors, which`."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder, self.kinds, self.args = context, builder, signature.args, args
        factors = context.make_array(self.kinds[0])(context, builder, args[0])
        self.width = builder.extract_value(factors.shape, 1)
        self.x = self._address(3, builder.mul(args[4], self.width))

    def rows(self, first: Any) -> list[Any]:
        builder, start = self.builder, self._address(1, first)
        columns = (builder.load(builder.gep(start, [INT(n)])) for n in range(GROUP))
        return [
            self._address(0, builder.mul(builder.sext(c, first.type), self.width)) for c in columns
        ]

    @contextmanager
    def each_line(self) -> Iterator[tuple[Any, Any]]:
        """A loop over a row's cache lines, which gives the positions of each line's two halves."""
        index = self.width.type
        with cgutils.for_range_slice(self.builder, index(0), self.width, index(LANES)) as (at, _):
            yield at, self.builder.add(at, index(GROUP))

    def read(self, row: Any, at: Any) -> Any:
        return read(self.builder, self.builder.gep(row, [at]), GROUP)

    def add_product(self, total: Any, left: Any, right: Any) -> Any:
        return self.builder.fadd(total, self.builder.fmul(left, right, flags=FUSED), flags=FUSED)

    def prefetch(self, row: Any, at: Any) -> None:
        foresee(self.builder, self.builder.gep(row, [at]))

    def _address(self, argument: int, position: Any) -> Any:
        return address(
            self.context, self.builder, self.kinds[argument], self.args[argument], position
        )


@intrinsic
def dots(
    _: Any, factors: Any, columns: Any, first: Any, vectors: Any, which: Any, later: Any
) -> Any:
    """`rows @ x`. Meanwhile the rows of the group at `later`, unless it is None, are prefetched."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit = _Operands(context, builder, signature, args)
        rows = emit.rows(args[2])
        later_rows = [] if later == types.none else emit.rows(args[5])
        slots = [cgutils.alloca_once_value(builder, _EIGHT([-0.0] * GROUP)) for _ in rows]
        with emit.each_line() as halves:
            for row in later_rows:
                emit.prefetch(row, halves[0])
            for at in halves:
                x = emit.read(emit.x, at)
                for row, slot in zip(rows, slots, strict=True):
                    builder.store(emit.add_product(builder.load(slot), x, emit.read(row, at)), slot)
        sums = [builder.load(slot) for slot in slots]
        for shuffles in _ROUNDS:
            pairs = zip(sums[::2], sums[1::2], strict=True)
            sums = [builder.fadd(*(shuffle(builder, s, *pair) for s in shuffles)) for pair in pairs]
        return sums[0]

    return Vector(GROUP)(factors, columns, types.intp, vectors, types.intp, later), build


@intrinsic
def add_rows(
    _: Any, factors: Any, columns: Any, first: Any, vectors: Any, which: Any, weights: Any
) -> Any:
    """`x += weights @ rows`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit = _Operands(context, builder, signature, args)
        rows = emit.rows(args[2])
        spread = [shuffle(builder, [n] * GROUP, args[5]) for n in range(GROUP)]
        with emit.each_line() as halves:
            for at in halves:
                x = emit.read(emit.x, at)
                for row, weight in zip(rows, spread, strict=True):
                    x = emit.add_product(x, weight, emit.read(row, at))
                write(builder, builder.gep(emit.x, [at]), x)

    return types.void(factors, columns, types.intp, vectors, types.intp, weights), build


@intrinsic
def terms(_: Any, values: Any, first: Any, start: Any, stop: Any) -> Any:
    """`max(c, 0)` and `|c| − 1` for the group at `first`. Both are 0 outside `start:stop`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def lane_of(entry: Any) -> Any:
            lane = builder.trunc(builder.sub(entry, args[1]), INT)
            return shuffle(builder, [0] * GROUP, builder.insert_element(lanes, lane, INT(0)))

        lanes = ir.VectorType(INT, GROUP)(list(range(GROUP)))
        inside = builder.and_(
            builder.icmp_signed(">=", lanes, lane_of(args[2])),
            builder.icmp_signed("<", lanes, lane_of(args[3])),
        )
        zero, minus_one = _EIGHT(None), _EIGHT([-1.0] * GROUP)
        c = read(builder, address(context, builder, values, *args[:2]), GROUP)
        c = builder.select(inside, c, minus_one)
        target = builder.select(builder.fcmp_ordered(">", c, zero), c, zero)
        size = builder.fadd(builder.fsub(target, c), target)
        return context.make_tuple(
            builder, signature.return_type, [target, builder.fadd(size, minus_one)]
        )

    return types.UniTuple(Vector(GROUP), 2)(values, types.intp, types.intp, types.intp), build
