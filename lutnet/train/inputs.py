"""What a recipe may say about the input words."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lutnet.budget import MAX_LUTS
from lutnet.data.quantisers import MAX_WORD_BITS
from lutnet.record import Record

Scheme = Literal["fixed", "range", "quantile"]
_Length = Annotated[int, Field(ge=1, le=MAX_LUTS)]


class Inputs(Record):
    """How features become words, and words become the bits that the first layer reads."""

    coding: Scheme | None = None
    """`fixed` takes whole numbers and fixed-point words as they are. `range` needs each number
    scaled off the chip, and `quantile` needs its rank. By default it is `fixed`, unless `bits` or
    `range` is given."""
    bits: int | None = Field(default=None, ge=1, le=MAX_WORD_BITS)
    """The width of every scaled word; by default, as much as the design reads. With `fixed`, the
    bits of each word that a first layer may read directly."""
    range: tuple[float, float] | None = None
    """The values that a scaled word covers, in equal steps; others saturate. By default it is the
    range of the data, less far outliers."""
    comparators: int | None = Field(default=None, ge=0, le=255)
    """The most comparators on offer for one word; 0 leaves raw bits alone. By default it follows
    from the number of features, and is 0 for bright strokes on a black ground."""
    sums: int | None = Field(default=None, ge=0, le=64)
    """The most sums or differences of two whole words that a LUT network may read as further
    words. The teacher shows which are worth their adders. By default it is 12."""
    shape: tuple[_Length, ...] | None = Field(default=None, min_length=2, max_length=3)
    """Read the features as signals, [channels, length], or images, [channels, height, width]. By
    default they have the shape of the data."""

    @property
    def scheme(self) -> Scheme:
        """The coding that applies."""
        return self.coding or ("range" if self.bits or self.range else "fixed")

    @model_validator(mode="after")
    def _range_suits(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError(f"range must rise, and {list(self.range)} does not")
        return self
