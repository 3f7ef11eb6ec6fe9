"""Codings: which patterns of a word's bits are valid, and the number that each stands for."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from numbers import Integral

from lutnet.boolean.arithmetic import NOT, XOR, add, any_of, at_most, equals, rom
from lutnet.boolean.circuit import ZERO, CircuitBuilder, Nets
from lutnet.errors import LutnetError

MAX_LISTED = 256
"""The most values of a word that has a coding or a metric of the user's."""

Terms = tuple[tuple[int, int], ...]
"""A weighted sum, as (net, weight) pairs."""


class Coding:
    """Unsigned binary, and the base class of codings. A rank is a value's index in sorted order."""

    name = "binary"

    def __init__(self, width: int) -> None:
        self.width = width

    @property
    def count(self) -> int:
        return 1 << self.width

    @property
    def consecutive(self) -> bool:
        return self.value(self.count - 1) - self.value(0) == self.count - 1

    @property
    def weights(self) -> list[int] | None:
        """Each bit's weight, if the value is a weighted sum of the bits."""
        return [1 << position for position in range(self.width)]

    def value(self, rank: int) -> int:
        return rank

    def code(self, rank: int) -> int:
        return rank

    def decode(self, code: int) -> int:
        """The value of a valid pattern."""
        return sum(weight for i, weight in enumerate(self.weights or ()) if code >> i & 1)

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return rank

    def build_value(self, builder: CircuitBuilder, code: Nets) -> Terms:
        return tuple(zip(code, self.weights or (), strict=True))

    def build_invalid(self, builder: CircuitBuilder, code: Nets) -> int:
        return ZERO


class TwosComplement(Coding):
    name = "twos-complement"

    @property
    def weights(self) -> list[int]:
        return [*(1 << position for position in range(self.width - 1)), -self.count // 2]

    def value(self, rank: int) -> int:
        return rank - self.count // 2

    def code(self, rank: int) -> int:
        return rank ^ self.count // 2

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return (*rank[:-1], builder.gate(rank[-1:], NOT))


class Gray(Coding):
    """The reflected binary code, in which neighbouring values differ in one bit."""

    name = "gray"

    @property
    def weights(self) -> None:
        return None

    def code(self, rank: int) -> int:
        return rank ^ rank >> 1

    def decode(self, code: int) -> int:
        return sum(((code >> i).bit_count() & 1) << i for i in range(self.width))

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return tuple(builder.gate(pair, XOR) for pair in pairwise((*rank, ZERO)))

    def build_value(self, builder: CircuitBuilder, code: Nets) -> Terms:
        bits = list(accumulate(reversed(code), lambda a, b: builder.gate((a, b), XOR)))
        return tuple((bit, 1 << position) for position, bit in enumerate(reversed(bits)))


class Thermometer(Coding):
    """The value n sets the lowest n bits."""

    name = "thermometer"

    @property
    def count(self) -> int:
        return self.width + 1

    @property
    def weights(self) -> list[int]:
        return [1] * self.width

    def code(self, rank: int) -> int:
        return (1 << rank) - 1

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return tuple(builder.gate((at_most(builder, rank, i),), NOT) for i in range(self.width))

    def build_invalid(self, builder: CircuitBuilder, code: Nets) -> int:
        return any_of(builder, (equals(builder, pair, 0b10) for pair in pairwise(code)))


class OneHot(Coding):
    """The value n sets bit n alone."""

    name = "one-hot"

    @property
    def count(self) -> int:
        return self.width

    @property
    def weights(self) -> list[int]:
        return list(range(self.width))

    def code(self, rank: int) -> int:
        return 1 << rank

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return tuple(equals(builder, rank, position) for position in range(self.width))

    def build_invalid(self, builder: CircuitBuilder, code: Nets) -> int:
        ones = add(builder, code, [1] * self.width, 0, self.width.bit_length())
        return builder.gate((equals(builder, ones, 1),), NOT)


class Listed(Coding):
    """A custom coding: `Listed({"00": 0, "01": 1, "11": 5})`, most significant bit first."""

    name = "listed"

    def __init__(self, values: Mapping[str, int]) -> None:
        if not 1 <= len(values) <= MAX_LISTED:
            raise LutnetError(f"A coding lists 1 to {MAX_LISTED} patterns, not {len(values)}.")
        super().__init__(len(str(next(iter(values)))))
        for pattern, value in values.items():
            if not isinstance(pattern, str) or not pattern or pattern.strip("01"):
                raise LutnetError(f"A pattern is text of 0s and 1s, not {pattern!r}.")
            if len(pattern) != self.width:
                raise LutnetError(
                    f"Pattern {pattern} does not have {self.width} bits, as the first does."
                )
            if not isinstance(value, Integral):
                raise LutnetError(f"Pattern {pattern} stands for {value!r}, not a whole number.")
        self._listed = sorted((int(value), int(pattern, 2)) for pattern, value in values.items())
        for (value, _), (following, _) in pairwise(self._listed):
            if value == following:
                raise LutnetError(f"Two patterns stand for {value}, so they are no distance apart.")

    @property
    def count(self) -> int:
        return len(self._listed)

    @property
    def weights(self) -> None:
        return None

    def value(self, rank: int) -> int:
        return self._listed[rank][0]

    def code(self, rank: int) -> int:
        return self._listed[rank][1]

    def decode(self, code: int) -> int:
        return next(value for value, listed in self._listed if listed == code)

    def build_code(self, builder: CircuitBuilder, rank: Nets) -> Nets:
        return rom(builder, rank, [code for _, code in self._listed], self.width)

    def build_value(self, builder: CircuitBuilder, code: Nets) -> Terms:
        return tuple((equals(builder, code, listed), value) for value, listed in self._listed)

    def build_invalid(self, builder: CircuitBuilder, code: Nets) -> int:
        matches = (match for match, _ in self.build_value(builder, code))
        return builder.gate((any_of(builder, matches),), NOT)


CODINGS = {kind.name: kind for kind in (Coding, TwosComplement, Gray, Thermometer, OneHot)}
