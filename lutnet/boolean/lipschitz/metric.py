"""Distances between settings of a circuit's words, as numbers and as logic."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import CHOOSE, XOR, add, any_of, equals, exceeds, rom
from lutnet.boolean.circuit import ZERO, CircuitBuilder, Nets
from lutnet.boolean.lipschitz.coding import MAX_LISTED, Coding, Terms
from lutnet.errors import LutnetError

METRICS = ("l1", "linf", "hamming")

Metric = str | Callable[[int, int], float | Fraction]
"""One of `METRICS`, or a function of two values."""
Copy = Mapping[int, int]
"""The net that stands for each net of a circuit in one copy of it."""


@dataclass(frozen=True, eq=False)
class Word:
    """Nets that hold one number, from the least significant up."""

    name: str
    nets: Nets
    coding: Coding
    metric: Metric = "l1"
    addends: Terms | None = None
    """Earlier nets whose weighted sum is the value, up to a constant. This spares SAT the adder."""

    @cached_property
    def terms(self) -> Terms | None:
        """The weighted nets whose changes make up the distance, if it is that simple."""
        if self.metric == "hamming":
            return tuple((net, 1) for net in self.nets)
        if callable(self.metric) or (weights := self.coding.weights) is None:
            return None
        return tuple(zip(self.nets, weights, strict=True)) if self.addends is None else self.addends

    @cached_property
    def matrix(self) -> tuple[NDArray, int]:
        """The distance between every two ranks as integers, and what to divide them by."""
        ranks = range(self.coding.count)
        if self.coding.count > MAX_LISTED:
            raise LutnetError(
                f"{self.name} has {self.coding.count} values, and a metric of your own takes up "
                f"to {MAX_LISTED}: split the port into words."
            )
        if self.metric == "hamming":
            return _matrix(_bits_apart, tuple(map(self.coding.code, ranks)))
        metric = self.metric if callable(self.metric) else _values_apart
        try:
            return _matrix(metric, tuple(map(self.coding.value, ranks)))
        except LutnetError as error:
            raise LutnetError(f"The distances of {self.name} are not a metric: {error}") from None

    @cached_property
    def diameter(self) -> Fraction:
        if callable(self.metric):
            return Fraction(int(self.matrix[0].max()), self.matrix[1])
        if self.metric == "hamming":
            return Fraction(self.coding.width)
        return Fraction(self.coding.value(self.coding.count - 1) - self.coding.value(0))

    def changes(self, before: Copy, after: Copy) -> list[tuple[int, int, int]]:
        """For each of the `terms` that differs between two copies, its two nets and its weight."""
        return [
            (before[net], after[net], weight)
            for net, weight in self.terms or ()
            if before.get(net) != after.get(net)
        ]

    def distance(self, first: int, second: int) -> Fraction:
        """The distance between two valid patterns."""
        if self.metric == "hamming":
            return Fraction(_bits_apart(first, second))
        metric = self.metric if callable(self.metric) else _values_apart
        return _exactly(metric(self.coding.decode(first), self.coding.decode(second)))


class Space:
    """A metric space of words. Their distances add, but the L∞ words count only their greatest."""

    def __init__(self, words: Iterable[Word]) -> None:
        self.words = tuple(words)
        self.scale = math.lcm(*(word.matrix[1] for word in self.words if callable(word.metric)))
        """Every distance times this is a whole number."""

    def distance(self, first: Sequence[int], second: Sequence[int]) -> Fraction:
        """The distance between two lists of patterns, each with one pattern for each word."""
        triples = zip(self.words, first, second, strict=True)
        return Fraction(combine((word, word.distance(a, b)) for word, a, b in triples if a != b))

    def build_distance(self, builder: CircuitBuilder, before: Copy, after: Copy) -> Nets:
        """The distance times `scale`, unsigned. A net that neither copy has is the same in both."""
        total: list[tuple[int, int]] = []
        greatest: Nets = ()
        for word in self.words:
            terms = _build_apart(builder, word, before, after, self.scale)
            if word.metric != "linf":
                total += terms
            elif terms:
                greatest = _build_greater(builder, greatest, _build_sum(builder, terms))
        return _build_sum(builder, [*total, *_weighed(greatest, 1)])


def combine(distances: Iterable[tuple[Word, int | Fraction]]) -> int | Fraction:
    total: int | Fraction = 0
    greatest: int | Fraction = 0
    for word, distance in distances:
        if word.metric == "linf":
            greatest = max(greatest, distance)
        else:
            total += distance
    return total + greatest


def _bits_apart(first: int, second: int) -> int:
    return (first ^ second).bit_count()


def _values_apart(first: int, second: int) -> int:
    return abs(first - second)


def _exactly(number: float | Fraction) -> Fraction:
    """A float counts as the decimal that it prints as, so that 0.1 + 0.2 is 0.3."""
    try:
        return Fraction(number if isinstance(number, int | Fraction) else str(number))
    except ValueError:
        raise LutnetError(f"{number!r} is not a finite number.") from None


@lru_cache(16)
def _matrix(metric: Callable, values: tuple[int, ...]) -> tuple[NDArray, int]:
    rows = [[_exactly(metric(first, second)) for second in values] for first in values]
    scale = math.lcm(*(entry.denominator for row in rows for entry in row))
    matrix = np.array([[int(entry * scale) for entry in row] for row in rows], object)
    if abs(matrix).max() < 1 << 62:
        matrix = matrix.astype(np.int64)
    for wrong, rule in (
        (np.sign(matrix) != 1 - np.eye(len(values)), "must be 0 to itself, and else above 0"),
        (matrix != matrix.T, "is not the same both ways"),
        (shortest_detours(matrix) < matrix, "is more than by way of a third value"),
    ):
        for i, j in np.argwhere(wrong):
            raise LutnetError(f"From {values[i]} to {values[j]} is {rows[i][j]}, which {rule}.")
    return matrix, scale


def shortest_detours(matrix: NDArray) -> NDArray:
    """For each pair, the shortest path via a third point, or a longer value if there is none."""
    longer = matrix.max() + 1
    hops = np.where(np.eye(len(matrix), dtype=bool), longer, matrix)
    return np.array([(row[:, None] + hops).min(axis=0) for row in hops])


def _build_apart(
    builder: CircuitBuilder, word: Word, before: Copy, after: Copy, scale: int
) -> list[tuple[int, int]]:
    """Terms of positive weight that add up to one word's scaled distance."""
    if word.terms is not None:
        pairs = word.changes(before, after)
    elif all(before.get(net) == after.get(net) for net in word.nets):
        return []
    else:
        codes = [tuple(copy[net] for net in word.nets) for copy in (before, after)]
        if callable(word.metric):
            return _build_listed(builder, word, codes, scale)
        old, new = (word.coding.build_value(builder, code) for code in codes)
        pairs = [(a, b, weight) for (a, weight), (b, _) in zip(old, new, strict=True) if a != b]
    if word.metric == "hamming" or len(pairs) < 2:
        return [(builder.gate((a, b), XOR), abs(weight) * scale) for a, b, weight in pairs]
    nets = [net for a, b, _ in pairs for net in (a, b)]
    weights = [sign * weight for _, _, weight in pairs for sign in (-1, 1)]
    width = sum(abs(weight) for _, _, weight in pairs).bit_length() + 1
    *bits, negative = add(builder, nets, weights, 0, width)
    complemented = [builder.gate((bit, negative), XOR) for bit in bits]
    return [*_weighed(complemented, scale), (negative, scale)]


