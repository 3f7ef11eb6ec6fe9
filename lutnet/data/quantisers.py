"""How the value of a feature becomes an input word."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from lutnet.record import Record

MAX_WORD_BITS = 32
MAX_FRACTION_BITS = 900
"""Within this limit, any word times its step is an exact double."""


class _Quantiser(Record):
    name: str
    bits: int = Field(ge=1, le=MAX_WORD_BITS)
    missing: int = 0
    """The code of a missing value."""

    @property
    def value_range(self) -> tuple[int, int]:
        """The least and the greatest word."""
        return 0, (1 << self.bits) - 1


class _Unsigned(_Quantiser):
    signed: ClassVar[bool] = False


class FixedWord(_Quantiser):
    """A fixed-point number: `value * 2**fraction`, made whole and saturating at both ends.

    `ap_fixed<12,4>` is
    `FixedWord(bits=12, signed=True, fraction=8, rounding="truncate")`.
    """

    kind: Literal["fixed"] = "fixed"
    signed: bool = False
    """Whether the word is in two's complement. Its sign is one of its `bits`."""
    fraction: int = Field(default=0, ge=-MAX_FRACTION_BITS, le=MAX_FRACTION_BITS)
    """The bits after the binary point. With -2, for example, the word counts fours."""
    rounding: Literal["nearest", "truncate"] = "nearest"
    """To the nearest word, where a tie goes up; or down, towards minus infinity."""
    is_threshold: Literal[True] | None = None
    """Set if the word is the decision threshold and not a feature. It is then the last input word,
    and `missing` holds the threshold that training chose."""

    @property
    def value_range(self) -> tuple[int, int]:
        low = -(1 << self.bits - 1) if self.signed else 0
        return low, low + (1 << self.bits) - 1

    @property
    def step(self) -> float:
        """What the lowest bit is worth."""
        return 2.0**-self.fraction


class Range(_Unsigned):
    """A number on a plain scale: `floor((value - low) / step)`, saturating at both ends."""

    kind: Literal["range"] = "range"
    low: float
    step: float = Field(gt=0)


class Quantiles(_Unsigned):
    """A number by rank: how many of the ascending `edges` it reaches."""

    kind: Literal["quantiles"] = "quantiles"
    edges: tuple[float, ...]


class Categories(_Unsigned):
    """A category by its entry in `codes`. One that is not listed counts as missing."""

    kind: Literal["categories"] = "categories"
    codes: dict[str, int]


Quantiser = Annotated[FixedWord | Range | Quantiles | Categories, Field(discriminator="kind")]
