"""The limits that a design must keep."""

from typing import Annotated

from pydantic import Field

from lutnet.record import Record

MAX_LUTS = 200_000
MAX_INPUT_BITS = 65_500
"""Amaranth numbers the input bits of a design in 16 bits, and needs a few numbers besides."""
Megahertz = Annotated[float, Field(ge=0.1, le=1000)]


class Budget(Record):
    """Limits on the whole design that is built. A limit that is None does not apply."""

    luts: int | None = Field(default=None, ge=0, le=MAX_LUTS)
    """The most LUTs that the whole design may take, counted as its footprint, which includes its
    carry chains, and on iCE40 the flip-flops that fill a logic cell alone. Without it, training
    chooses a size from the task, unless the recipe fixes the network."""
    depth: int | None = Field(default=None, ge=0)
    """The most levels of logic on any path between ports and registers."""
    latency: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The most nanoseconds from a sample to its result, by the family's delay model."""
    ram: int | None = Field(default=None, ge=0)
    """The most bits of block RAM, counted in whole blocks."""
    cycles: int | None = Field(default=None, ge=1)
    """The most clocks for one sample. The design is folded as far as that allows. With `luts`,
    pictures that have a clock for each pixel get a convolutional network."""
