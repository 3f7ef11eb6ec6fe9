"""Number formats behind one interface: fixed point, floats and posits.

Values are held as float64, which holds every value of every format here exactly. The code uses only
calls that NumPy and torch have in common, so one definition serves both: `xp` is the library.
"""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.errors import LutnetError
from lutnet.numerics import rounding
from lutnet.numerics.rounding import FRACTION_BITS, ONE, Rule

_MOST_LISTED_BITS = 24


class Format(ABC):
    """A finite set of numbers, each with a code of `bits` bits. `str` gives its text form."""

    bits: int

    @property
    @abstractmethod
    def largest(self) -> float:
        """The largest finite value."""

    @property
    @abstractmethod
    def smallest(self) -> float:
        """The smallest value above zero."""

    @property
    @abstractmethod
    def precision(self) -> int:
        """The greatest number of significant bits that a value has."""

    @property
    @abstractmethod
    def rule(self) -> Rule:
        """The function of `lutnet.numerics.rounding` that rounds to it, and its constants."""

    def round(self, x: Any, xp: Any = np) -> Any:
        """The nearest values of the format, as float64. A tie goes to the even code."""
        function, constants = self.rule
        with np.errstate(all="ignore"):
            return function(xp.asarray(x, dtype=xp.float64), constants, xp)

    def encode(self, x: Any, xp: Any = np) -> Any:
        """The int64 codes of `x` once rounded, sign-extended unless the format has no sign."""
        with np.errstate(all="ignore"):
            return self._encode(self.round(x, xp), xp)

    def decode(self, codes: Any, xp: Any = np) -> Any:
        """The values of codes, of which only the low `bits` bits are read."""
        with np.errstate(all="ignore"):
            return self._decode(self._extend(xp.asarray(codes, dtype=xp.int64)), xp)

    def codes(self) -> NDArray[np.int64]:
        """Every code, in the order of their bit patterns."""
        if self.bits > _MOST_LISTED_BITS:
            raise LutnetError(f"{self} has too many codes to list: over {_MOST_LISTED_BITS} bits.")
        return self._extend(np.arange(1 << self.bits))

    def _check(self, field: str, what: str, low: int, high: int) -> None:
        value = getattr(self, field)
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise LutnetError(f"{what} must be a whole number from {low} to {high}, not {value!r}.")
        object.__setattr__(self, field, int(value))  # NumPy's integers would overflow.

    def _extend(self, codes: Any) -> Any:
        return codes << (64 - self.bits) >> (64 - self.bits)

    @abstractmethod
    def _encode(self, values: Any, xp: Any) -> Any: ...

    @abstractmethod
    def _decode(self, codes: Any, xp: Any) -> Any: ...


@dataclass(frozen=True)
class Fixed(Format):
    """An integer of `bits` bits, the sign among them, times 2^-`fraction`. Overflow saturates."""

    bits: int
    fraction: int
    signed: bool = True

    def __post_init__(self) -> None:
        self._check("bits", "The width of a fixed-point number", 1 + self.signed, 53)
        self._check("fraction", "The fraction bits of a fixed-point number", -512, 512)

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}fixed({self.bits},{self.fraction})"

    @property
    def largest(self) -> float:
        return (2 ** (self.bits - self.signed) - 1) * self.smallest

    @property
    def smallest(self) -> float:
        return 2.0**-self.fraction

    @property
    def precision(self) -> int:
        return self.bits - self.signed

    @property
    def rule(self) -> Rule:
        lowest = -self.largest - self.smallest if self.signed else 0.0
        return rounding.to_fixed, (self.smallest, lowest, self.largest)

    def _extend(self, codes: Any) -> Any:
        return super()._extend(codes) if self.signed else codes & ((1 << self.bits) - 1)

    def _encode(self, values: Any, xp: Any) -> Any:
        if xp.isnan(values).any():
            raise LutnetError(f"{self} has no code for NaN.")
        return xp.asarray(values / self.smallest, dtype=xp.int64)

    def _decode(self, codes: Any, xp: Any) -> Any:
        return xp.asarray(codes, dtype=xp.float64) * self.smallest


@dataclass(frozen=True)
class Float(Format):
    """A float laid out as in IEEE 754, with subnormals. `mantissa` leaves out the hidden bit.

    A `finite` float, such as OCP's E4M3, has no infinity. Its top exponent holds numbers, save
    one NaN with every bit set, and overflow saturates.
    """

    exponent: int
    mantissa: int
    finite: bool = False

    def __post_init__(self) -> None:
        self._check("exponent", "The exponent bits of a float", 2, 11 - self.finite)
        self._check("mantissa", "The mantissa bits of a float", 1, FRACTION_BITS)
        object.__setattr__(self, "bits", 1 + self.exponent + self.mantissa)

    def __str__(self) -> str:
        return f"float({self.exponent},{self.mantissa}{',finite' if self.finite else ''})"

    @property
    def bias(self) -> int:
        return 2 ** (self.exponent - 1) - 1

    @property
    def largest(self) -> float:
        return (2 - 2.0 ** (self.finite - self.mantissa)) * 2.0 ** (self.bias + self.finite)

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def smallest(self) -> float:
        return self.smallest_normal * 2.0**-self.mantissa

    @property
    def precision(self) -> int:
        return self.mantissa + 1

    @property
    def rule(self) -> Rule:
        binades = self.smallest_normal, 2.0 ** (self.bias + self.finite)
        overflow = self.largest if self.finite else math.inf
        return rounding.to_float, (2.0**-self.mantissa, *binades, self.largest, overflow)

    @property
    def _special_codes(self) -> tuple[int, int]:
        """The least code past the finite ones, and that with every bit but the sign set."""
        nan = (1 << (self.bits - 1)) - 1
        return nan if self.finite else nan >> self.mantissa << self.mantissa, nan

    def _encode(self, values: Any, xp: Any) -> Any:
        (infinity, nan), size = self._special_codes, abs(values)
        power = rounding.binade(size, self.smallest_normal, self.largest, xp)
        below = ((power.view(xp.int64) - ONE) >> FRACTION_BITS) + self.bias - 1
        steps = xp.asarray(size / power * 2.0**self.mantissa, dtype=xp.int64)
        codes = xp.where(xp.isinf(values), infinity, (below << self.mantissa) + steps)
        return xp.where(xp.isnan(values), nan, xp.where(xp.signbit(values), codes | ~nan, codes))

    def _decode(self, codes: Any, xp: Any) -> Any:
        infinity, nan = self._special_codes
        size = codes & nan
        below = xp.clip((size >> self.mantissa) - 1, 0, None)
        power = (((below + 1 - self.bias) << FRACTION_BITS) + ONE).view(xp.float64)
        steps = xp.asarray(size - (below << self.mantissa), dtype=xp.float64)
        values = xp.where(size == infinity, math.inf, steps * 2.0**-self.mantissa * power)
        values = xp.where((size > infinity) | (size == nan), math.nan, values)
        return xp.where(codes < 0, -values, values)


