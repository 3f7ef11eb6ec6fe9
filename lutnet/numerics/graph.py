"""A floating-point network, as a list of operations on float64 arrays.

Value 0 is the input and operation i gives value i + 1; the last value is the output. Shapes leave
out the batch axis, which comes first in every array. Images are channels first.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Shape = tuple[int, ...]
Curve = Literal["elu", "sigmoid", "tanh"]


@dataclass(frozen=True)
class SlidingWindow:
    """How a kernel slides over the trailing axes. `padding` is (before, after) for each axis."""

    kernel: Shape
    stride: Shape
    padding: tuple[tuple[int, int], ...]
    dilation: Shape

    @property
    def spans(self) -> Shape:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def positions(self, sizes: Shape) -> Shape:
        return tuple(
            (size + sum(pad) - span) // stride + 1
            for size, pad, span, stride in zip(
                sizes, self.padding, self.spans, self.stride, strict=True
            )
        )

    def slide(self, x: np.ndarray, fill: float = 0) -> np.ndarray:
        """(..., *sizes) to (..., *positions, *kernel)."""
        rank = len(self.kernel)
        if np.any(self.padding):
            x = np.pad(x, [(0, 0)] * (x.ndim - rank) + list(self.padding), constant_values=fill)
        view: Any = sliding_window_view(x, self.spans, tuple(range(-rank, 0)))
        return view[(..., *(slice(None, None, step) for step in self.stride + self.dilation))]


@dataclass(frozen=True, eq=False, kw_only=True)
class Op:
    """`inputs` are the numbers of the values read, and `shape` is the result's."""

    name: str
    inputs: tuple[int, ...]
    shape: Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Dense(Op):
    """x @ weight.T + bias, along the last axis."""

    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Op):
    """Cross-correlation. `weight` is (outputs, inputs / groups, *kernel)."""

    weight: np.ndarray
    bias: np.ndarray
    window: SlidingWindow
    groups: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Scale(Op):
    """x * weight + bias, with broadcasting: a batch norm, or arithmetic with a constant."""

    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPool(Op):
    window: SlidingWindow


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragePool(Op):
    """Each window's sum, divided by the whole number at its position in `divisor`."""

    window: SlidingWindow
    divisor: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Op):
    """The first input plus `sign` (1 or -1) times the second."""

    sign: int = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Reshape(Op):
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Gather(Op):
    """A transpose, slice or pad: `index` picks from the flattened input, and -1 picks `fill`."""

    index: np.ndarray
    fill: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Clip(Op):
    """The defaults make a ReLU."""

    low: float = 0.0
    high: float = math.inf


@dataclass(frozen=True, eq=False, kw_only=True)
class Nonlinearity(Op):
    """`alpha` scales the negative half of an ELU."""

    curve: Curve
    alpha: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Softmax(Op):
    """`axis` counts from the end, so it is negative. With `log`, it gives the logarithm."""

    axis: int = -1
    log: bool = False


@dataclass(frozen=True, eq=False)
class Graph:
    input_shape: Shape
    ops: tuple[Op, ...]
    labels: tuple[str, ...] = ()
    """The classes, if the model's file names them. One output with two labels picks the second
    where it is above zero."""
    box: tuple[np.ndarray, np.ndarray] | None = None
    """The least and the greatest of each input, if the file gives them."""

    @property
    def shapes(self) -> list[Shape]:
        return [self.input_shape, *(op.shape for op in self.ops)]
