"""A float32 vector value for Numba kernels, whose length is fixed at compile time.

Numba unrolls short loops rather than vectorising them. An LLVM vector stays in registers instead,
and LLVM splits it into whatever the processor has: AVX, NEON or scalars.

Numba's cache does not notice edits to this file. After one, delete `__pycache__` beside it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FLOAT, INT = ir.FloatType(), ir.IntType(32)
REGISTER = 8  # Lengths are multiples of this.
FUSED = ("contract",)  # A product and a sum may become one instruction.


class Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector{length}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.length))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [start])


def _lanes(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT, len(lanes))(lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, length: int) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(ir.VectorType(FLOAT, 1)(ir.Undefined), number, INT(0))
    return _lanes(builder, single, [0] * length)


@intrinsic(prefer_literal=True)
def full(_: Any, number: Any, length: Any) -> Any:
    """`number` in each of `length` lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], number, length.literal_value)

    return Vector(length.literal_value)(number, length), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, length: Any) -> Any:
    """`array.flat[start : start + length]`, unchecked."""
    vector = Vector(length.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        pointer = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(address, pointer), align=4)

    return vector(array, types.intp, length), build


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write `vector` at `array.flat[start]`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, vector), build


@intrinsic(prefer_literal=True)
def prefetch(_: Any, array: Any, start: Any, length: Any) -> Any:
    """Ask for the cache lines that the same `load` will need."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, length.literal_value, 16):
            builder.call(hint, [builder.gep(address, [INT(line)]), INT(0), INT(3), INT(1)])

    return types.void(array, types.intp, length), build


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    """The inner product, summed in a fixed order."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        products = [
            builder.fmul(*(_lanes(builder, v, range(i, i + REGISTER)) for v in args), flags=FUSED)
            for i in range(0, left.length, REGISTER)
        ]
        total = products[0]
        for product in products[1:]:
            total = builder.fadd(total, product, flags=FUSED)
        for half in (4, 2, 1):
            low, high = (_lanes(builder, total, range(i, i + half)) for i in (0, half))
            total = builder.fadd(low, high)
        return builder.extract_element(total, INT(0))

    return types.float32(left, right), build


@intrinsic
def at_least(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i says whether `left[i] >= right[i]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(left.length))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), build


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Make `vector <symbol> vector` and `vector <symbol> number` work lane by lane."""

    def typer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        other = _spread(context, builder, args[1], right, left.length)
        return getattr(builder, instruction)(args[0], other, flags=FUSED)

    type_callable(symbol)(typer)
    lower_builtin(symbol, Vector, Vector)(build)
    lower_builtin(symbol, Vector, types.Number)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