@dataclass(frozen=True)
class Posit(Format):
    """posit(`bits`, `es`), in which useed is 2^(2^es). NaN stands for NaR.

    As the posit standard has it, the bit string is what is rounded, and nothing finite rounds to
    zero or to NaR.
    """

    bits: int
    es: int

    def __post_init__(self) -> None:
        self._check("bits", "The width of a posit", 2, 32)
        self._check("es", "The exponent bits of a posit", 0, 5)

    def __str__(self) -> str:
        return f"posit({self.bits},{self.es})"

    @property
    def largest(self) -> float:
        return 2.0 ** ((self.bits - 2) << self.es)

    @property
    def smallest(self) -> float:
        return 1 / self.largest

    @property
    def nar(self) -> int:
        """The code of NaR, which is the most negative one."""
        return -(1 << (self.bits - 1))

    @property
    def precision(self) -> int:
        return max(1, self.bits - 2 - self.es)

    @property
    def rule(self) -> Rule:
        return rounding.to_posit, (self.bits, self.es, self.largest)

    def _encode(self, values: Any, xp: Any) -> Any:
        fields, regime, room = rounding.posit_fields(xp.nan_to_num(values), self.rule[1], xp)
        run = 1 << (self.bits - 2 - abs(regime))
        tail = (fields >> (FRACTION_BITS + self.es - room)) & ((1 << room) - 1)
        size = xp.where(values == 0, 0, xp.where(regime < 0, run, -self.nar - run) + tail)
        return xp.where(xp.isnan(values), self.nar, xp.where(values < 0, -size, size))

    def _decode(self, codes: Any, xp: Any) -> Any:
        size, point = abs(codes), FRACTION_BITS + self.es
        large = size >= 1 << (self.bits - 2)
        # The highest bit that is set, once a run of ones is inverted, ends the regime.
        ended = xp.asarray(xp.where(large, ~self.nar - size, size), dtype=xp.float64)
        room = xp.clip((ended.view(xp.int64) - ONE) >> FRACTION_BITS, -1, None)
        regime = xp.where(large, self.bits - 3 - room, room + 2 - self.bits)
        room = xp.clip(room, 0, None)
        tail = (size & ((1 << room) - 1)) << (point - room)
        values = ((regime << point) + tail + ONE).view(xp.float64)
        return xp.where(codes == self.nar, math.nan, values * xp.sign(codes))


NAMED = {
    "float64": Float(11, 52),
    "float32": Float(8, 23),
    "tf32": Float(8, 10),
    "float16": Float(5, 10),
    "bfloat16": Float(8, 7),
    "e5m2": Float(5, 2),
    "e4m3": Float(4, 3, finite=True),
}
SPELLINGS = (
    "fixed(BITS,FRACTION), ufixed(BITS,FRACTION), float(EXPONENT,MANTISSA), posit(BITS,ES), "
    + ", ".join(NAMED)
)


def parse_format(text: "str | Format") -> Format:
    """The format that `text` names. `posit:8:0` is `posit(8,0)` with no need of shell quotes.

    `fixed(BITS,FRACTION)` and `ufixed(BITS,FRACTION)` have up to 53 bits.
    `float(EXPONENT,MANTISSA)` has 2 to 11 and 1 to 52 bits, and `float(EXPONENT,MANTISSA,finite)`
    has no infinity. `posit(BITS,ES)` has 2 to 32 bits and an ES of 0 to 5. The names float64,
    float32, tf32, float16, bfloat16, e5m2 and e4m3 are known too.

    Every format has the methods `round`, `encode`, `decode` and `codes`. Values are held as
    float64, and round to the nearest, with ties to the even code.
    """
    if isinstance(text, Format):
        return text
    plain = str(text).strip().lower()
    if plain in NAMED:
        return NAMED[plain]
    shape = r"([a-z]+)\s*[(:<]?\s*(\d{1,9})\s*[,:]\s*(-?\d{1,9})\s*([,:]\s*finite)?\s*[)>]?"
    if found := re.fullmatch(shape, plain):
        kind, first, second, finite = found[1], int(found[2]), int(found[3]), bool(found[4])
        if kind == "float":
            return Float(first, second, finite)
        if kind == "posit" and not finite:
            return Posit(first, second)
        if kind in ("fixed", "ufixed") and not finite:
            return Fixed(first, second, signed=kind == "fixed")
    raise LutnetError(f"{text!r} is not a number format; write one of {SPELLINGS}.")
