"""Counters: the pieces from which sums are planned, and which of them a family offers.

A sum is a heap of bits in columns of weight 1, 2, 4 and so on. A counter takes some bits from
neighbouring columns and puts their total back in binary.
"""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, product
from typing import NamedTuple

from lutnet.targets.families import Family

Heights = tuple[int, ...]
TALLEST = 7
"""No counter takes more bits from a column."""
TABLE_COLUMNS = 4
"""Beyond this many columns, only a carry chain takes bits, and it takes two from each."""
_CHAIN_TIE_BREAK = 0.01


class Costs(NamedTuple):
    """A family, and what a plan may use of its carry chains and is charged for them."""

    family: Family
    whole_chains: bool = False
    """Count the extra cells at a chain's ends, and count its block as a logic level."""
    has_chains: bool = True
    scarce_chains: bool = False
    """A chain must save more than one LUT, since there are too few blocks for all."""
    exits: bool = False
    """A carry out takes a further position."""

    @property
    def chain_levels(self) -> int:
        return 1 + (self.whole_chains and self.family.chain.in_blocks)

    def chain_luts(self, positions: int, *, carry_in: bool, carry_out: bool) -> int:
        count = self.family.chain.placed if self.whole_chains else self.family.chain.luts
        positions += self.exits and carry_out
        return count(positions, carry_in=carry_in, carry_out=carry_out) + self.scarce_chains


class Counter(NamedTuple):
    """Gives bits `dropped` to `width - 1` of `constant` plus the weighted sum of its input bits."""

    takes: Heights
    """Bits taken from each column, from its lowest."""
    width: int
    positions: int = 0
    """The length of its carry chain; 0 if each output is a table."""
    grouped: int = 0
    """The first positions, whose LUTs together count a group of bits into one addend."""
    constant: int = 0
    dropped: int = 0
    """Low output bits that a comparison does not need. `constant` rounds so that they can go."""

    @property
    def removed(self) -> int:
        """The number of bits by which it shrinks the heap."""
        return sum(self.takes) - (self.width - self.dropped)

    def luts(self, costs: Costs) -> float:
        family = costs.family
        if self.positions:
            carry_in = self.takes[0] + self.constant > 2
            carry_out = self.width > self.positions
            luts = costs.chain_luts(self.positions, carry_in=carry_in, carry_out=carry_out)
            return luts + _CHAIN_TIE_BREAK
        reads = list(accumulate(self.takes))
        sizes = [reads[min(bit, len(reads) - 1)] for bit in range(self.dropped, self.width)]
        paired = [size for size in sizes if 1 < size <= family.dual_inputs]
        odd_one = family.share(paired[0]) if len(paired) % 2 else 0
        return len(paired) // 2 + odd_one + sum(size > max(1, family.dual_inputs) for size in sizes)


_luts = cache(Counter.luts)


def greatest(heights: Heights) -> int:
    return sum(height << place for place, height in enumerate(heights))


def offers(costs: Costs, heights: Heights, threshold: int | None) -> list[tuple[Counter, float]]:
    """The counters, with their LUTs, that are worth trying on the lowest column of a heap.

    With no `threshold`, outputs beyond the heap's columns are left out. With one, the heap is only
    compared with it, so a counter that empties the low columns drops their outputs.
    """
    counters = list(_tables(costs.family, heights[:TABLE_COLUMNS], threshold))
    if costs.has_chains:
        counters += _chains(costs.family, heights, threshold)
    if threshold is None:
        most = len(heights)
        counters = [each._replace(width=most) if each.width > most else each for each in counters]
    # Of counters with the same effect on the heap, the cheapest.
    best: dict[tuple[Heights, int, int], tuple[Counter, float]] = {}
    for luts, counter in sorted((_luts(counter, costs), counter) for counter in counters):
        effect = _trimmed(counter.takes), counter.width, counter.dropped
        empties = counter.takes[0] == heights[0]
        if counter.removed > 0 or (counter.removed == 0 and empties):
            best.setdefault(effect, (counter, luts))
    return list(best.values())


@cache
def _tables(family: Family, heights: Heights, threshold: int | None) -> list[Counter]:
    tables = []
    for takes in dict.fromkeys(tuple(map(min, shape, heights)) for shape in _shapes(family)):
        dropped = constant = 0
        if threshold is not None:
            while dropped < len(takes) and takes[dropped] == heights[dropped]:
                dropped += 1
            constant = -threshold % (1 << dropped)
        width = max(dropped, (greatest(takes) + constant).bit_length())
        # An output for a column that no carry reaches would only copy a bit.
        if takes[0] > 1 or dropped:
            tables.append(Counter(takes, width, constant=constant, dropped=dropped))
    return tables


@cache
def _shapes(family: Family) -> list[Heights]:
    """Ways to fill a LUT's inputs from neighbouring columns, and the half and full adders."""
    totals = {1, 2, 3, family.dual_inputs, family.lut_inputs}
    return [
        shape
        for shape in product(range(family.lut_inputs + 1), repeat=TABLE_COLUMNS)
        if shape[0] and sum(shape) in totals and _carries_reach(shape)
    ]


def _carries_reach(shape: Heights) -> bool:
    """Whether a carry can reach each used column. If not, two separate counters do better."""
    return all(
        greatest(shape[:place]) + 1 >> place for place in range(1, len(shape)) if shape[place]
    )


def _chains(family: Family, heights: Heights, threshold: int | None) -> Iterator[Counter]:
    if heights[0] < 2:
        return
    for atom in family.chain.atoms:
        grouped = min(len(atom), len(heights))
        for positions in range(max(grouped, family.chain.shortest), len(heights) + 1):
            takes = tuple(map(min, atom + (2,) * (positions - len(atom)), heights))
            if positions > grouped and not takes[-1]:
                break
            dropped = constant = 0
            if threshold is not None and takes[0] == heights[0] <= atom[0] - threshold % 2:
                dropped, constant = 1, threshold % 2
            width = (greatest(takes) + constant).bit_length()
            if positions <= width and (width <= positions + 1 or threshold is None):
                yield Counter(takes, width, positions, grouped, constant, dropped)


def _trimmed(heights: Heights) -> Heights:
    while heights and not heights[-1]:
        heights = heights[:-1]
    return heights
