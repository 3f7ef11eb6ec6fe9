"""A Numba type for one bit of each of 1,024 lanes, which LLVM maps onto the CPU's vector registers.

Numba's own loop vectoriser gives up on gates, whose sources might overlap their result.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

WORDS = 16
LANES = 64 * WORDS

_VECTOR = ir.VectorType(ir.IntType(64), WORDS)

Vector = Any
"""What type checkers see of a vector, which exists only in compiled code."""
_operation: Callable[..., Callable[..., Vector]] = intrinsic


def aligned_rows(count: int) -> NDArray[np.uint64]:
    """Zeros, a vector a row. A row that straddled cache lines would take twice as long to load."""
    spare = np.zeros((count + 1) * WORDS, np.uint64)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + count * WORDS].reshape(-1, WORDS)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lutnet.Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _VECTOR)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    rows = builder.bitcast(array.data, _VECTOR.as_pointer())
    return builder.gep(rows, [arguments[1]])


def _repeated(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), word, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))


@_operation
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous uint64 array whose last axis has `WORDS` entries."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=8)

    return _Vector()(array, types.intp), generate


@_operation
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), generate


@_operation
def repeat(_: Any, word: Any) -> Any:
    """The vector with `word` in every position."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0])

    return _Vector()(types.uint64), generate


@_operation
def choose(_: Any, select: Any, low: Any, high: Any) -> Any:
    """In each lane, `high` if `select` is 1 and otherwise `low`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        select, low, high = arguments
        return builder.xor(low, builder.and_(select, builder.xor(low, high)))

    return _Vector()(select, low, high), generate


@_operation
def parity(_: Any, vectors: Any) -> Any:
    """The XOR of a tuple of vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return reduce(builder.xor, cgutils.unpack_tuple(builder, arguments[0]))

    return _Vector()(vectors), generate


@_operation
def look_up_words(_: Any, tables: Any, row: Any, pins: Any) -> Any:
    """Look up table `row` (eight bytes) at `pins`, each word of which must be all 0s or all 1s."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(tables)(context, builder, arguments[0]).data
        words = builder.bitcast(data, ir.IntType(64).as_pointer())
        table = _repeated(builder, builder.load(builder.gep(words, [arguments[1]])))
        address = _VECTOR(None)
        for position, pin in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            address = builder.or_(address, builder.and_(pin, _VECTOR([1 << position] * WORDS)))
        entries = builder.and_(builder.lshr(table, address), _VECTOR([1] * WORDS))
        return builder.sub(_VECTOR(None), entries)

    return _Vector()(tables, types.intp, pins), generate
