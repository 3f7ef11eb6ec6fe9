"""Builds a Graph from imported operations. The torch and ONNX readers both call it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial, reduce
from typing import Any, Literal

import numpy as np

from lutnet.errors import LutnetError
from lutnet.numerics import graph as g
from lutnet.numerics.rewrite import pruned, tidied

SUPPORTED = (
    "dense, convolution, batch norm, pooling, residual add, sum, concatenation, slice, reshape, "
    "pad, transpose, clip, ReLU, leaky ReLU, ELU, sigmoid, tanh, softmax and log softmax"
)
MOST_VALUES = 1 << 26
Pairs = Sequence[tuple[int, int]]
Pooling = Literal["max", "average"]
Reduction = Pooling | Literal["sum"]


class Unsupported(Exception):
    """An operation cannot be imported. The message, if any, says which use of it is unsupported."""


def refusal(operation: str, place: str, reason: object) -> LutnetError:
    why = f": {str(reason).rstrip('.')}" if str(reason) else ""
    return LutnetError(f"Cannot import {operation} ({place}){why}. lutnet imports {SUPPORTED}.")


@dataclass(frozen=True)
class GraphValue:
    """Something that depends on the input. Its shape leaves out the batch axis."""

    number: int
    shape: g.Shape


class Builder:
    """Axes and constants are given as in torch and ONNX, with the batch as axis 0."""

    def __init__(self, input_shape: Sequence[int], batch: int) -> None:
        self.input = GraphValue(0, tuple(input_shape))
        if not input_shape or min(input_shape) < 1 or math.prod(input_shape) > MOST_VALUES:
            raise LutnetError(
                f"An input has 1 to {MOST_VALUES} values, so its shape cannot be {input_shape}."
            )
        self.batch = batch
        self.name = ""
        """The name for the operations that are added next."""
        self._ops: list[g.Op] = []

    def finish(self, output: GraphValue, *others: GraphValue) -> g.Graph:
        """Several outputs become one row of numbers."""
        if others:
            rows = [self.reshape(each, (math.prod(each.shape),)) for each in (output, *others)]
            output = self.concatenate(rows, 1)
        if not output.number:
            raise LutnetError("The model only passes its input on.")
        with np.errstate(all="ignore"):
            graph = tidied(pruned(g.Graph(self.input.shape, tuple(self._ops)), output.number))
        if not all(np.isfinite(getattr(op, "weight", 0)).all() for op in graph.ops):
            raise LutnetError("The model's constants multiply to infinity.")
        return graph

    def dense(self, x: GraphValue, weight: Any, bias: Any = None) -> GraphValue:
        weight = _constant(weight)
        if weight.ndim != 2 or _value(x).shape[-1:] != weight.shape[1:]:
            raise Unsupported(f"weights of shape {weight.shape} do not fit an input of {x.shape}")
        shape = (*x.shape[:-1], len(weight))
        return self._add(g.Dense, [x], shape, weight=weight, bias=_bias(bias, len(weight)))

    def conv(
        self, x: GraphValue, weight: Any, bias: Any, window: g.SlidingWindow, groups: int
    ) -> GraphValue:
        weight = _constant(weight)
        fits = len(_value(x).shape) == weight.ndim - 1 and x.shape[0] == weight.shape[1] * groups
        if not fits or len(weight) % groups:
            raise Unsupported(f"weights of shape {weight.shape} do not fit an input of {x.shape}")
        shape = (len(weight), *window.positions(x.shape[1:]))
        bias = _bias(bias, len(weight))
        return self._add(g.Conv, [x], shape, weight=weight, bias=bias, window=window, groups=groups)

    def scale(self, x: GraphValue, weight: Any = 1.0, bias: Any = 0.0) -> GraphValue:
        weight, bias, whole = _constant(weight), _constant(bias), (1, *x.shape)
        if np.broadcast_shapes(whole, weight.shape, bias.shape) != whole:
            raise Unsupported("its constant is larger than a sample")
        weight, bias = (each[0] if each.ndim == len(whole) else each for each in (weight, bias))
        if (weight == 1).all() and not bias.any():
            return x
        return self._add(g.Scale, [x], x.shape, weight=weight, bias=bias)

    def batch_norm(
        self, x: GraphValue, gain: Any, shift: Any, mean: Any, variance: Any, epsilon: float
    ) -> GraphValue:
        weight = _constant(gain) / np.sqrt(_constant(variance) + epsilon)
        bias = _constant(shift) - _constant(mean) * weight
        shape = (-1, *[1] * (len(x.shape) - 1))
        return self.scale(x, weight.reshape(shape), bias.reshape(shape))

    def add(self, left: Any, right: Any, sign: int = 1) -> GraphValue:
        if not isinstance(left, GraphValue):
            return self.scale(right, sign, left)
        if not isinstance(right, GraphValue):
            return self.scale(left, 1, sign * _constant(right))
        if left.shape != right.shape:
            raise Unsupported(f"its terms have different shapes, {left.shape} and {right.shape}")
        return self._add(g.Add, [left, right], left.shape, sign=sign)

    def multiply(self, left: Any, right: Any) -> GraphValue:
        return self.scale(left, right) if isinstance(left, GraphValue) else self.scale(right, left)

    def divide(self, left: Any, right: Any) -> GraphValue:
        return self.scale(left, 1 / _constant(right))

    def clip(self, x: GraphValue, low: Any = None, high: Any = None) -> GraphValue:
        low, high = _limit(low, -math.inf), _limit(high, math.inf)
        return self._add(g.Clip, [x], _value(x).shape, low=min(low, high), high=high)

    def activation(self, x: GraphValue, curve: g.Curve, alpha: float = 1.0) -> GraphValue:
        if not 0 <= alpha < math.inf:
            raise Unsupported(f"its alpha is {alpha}")
        return self._add(g.Nonlinearity, [x], x.shape, curve=curve, alpha=float(alpha))

    def leaky_relu(self, x: GraphValue, slope: Any) -> GraphValue:
        return self.add(self.clip(x, 0), self.scale(self.clip(x, high=0), slope))

    def softmax(self, x: GraphValue, axis: int, *, log: bool = False) -> GraphValue:
        return self._add(g.Softmax, [x], x.shape, axis=_axis(x, axis) - len(x.shape) - 1, log=log)

    def concatenate(self, parts: Sequence[Any], axis: int) -> GraphValue:
        """Each part is padded with zeros to the whole, and they are added."""
        values = [each for each in parts if isinstance(each, GraphValue)]
        axis = _axis(values[0], axis)
        constants = [
            np.zeros((self.batch, *each.shape)) if isinstance(each, GraphValue) else _constant(each)
            for each in parts
        ]

        def padded(place: int, numbers: np.ndarray) -> np.ndarray:
            pieces = [numbers if n == place else 0 * each for n, each in enumerate(constants)]
            return np.concatenate(pieces, axis)

        terms = (
            self.rearrange(each, partial(padded, place))
            for place, each in enumerate(parts)
            if isinstance(each, GraphValue)
        )
        if ((rest := np.concatenate(constants, axis)) != rest[0]).any():
            raise Unsupported("its constant differs from sample to sample")
        return self.scale(reduce(self.add, terms), 1, rest[0])

    def is_complement(self, first: GraphValue, second: GraphValue) -> bool:
        """Whether these are 1 - p and p, for the one probability p that a sigmoid gives."""
        one, other = (self._ops[max(each.number, 1) - 1] for each in (first, second))
        return (
            isinstance(one, g.Scale)
            and (one.inputs, one.weight.tolist(), one.bias.ravel().tolist())
            == ((second.number,), -1, [1])
            and (getattr(other, "curve", None), other.shape) == ("sigmoid", (1,))
        )

    def pool(
        self,
        kind: Pooling,
        x: GraphValue,
        window: g.SlidingWindow,
        *,
        ceil: bool = False,
        count_padding: bool = False,
        divisor: int | None = None,
    ) -> GraphValue:
        rank, padding = len(window.kernel), window.padding
        if rank > len(x.shape):
            raise Unsupported("it works across the batch")
        sizes = x.shape[-rank:]
        extra = _overhang(window, sizes) if ceil else [0] * rank
        grown = tuple((a, b + more) for (a, b), more in zip(padding, extra, strict=True))
        window = replace(window, padding=grown)
        shape, taps = (*x.shape[:-rank], *window.positions(sizes)), tuple(range(-rank, 0))
        counts = window.slide(np.ones(sizes)).sum(taps)
        if not counts.all():
            raise Unsupported("a window holds nothing but padding")
        if kind == "max":
            return self._add(g.MaxPool, [x], shape, window=window)
        if divisor:
            counts = np.full_like(counts, divisor)
        elif count_padding:
            beyond = replace(window, padding=tuple((0, more) for more in extra))
            counts = beyond.slide(np.pad(np.ones(sizes), padding, constant_values=1)).sum(taps)
        if counts.min() < 1:
            raise Unsupported("its divisor is negative")
        return self._add(g.AveragePool, [x], shape, window=window, divisor=counts)

    def reduce(self, kind: Reduction, x: GraphValue, axes: Sequence[int], keep: bool) -> GraphValue:
        """Global pooling, or a sum, over any axes."""
        axes = sorted({_axis(x, axis) for axis in axes or [0]})
        sizes = [x.shape[axis - 1] for axis in axes]
        left = [1 if axis in axes else n for axis, n in enumerate(x.shape, 1)]
        shape = left if keep else [n for axis, n in enumerate(left, 1) if axis not in axes]
        x = self.rearrange(x, lambda each: np.moveaxis(each, axes, range(-len(axes), 0)))
        if kind == "sum":
            rows = self.reshape(x, (*x.shape[: -len(axes)], math.prod(sizes)))
            return self.reshape(self.dense(rows, np.ones((1, math.prod(sizes)))), shape)
        return self.reshape(self.pool(kind, x, window(sizes)), shape)

    def reshape(self, x: GraphValue, shape: Sequence[int]) -> GraphValue:
        if x.number and isinstance(source := self._ops[x.number - 1], g.Reshape):
            [number] = source.inputs
            x = GraphValue(number, self._ops[number - 1].shape if number else self.input.shape)
        return x if tuple(shape) == x.shape else self._add(g.Reshape, [x], tuple(shape))

    def rearrange(self, x: GraphValue, move: Callable[[np.ndarray], np.ndarray]) -> GraphValue:
        """A reshape, transpose, slice or pad, learnt from where `move` takes numbered elements."""
        size = math.prod(_value(x).shape)
        numbers = np.arange(self.batch * size, dtype=float).reshape(self.batch, *x.shape)
        moved = np.array(move(numbers), float)
        filled = moved == move(numbers + 1)
        if moved.shape[:1] != (self.batch,):
            raise Unsupported("it changes the batch axis")
        index = np.where(filled, -1, (moved.T - size * np.arange(self.batch)).T).astype(np.intp)
        if (index != index[0]).any() or index.max() >= size:
            raise Unsupported("it mixes the samples of a batch")
        if np.array_equal(index[0].ravel(), np.arange(size)):
            return self.reshape(x, moved.shape[1:])
        fill = float(_constant(moved[filled][0])) if filled.any() else 0.0
        return self._add(g.Gather, [x], moved.shape[1:], index=index[0], fill=fill)

    def _add(
        self, kind: type[g.Op], inputs: list[GraphValue], shape: g.Shape, **details: Any
    ) -> GraphValue:
        if min(shape, default=1) < 1 or math.prod(shape) > MOST_VALUES:
            raise Unsupported(f"its result has the shape {shape}")
        numbers = tuple(value.number for value in inputs)
        op = kind(name=self.name, inputs=numbers, shape=tuple(map(int, shape)), **details)
        # Reuse an identical earlier operation, so that the error bounds know f(x) - f(x) is zero.
        for number, earlier in enumerate(self._ops, 1):
            if _same(earlier, op):
                return GraphValue(number, op.shape)
        self._ops.append(op)
        return GraphValue(len(self._ops), op.shape)


def window(
    kernel: Sequence[int], stride: Any = 1, padding: Pairs | None = None, dilation: Any = 1
) -> g.SlidingWindow:
    """`stride` and `dilation` are one number, or one for each axis."""
    rank = len(kernel)
    pairs = tuple((int(before), int(after)) for before, after in padding or [(0, 0)] * rank)
    made = g.SlidingWindow(
        each_axis(kernel, rank), each_axis(stride, rank), pairs, each_axis(dilation, rank)
    )
    if min(made.kernel + made.stride + made.dilation) < 1 or np.min(pairs) < 0:
        raise Unsupported("its kernel, stride, dilation or padding is out of range")
    return made


def each_axis(numbers: Any, rank: int) -> g.Shape:
    return tuple(map(int, np.broadcast_to(numbers, rank)))


def same_padding(plain: g.SlidingWindow, sizes: g.Shape, *, extra_first: bool = False) -> Pairs:
    """The padding that leaves ceil(size / stride) positions."""
    totals = [
        max(0, (-(-size // stride) - 1) * stride + span - size)
        for size, stride, span in zip(sizes, plain.stride, plain.spans, strict=True)
    ]
    return [(first := (total + extra_first) // 2, total - first) for total in totals]


def _overhang(window: g.SlidingWindow, sizes: g.Shape) -> list[int]:
    """How far a last, partial window reaches past the padding; 0 if it starts in the padding."""
    extra = []
    for size, (before, after), span, stride in zip(
        sizes, window.padding, window.spans, window.stride, strict=True
    ):
        start = -(-(size + before + after - span) // stride) * stride
        extra.append(start + span - (size + before + after) if start < size + before else 0)
    return extra


def _same(one: g.Op, other: g.Op) -> bool:
    return (type(one), one.inputs) == (type(other), other.inputs) and all(
        np.array_equal(getattr(one, field.name), getattr(other, field.name))
        for field in fields(one)
        if field.name != "name"
    )


def _axis(x: GraphValue, axis: int) -> int:
    if not 0 < abs(axis) <= len(x.shape):
        raise Unsupported("it works across the batch")
    return axis % (len(x.shape) + 1)


def _value(x: Any) -> GraphValue:
    if not isinstance(x, GraphValue):
        raise Unsupported("only its first operand may depend on the input")
    return x


def _constant(numbers: Any) -> np.ndarray:
    if isinstance(numbers, GraphValue):
        raise Unsupported("its second operand must be a constant, but depends on the input")
    array = np.array(numbers, float)
    if not np.isfinite(array).all():
        raise Unsupported("it holds NaN or infinity")
    return array


def _bias(bias: Any, outputs: int) -> np.ndarray:
    return np.zeros(outputs) if bias is None else _constant(bias).reshape(outputs)


def _limit(limit: Any, default: float) -> float:
    if limit is None or np.array_equal(limit, default):
        return default
    if len(limits := np.unique(_constant(limit))) != 1:
        raise Unsupported("its limit is not one number")
    # Exporters write the largest float32 for a limit that is absent.
    return default if abs(limits[0]) >= np.finfo(np.float32).max else float(limits[0])
