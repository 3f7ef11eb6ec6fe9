"""A SIMD vector of floats for Numba.

LLVM does not vectorise the kernels' loops by itself: they touch too many rows for it to rule out
aliasing. With this type the kernels use vectors explicitly, and LLVM picks the processor's
instructions for them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import models, overload, register_model

from lutnet.jit import INNER, cached_jit, inlined

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.IntType(LANES)
_FLAGS = ("contract", "nsz")

Lanes = Any
"""In annotations: `LANES` float32 values, with +, - and * between them and with scalars."""

# Numba's annotations do not describe how compiled functions and intrinsics are called.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros
kernel: Any = cached_jit(error_model="numpy", nogil=True)
parallel_kernel: Any = cached_jit(error_model="numpy", nogil=True, parallel=True)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, LANES)(list(picks)))


def _broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    indices = [
        context.cast(builder, index, kind, types.intp)
        for index, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    if array_type.dtype == types.uint8:
        indices[-1] = builder.lshr(indices[-1], indices[-1].type(3))
    element = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(
        element, (_BITS if array_type.dtype == types.uint8 else _VECTOR).as_pointer()
    )


def _from_bits(builder: Any, bits: Any) -> Any:
    return builder.uitofp(builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), _VECTOR)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`, for a tuple `index`. Bounds are not checked.

    A uint8 array holds eight values of 0.0 or 1.0 to a byte, and its last index counts values.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=1)
        return _from_bits(builder, value) if value.type == _BITS else value

    return _lanes(array, index), build


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = arguments[2]
        if array.dtype == types.uint8:
            stored = builder.bitcast(builder.fcmp_ordered(">", stored, _VECTOR(None)), _BITS)
        builder.store(stored, _address(context, builder, signature, arguments), align=1)

    return types.void(array, index, value), build


@inlined
def row_length(array: Any) -> int:
    """The values in a row of a matrix, as `load` counts them."""
    return int(array.shape[1] * (8 if array.itemsize == 1 else 1))


@intrinsic(prefer_literal=True)
def scratch(_: Any, count: Any) -> Any:
    """Room for a constant number of vectors: in registers where they fit, else on the stack."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, count.literal_value))
        return builder.bitcast(room, _VECTOR.as_pointer())

    return types.CPointer(_lanes)(count), build


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """`scalar` in every lane."""
    return _lanes(scalar), lambda context, builder, __, arguments: _broadcast(
        context, builder, arguments[0], scalar
    )


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """One float of a vector."""
    return types.float32(vector, index), lambda _, builder, __, arguments: builder.extract_element(
        *arguments
    )


@intrinsic
def spread(_: Any, bits: Any) -> Any:
    """The lowest `LANES` bits of an integer, as 0.0 and 1.0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _from_bits(builder, builder.trunc(arguments[0], _BITS))

    return _lanes(bits), build


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return operation(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), build

    return apply


def _define(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    @overload(symbol, jit_options={"forceinline": True, **INNER})
    def _(left, right):  # type: ignore[no-untyped-def]  # Numba matches the two signatures.
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")

exceeds = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR))
"""1.0 in each lane where the first is greater than the second, else 0.0."""

_add_neighbours = _binary(
    lambda builder, a, b: builder.fadd(
        _shuffle(builder, a, b, range(0, 2 * LANES, 2)),
        _shuffle(builder, a, b, range(1, 2 * LANES, 2)),
    )
)


@inlined
def totals(vectors: Any) -> Lanes:
    """The sums of eight vectors, in the first eight lanes."""
    halves = _add_neighbours(
        _add_neighbours(
            _add_neighbours(vectors[0], vectors[1]), _add_neighbours(vectors[2], vectors[3])
        ),
        _add_neighbours(
            _add_neighbours(vectors[4], vectors[5]), _add_neighbours(vectors[6], vectors[7])
        ),
    )
    return _add_neighbours(halves, halves) if LANES == 16 else halves
