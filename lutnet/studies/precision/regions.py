"""Proved bounds on an imported model, gathered over its regions into records."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from lutnet.errors import LutnetError
from lutnet.numerics import fixed
from lutnet.numerics import graph as g
from lutnet.numerics.evaluate import Accumulation, evaluate
from lutnet.numerics.floating import (
    LEAST_PRECISION,
    NEVER,
    Floating,
    least_by_confidence,
    least_by_margin,
)
from lutnet.numerics.intervals import Interval
from lutnet.numerics.propagate import propagate
from lutnet.numerics.ranges import Study, enclose, split
from lutnet.numerics.rewrite import folded, logits, normalised, pruned, with_probabilities
from lutnet.record import Record

DEFAULT_WORD = 12


class ValueBound(Record):
    """Bounds on one value over all its elements and regions. None stands for no finite bound."""

    name: str
    operation: str
    low: float | None
    high: float | None
    absolute: float | None
    """The absolute error, in units of u."""
    relative: float | None


class ClassBound(Record):
    """Least precisions that cannot change the class. None if none up to 53 bits is proved."""

    confidence: float
    by_confidence: int | None
    """For every input whose top probability is at least `confidence`."""
    by_margin: int | None
    """For every region."""
    certified: float
    """The share of the regions whose class cannot change at the precision studied."""
    margins: list[int | None]
    """For each region."""


class FloatBound(Record):
    precision: int
    exponent: int | None
    accumulate: Accumulation
    u: float
    absolute: float | None
    """The output's absolute error, in units of u."""
    relative: float | None
    overflow: bool
    """Whether some value may overflow."""
    vacuous: bool
    """Whether the bound is half the size of the output, or more."""
    values: list[ValueBound]
    classes: ClassBound | None


class WordLength(Record):
    """Bits from 2^top_bit down to 2^-fraction. If `signed`, the top one is the sign."""

    name: str
    holds: Literal["value", "weights"]
    signed: bool
    top_bit: int
    fraction: int
    bits: int
    error: float | None
    """The bound on the error, if the word holds a value."""


class FixedBound(Record):
    error: float
    """The bound on the error of the output, or of a classifier's logits, anywhere in the box."""
    requested: float | None
    vacuous: bool
    parts: int
    words: list[WordLength]


def float_bound(
    graph: g.Graph,
    regions: Interval,
    arithmetic: Floating,
    *,
    confidence: float | None = None,
    parts: int | None = None,
    update: Callable[[float], None] = lambda done: None,
) -> FloatBound:
    """With a `confidence`, the graph is a classifier. `update` is told the share that is done."""
    study, count = Study(with_probabilities(graph) if confidence else graph), len(regions.low)
    regions = split(*regions, parts or study.parts(*regions))
    batch, end = study.batch(np.array_equal(*regions)), len(graph.ops)
    # For each value, the worst so far of -low, high and the two errors.
    worst = np.full((end + 1, 4), -np.inf)
    margins, by_confidence, overflow, size = [], LEAST_PRECISION, False, 0.0
    for start in range(0, len(regions.low), batch):
        update(start / len(regions.low))
        some = Interval(*(side[start : start + batch] for side in regions))
        ranges = enclose(study, some)
        errors = propagate(ranges, arithmetic, end)
        for row, (low, high), error in zip(worst, ranges.values, errors.values, strict=False):
            row[:] = np.maximum(row, [-low.min(), high.max(), *(each.max() for each in error)])
        overflow, size = overflow or bool(errors.overflow.any()), max(size, _size(graph, some))
        if confidence:
            margins.append(least_by_margin(ranges, arithmetic, logits(graph), errors))
            del errors
            guess = int(margins[-1].max()) + 1
            by_confidence = least_by_confidence(
                ranges, arithmetic, confidence, by_confidence, guess
            )

    u, classes = 2 * arithmetic.unit, None
    if confidence:
        each = np.concatenate(margins).reshape(count, -1).max(1)
        classes = ClassBound(
            confidence=confidence,
            by_confidence=_found(by_confidence),
            by_margin=_found(each.max()),
            certified=float(np.mean(each <= arithmetic.precision)),
            margins=[_found(precision) for precision in each],
        )
    values = [
        ValueBound(
            name=name,
            operation=operation,
            low=_finite(-low),
            high=_finite(high),
            absolute=_finite(absolute / u),
            relative=_finite(relative / u),
        )
        for (name, operation), (low, high, absolute, relative) in zip(
            _names(graph), worst.tolist(), strict=True
        )
    ]
    return FloatBound(
        precision=arithmetic.precision,
        exponent=arithmetic.exponent,
        accumulate=arithmetic.accumulate,
        u=u,
        absolute=values[-1].absolute,
        relative=values[-1].relative,
        overflow=overflow,
        vacuous=_vacuous(worst[-1, 2], size),
        values=values,
        classes=classes,
    )


def for_fixed_point(graph: g.Graph, box: Interval, classifies: bool) -> g.Graph:
    """The graph to build: inputs from -1 to 1, scales folded, and logits if it classifies."""
    return folded(normalised(pruned(graph, logits(graph)) if classifies else graph, *box))


def fixed_bound(
    graph: g.Graph, *, word: int | None = None, error: float | None = None, parts: int | None = None
) -> tuple[FixedBound, fixed.Fit]:
    """Bound a graph from `for_fixed_point`, with words of one length or words that meet an
    error."""
    study, ones = Study(graph), np.ones((1, *graph.input_shape))
    if parts and parts > (most := max(study.parts(-ones, ones), 16 * study.batch(False))):
        raise LutnetError(f"In fixed point this model's box can have {most} parts at most.")
    regions = split(-ones, ones, parts or study.parts(-ones, ones))
    ranges = enclose(study, regions)
    fit = fixed.for_error(ranges, error) if error else fixed.with_word(ranges, word or DEFAULT_WORD)

    def length(word: fixed.Word, name: str, fraction: int) -> WordLength:
        # The input's last bit is always 1, and is not stored.
        extent, hidden = fit.extent(word), word == ("value", 0)
        return WordLength(
            name=name,
            holds=word[0],
            signed=extent.low < 0,
            top_bit=extent.bits - fraction - 1,
            fraction=fraction - hidden,
            bits=extent.bits - hidden,
            error=fit.errors[word[1]] if word[0] == "value" else None,
        )

    words = []
    for number, (name, _) in enumerate(_names(graph)):
        if (own := fit.point.fractions.get(("weights", number))) is not None:
            words.append(length(("weights", number), name, own))
        words.append(length(("value", number), name, fit.point.fraction(number)))
    result = FixedBound(
        error=fit.errors[-1],
        requested=error,
        vacuous=_vacuous(fit.errors[-1], _size(graph, regions)),
        parts=len(ranges),
        words=words,
    )
    return result, fit


def _names(graph: g.Graph) -> list[tuple[str, str]]:
    kinds = (op.curve if isinstance(op, g.Nonlinearity) else type(op).__name__ for op in graph.ops)
    named = ((op.name, kind.lower()) for op, kind in zip(graph.ops, kinds, strict=True))
    return [("input", "input"), *named]


def _size(graph: g.Graph, regions: Interval) -> float:
    """The largest observed output. The proved range could be as loose as the error bound."""
    x = regions.low if np.array_equal(*regions) else np.concatenate([*regions, regions.middle])
    with np.errstate(all="ignore"):
        return float(np.abs(evaluate(graph, x)).max())


def _vacuous(error: float, size: float) -> bool:
    return not (error == 0 or error < size / 2)


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _found(precision: int) -> int | None:
    return int(precision) if precision < NEVER else None
