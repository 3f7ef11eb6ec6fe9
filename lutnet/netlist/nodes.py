"""The operations of a Network. Each reads earlier values by number and gives one integer.

`evaluate` is the definition of a node: hardware and fast evaluators are checked against it. It
takes one int64 row of samples for each source.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lutnet.record import Record

Rows = NDArray[np.int64]
MAX_LUT_INPUTS = 6
MAX_VALUE_BITS = 62
"""Evaluators hold values, and the difference of two, in 64 bits."""
MAX_ADDRESS_BITS = 16
MAX_DELAY = 1 << 16

Width = Annotated[int, Field(ge=1, le=MAX_VALUE_BITS)]


class ValueRange(NamedTuple):
    """The least and the greatest that a value can be."""

    low: int
    high: int

    @classmethod
    def of_word(cls, width: int, *, signed: bool = False) -> "ValueRange":
        """The range of a word of `width` bits."""
        low = -(1 << width - 1) if signed else 0
        return cls(low, low + (1 << width) - 1)

    @classmethod
    def union(cls, ranges: Iterable["ValueRange"]) -> "ValueRange":
        """The narrowest range that holds all of `ranges`."""
        lows, highs = zip(*ranges, strict=True)
        return cls(min(lows), max(highs))

    def holds(self, other: "ValueRange") -> bool:
        return self.low <= other.low and other.high <= self.high

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        """Bits that hold every value in the range: two's complement if signed, and at least one."""
        if self.signed:
            return 1 + max(~self.low, self.high).bit_length()
        return max(1, self.high.bit_length())


BIT = ValueRange(0, 1)


class Node(Record):
    """One operation on the values whose numbers are `sources`."""

    kind: ClassVar[str]
    """What a layer of such nodes is called in a model file."""
    sources: tuple[int, ...]

    def rewired(self, renumber: Callable[[int], int]) -> Self:
        """The same operation on value `renumber(n)` in place of each source `n`."""
        sources = tuple(map(renumber, self.sources))
        return self if sources == self.sources else self.model_copy(update={"sources": sources})

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        """The result's range, given the range of each source."""
        return BIT

    def evaluate(self, rows: Rows) -> Rows:
        raise NotImplementedError


class Bit(Node):
    """One bit of a value in two's complement; position 0 is the least significant."""

    kind = "bits"
    width: ClassVar[int] = 1
    sources: tuple[int]
    position: int = Field(ge=0)

    def evaluate(self, rows: Rows) -> Rows:
        return (rows[0] >> self.position) & 1


class BitSlice(Node):
    """The word in `width` bits of a value, from bit `position` up: a shift that may also wrap.

    The value is in two's complement, with as many copies of its sign as the slice needs.
    """

    kind = "slices"
    sources: tuple[int]
    position: int = Field(default=0, ge=0, le=MAX_VALUE_BITS)
    width: Width
    signed: bool = False
    """Whether the slice's top bit is its sign."""

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        shifted = ValueRange(ranges[0].low >> self.position, ranges[0].high >> self.position)
        word = ValueRange.of_word(self.width, signed=self.signed)
        return shifted if word.holds(shifted) else word

    def evaluate(self, rows: Rows) -> Rows:
        low = ValueRange.of_word(self.width, signed=self.signed).low
        return ((rows[0] >> self.position) - low) % (1 << self.width) + low


class Threshold(Node):
    """1 if the source is `at_least` or more."""

    kind = "thresholds"
    sources: tuple[int]
    at_least: int

    def evaluate(self, rows: Rows) -> Rows:
        return (rows[0] >= self.at_least).astype(np.int64)


class Lut(Node):
    """Any function of up to six bits: bit `i` of `table`, where source 0 is bit 0 of `i`.

    With no sources it is a constant.
    """

    kind = "luts"
    sources: tuple[int, ...] = Field(max_length=MAX_LUT_INPUTS)
    table: int = Field(ge=0)

    @property
    def inverse(self) -> "Lut":
        """The opposite function of the same sources."""
        return Lut(sources=self.sources, table=self.table ^ (1 << (1 << len(self.sources))) - 1)

    def evaluate(self, rows: Rows) -> Rows:
        entries = np.array([self.table >> index & 1 for index in range(1 << len(rows))], np.int64)
        return entries[(rows << np.arange(len(rows))[:, None]).sum(axis=0)]


class WordTable(Node):
    """Any function of a few words: the entry at the address that their bits form.

    The address is the low `widths[i]` bits of each source `i` side by side, source 0 lowest.
    """

    kind = "tables"
    widths: tuple[Width, ...]
    entries: tuple[int, ...] = Field(min_length=1)

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        return ValueRange(min(self.entries), max(self.entries))

    def evaluate(self, rows: Rows) -> Rows:
        address = np.zeros(rows.shape[1], np.int64)
        for row, width in zip(rows[::-1], self.widths[::-1], strict=True):
            address = address << width | row % (1 << width)
        return np.array(self.entries, np.int64)[address]


class Sum(Node):
    """`bias` plus the weighted sum of the sources, which are bits or words.

    A popcount has every weight 1. An XNOR-popcount has weight -1 where the stored weight is -1,
    and the number of those as its bias.
    """

    kind = "sums"
    weights: tuple[int, ...]
    bias: int = 0

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        low = high = self.bias
        for weight, (least, most) in zip(self.weights, ranges, strict=True):
            if least >= 0 and most <= 1:  # Stored models treat a constant bit as 0 to 1.
                least, most = 0, 1
            low += weight * (least if weight > 0 else most)
            high += weight * (most if weight > 0 else least)
        return ValueRange(low, high)

    @property
    def range_on_bits(self) -> ValueRange:
        """The result's range if every source is a bit."""
        return self.value_range([BIT] * len(self.weights))

    def evaluate(self, rows: Rows) -> Rows:
        return np.array(self.weights, np.int64) @ rows + self.bias


class Argmax(Node):
    """The position in `sources` of the greatest value; the lowest position wins a tie."""

    kind = "argmaxes"
    sources: tuple[int, ...] = Field(min_length=1)

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        return ValueRange(0, len(self.sources) - 1)

    def evaluate(self, rows: Rows) -> Rows:
        return rows.argmax(axis=0)


class Delay(Node):
    """The value that the source had `samples` samples earlier.

    A Network starts at rest, as if every input word had always been 0.
    """

    kind = "delays"
    sources: tuple[int]
    samples: int = Field(default=1, ge=1, le=MAX_DELAY)

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        return ranges[0]

    def evaluate(self, rows: Rows) -> Rows:
        """Samples before the start of `rows` are taken to equal the first."""
        return rows[0][np.maximum(np.arange(rows.shape[1]) - self.samples, 0)]


class MovingSum(Node):
    """The sum of the source over the last `samples` samples, this one included.

    Only a model of a signal has these. In hardware each is a counter or an accumulator.
    """

    kind = "moving_sums"
    sources: tuple[int]
    samples: int = Field(ge=1, le=MAX_DELAY)

    def value_range(self, ranges: Sequence[ValueRange]) -> ValueRange:
        return ValueRange(self.samples * ranges[0].low, self.samples * ranges[0].high)

    def evaluate(self, rows: Rows) -> Rows:
        """Samples before the start of `rows` are taken to equal the first."""
        totals = np.r_[np.full(self.samples, rows[0][0]), rows[0]].cumsum()
        return totals[self.samples :] - totals[: -self.samples]


NODE_TYPES = {
    each.kind: each
    for each in (Bit, BitSlice, Threshold, Lut, WordTable, Sum, Argmax, Delay, MovingSum)
}
