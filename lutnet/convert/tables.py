"""An activation's table: whole, or where that is cheaper, as a sum of small ones.

The sum is known as a multipartite table. The top address bits pick a segment and its base value.
Each group of low bits adds an offset along the segment's slope. The less significant the group, the
more segments can share one slope. The chosen table is checked on every address.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from lutnet.errors import LutnetError
from lutnet.netlist.nodes import MAX_ADDRESS_BITS, MAX_LUT_INPUTS
from lutnet.numerics import graph as g
from lutnet.numerics.fixed import MOST_NEAREST_FRACTION, in_steps
from lutnet.numerics.intervals import curve

_MOST_SPLIT_BITS = 22

_GROUP_BITS = (1, 2, 3, 4)
# The approximation error allowed, in output steps. The total must stay under 1, of which rounding
# the result takes 1/2 and rounding the entries 1/8.
_ROOM = 3 / 8


class Piece(NamedTuple):
    fields: list[range]
    """The runs of address bits that it reads, the lowest first."""
    entries: np.ndarray

    @property
    def pins(self) -> list[int]:
        return [pin for field in self.fields for pin in field]

    @property
    def bits(self) -> int:
        return max(1, int(np.ptp(self.entries)).bit_length())


class SplitTable(NamedTuple):
    """The sum of an entry from each piece, shifted right."""

    pieces: list[Piece]
    shift: int = 0

    @property
    def cost(self) -> float:
        """Roughly its LUTs: those that hold each bit of a piece, and one that adds it."""
        if any(len(piece.pins) > MAX_ADDRESS_BITS for piece in self.pieces):
            return np.inf
        adding = len(self.pieces) > 1
        return sum(
            piece.bits * (max(1, len(piece.entries) >> MAX_LUT_INPUTS) + adding)
            for piece in self.pieces
        )

    def at_each_address(self) -> np.ndarray:
        axes = range(max(piece.pins[-1] for piece in self.pieces), -1, -1)
        total = np.zeros((), np.int64)
        for piece in self.pieces:
            total = total + piece.entries.reshape([1 + (axis in piece.pins) for axis in axes])
        return total.ravel() >> self.shift


def table_of(op: g.Nonlinearity, low: int, high: int, before: int, fraction: int) -> SplitTable:
    """The table in steps of 2^-fraction, for inputs of `low` (address 0) to `high` times
    2^-before."""
    width, reached = max(1, (high - low).bit_length()), slice(high - low + 1)
    if width <= _MOST_SPLIT_BITS:
        values = np.ldexp(curve(op, np.ldexp(low + np.arange(2.0**width), -before)), fraction)
        nearest = np.pad(in_steps(values[reached], 0), (0, len(values) - reached.stop), "edge")
        whole = SplitTable([Piece([range(width)], nearest.astype(np.int64))])
        splits = _splits(values) if fraction > MOST_NEAREST_FRACTION else ()
        for table in sorted([whole, *splits], key=lambda table: table.cost):
            error = np.abs(table.at_each_address() - values)[reached].max()
            if error < 1 and table.cost < np.inf:
                return table
    raise LutnetError(
        f"The table for {op.name!r} would need {width} address bits, which is too many. "
        "Allow a larger error, or use shorter words or a smaller box."
    )


def _splits(values: np.ndarray) -> Iterator[SplitTable]:
    width = len(values).bit_length() - 1
    for low, size in product(range(max(1, width - MAX_ADDRESS_BITS), width), _GROUP_BITS):
        rows, last = values.reshape(-1, 1 << low), (1 << low) - 1
        first, middle = rows[:, 0], (last + 1) // 2
        slope = (rows[:, last] - first) / last
        # Shifting a segment's straight line by half its error at the midpoint halves the worst
        # error.
        lift = (rows[:, middle] - first - slope * middle) / 2
        if (room := _ROOM - np.abs(lift).max()) <= 0:
            return
        groups = [range(start, min(start + size, low)) for start in range(0, low, size)]
        top = range(low, width)
        pieces = [Piece([top], first + lift + slope * last / 2 + 0.5)]
        pieces += [_offsets(group, top, slope, room / len(groups)) for group in groups]
        shift = (4 * len(pieces) - 1).bit_length()
        scaled = (np.rint(np.ldexp(piece.entries, shift)).astype(np.int64) for piece in pieces)
        yield SplitTable(
            [Piece(p.fields, each) for p, each in zip(pieces, scaled, strict=True)], shift
        )


def _offsets(group: range, top: range, slope: np.ndarray, room: float) -> Piece:
    """The offsets that a group of bits adds, centred on 0.

    Segments share a slope as far as that keeps the error within `room`.
    """
    reach = np.ldexp(np.arange(1 << len(group)) - ((1 << len(group)) - 1) / 2, group.start)
    least = most = slope
    shared = 0
    while len(least) > 1:
        wider = np.minimum(least[::2], least[1::2]), np.maximum(most[::2], most[1::2])
        if (wider[1] - wider[0]).max() / 2 * reach[-1] > room:
            break
        (least, most), shared = wider, shared + 1
    return Piece(
        [field for field in (group, top[shared:]) if field],
        np.outer((least + most) / 2, reach).ravel(),
    )