def _build_listed(
    builder: CircuitBuilder, word: Word, codes: list[Nets], scale: int
) -> list[tuple[int, int]]:
    (matrix, divisor), count = word.matrix, word.coding.count
    width, address = (count - 1).bit_length(), []
    for code in codes:
        matches = [equals(builder, code, word.coding.code(rank)) for rank in range(count)]
        for position in range(width):
            address.append(any_of(builder, (m for r, m in enumerate(matches) if r >> position & 1)))
    square = np.zeros((1 << width, 1 << width), object)
    square[:count, :count] = matrix
    entries = [int(entry) for entry in square.ravel()]
    bits = rom(builder, tuple(address), entries, max(entries).bit_length())
    return _weighed(bits, scale // divisor)


def _weighed(bits: Sequence[int], unit: int) -> list[tuple[int, int]]:
    return [(bit, unit << position) for position, bit in enumerate(bits)]


def _build_sum(builder: CircuitBuilder, terms: list[tuple[int, int]]) -> Nets:
    weights = [weight for _, weight in terms]
    return add(builder, [net for net, _ in terms], weights, 0, sum(weights).bit_length())


def _build_greater(builder: CircuitBuilder, left: Nets, right: Nets) -> Nets:
    width = max(len(left), len(right))
    left, right = (nets + (ZERO,) * (width - len(nets)) for nets in (left, right))
    wins = exceeds(builder, (*right, ZERO), (*left, ZERO))
    return tuple(builder.gate((*pair, wins), CHOOSE) for pair in zip(left, right, strict=True))
