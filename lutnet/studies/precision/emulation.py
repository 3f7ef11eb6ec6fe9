"""What a floating-point network answers once all its arithmetic is in another format."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lutnet.errors import LutnetError
from lutnet.numerics import graph as g
from lutnet.numerics.activations import SHORTCUTS, on_values
from lutnet.numerics.compiled import rounder
from lutnet.numerics.evaluate import Accumulation, Emulator, evaluate
from lutnet.numerics.formats import NAMED, Fixed, Float, Format, Posit
from lutnet.numerics.rewrite import logits
from lutnet.record import Record

# By width, the exponent bits of the floats that are tried. Those under 8 bits saturate.
_EXPONENTS = {16: 5, 12: 5, 10: 4, 8: 4, 6: 3, 4: 2}
_RANGE_SAMPLES = 256


class InFormat(Record):
    format: str
    bits: int
    fast: bool
    """Whether sigmoids and ELUs were the fast posit ones."""
    accuracy: float | None
    agreement: float | None
    """The share of samples whose class is the one that float64 gives."""
    max_error: float | None
    """The largest error of any output against float64, or None if an output is infinite or NaN."""
    rms_error: float | None


def usual_formats(graph: g.Graph, x: np.ndarray) -> list[Format]:
    """The default formats: each kind, from 16 bits down to 4.

    Fixed point gets enough integer bits for the largest value seen on a subset of the samples.
    """
    machine = Emulator()
    arrays = [getattr(op, part, 0) for op in graph.ops for part in ("weight", "bias")]
    largest = max(np.abs(array).max() for array in (1, *arrays))
    for sample in x[:: math.ceil(len(x) / _RANGE_SAMPLES)]:
        values = machine.run(graph, sample.reshape(1, *graph.input_shape))
        largest = max(largest, *(np.abs(value).max() for value in values))
    whole = math.frexp(largest)[1] + 1
    return [
        *(NAMED[name] for name in ("float32", "bfloat16", "e4m3", "e5m2")),
        *(Float(exponent, bits - 1 - exponent, bits < 8) for bits, exponent in _EXPONENTS.items()),
        *(Posit(bits, es) for es in (0, 1, 2) for bits in _EXPONENTS),
        *(Fixed(bits, bits - whole) for bits in _EXPONENTS),
    ]


def require_fast_curves(graph: g.Graph) -> None:
    curves = [op for op in graph.ops if isinstance(op, g.Nonlinearity) and op.curve != "tanh"]
    if not curves:
        raise LutnetError("--fast replaces sigmoids and ELUs, and the model has none.")
    for op in curves:
        if op.curve == "elu" and op.alpha != 1:
            raise LutnetError(f"fastELU stands for alpha = 1, but {op.name!r} has {op.alpha:g}.")


def emulate(
    graph: g.Graph,
    x: np.ndarray,
    number_format: Format,
    accumulate: Accumulation = "exact",
    fast: bool = False,
    tick: Callable[[int], None] = lambda _: None,
) -> np.ndarray:
    """The outputs. `tick` is told how many samples are done."""
    curves = {
        name: partial(on_values, function, number_format)
        for (name, way), function in SHORTCUTS.items()
        if fast and way == "fast"
    }
    with np.errstate(all="ignore"):
        return evaluate(graph, x, rounder(number_format), accumulate, curves, tick)


def classify(graph: g.Graph, outputs: np.ndarray) -> np.ndarray:
    """The class of each sample, or -2, which is no class, where an output is NaN."""
    scores = outputs.reshape(len(outputs), -1)
    if scores.shape[1] == 1:
        threshold = 0.5 if logits(graph) < len(graph.ops) else 0.0
        scores = np.column_stack([np.full(len(scores), threshold), scores])
    return np.where(np.isnan(scores).any(axis=1), -2, scores.argmax(axis=1))
