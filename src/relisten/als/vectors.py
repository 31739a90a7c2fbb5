"""A float32 vector value for Numba kernels, whose length is fixed at compile time.

Numba does not keep short arrays in registers. It does keep an LLVM vector there, and LLVM splits
one into whatever the processor has: AVX, NEON or scalars. Positions count through an array as
`array.flat` does, and nothing is checked against its bounds.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # Its type hints do not drop the first argument, as calls do.

LANES = 16  # The floats in a cache line. Factors are padded to a multiple of this.
FLOAT, INT = ir.FloatType(), ir.IntType(32)
FUSED = ("contract",)  # A product and a sum may become one instruction.


class Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector{length}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.length))


def address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    """Emit a pointer into an array of Numba type `kind`."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [position])


def read(builder: Any, pointer: Any, length: int) -> Any:
    """Emit a vector load."""
    return builder.load(
        builder.bitcast(pointer, ir.VectorType(FLOAT, length).as_pointer()), align=4
    )


def write(builder: Any, pointer: Any, vector: Any) -> None:
    """Emit a vector store."""
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)


def foresee(builder: Any, pointer: Any) -> None:
    """Emit a hint that a cache line will be read."""
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT, INT, INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [pointer, INT(0), INT(3), INT(1)])


def shuffle(builder: Any, lanes: Iterable[int], left: Any, right: Any = None) -> Any:
    """Emit a choice of lanes from `left` followed by `right`."""
    lanes = list(lanes)
    return builder.shuffle_vector(left, right or left, ir.VectorType(INT, len(lanes))(lanes))


def _spread(context: Any, builder: Any, kind: Any, value: Any, length: int) -> Any:
    """Emit a vector as it is, or a number in every lane."""
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(ir.VectorType(FLOAT, 1)(ir.Undefined), number, INT(0))
    return shuffle(builder, [0] * length, single)


@intrinsic(prefer_literal=True)
def full(_: Any, number: Any, length: Any) -> Any:
    """`number` in each of `length` lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, number, args[0], length.literal_value)

    return Vector(length.literal_value)(number, length), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, length: Any) -> Any:
    """`array.flat[start : start + length]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return read(builder, address(context, builder, array, *args[:2]), length.literal_value)

    return Vector(length.literal_value)(array, types.intp, length), build


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """`array.flat[start : start + len(vector)] = vector`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        write(builder, address(context, builder, array, *args[:2]), args[2])

    return types.void(array, types.intp, vector), build


@intrinsic
def element(_: Any, array: Any, position: Any) -> Any:
    """`array.flat[position]`, without the test for a negative position that indexing makes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, *args))

    return array.dtype(array, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring `array.flat[position]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        foresee(builder, address(context, builder, array, *args))

    return types.void(array, types.intp), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while half := sums.type.count // 2:
            sums = builder.fadd(*(shuffle(builder, range(i, i + half), sums) for i in (0, half)))
        return builder.extract_element(sums, INT(0))

    return types.float32(vector), build


@intrinsic
def at_least(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit n says whether `left[n] >= right[n]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(left.length))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), build


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Make an operator work lane by lane, on a vector and either a vector or a number."""

    def typer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        other = _spread(context, builder, right, args[1], left.length)
        return getattr(builder, instruction)(args[0], other, flags=FUSED)

    type_callable(symbol)(typer)
    lower_builtin(symbol, Vector, Vector)(build)
    lower_builtin(symbol, Vector, types.Number)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
