"""Builds weighted sums of bits, counter by counter, as their plan says."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from lutnet.boolean.functions import FALSE, TRUE, Function, apply, literal
from lutnet.netlist.mapping.cells import BuiltCounter
from lutnet.netlist.mapping.counters import Counter
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.mapping.plan import CounterPlan, plan_sum
from lutnet.netlist.mapping.votes import Heap, absorb_votes


class Terms(NamedTuple):
    """`offset` plus the weight of each literal that is 1. Weights are positive."""

    weights: dict[Function, int]
    offset: int

    @classmethod
    def of(cls, bits: Iterable[Function], weights: Iterable[int], offset: int) -> "Terms":
        """Collect literals and constants with weights of any sign, so that each net comes once."""
        by_net: dict[int, int] = defaultdict(int)
        for bit, weight in zip(bits, weights, strict=True):
            if bit.table & 1:
                offset, weight = offset + weight, -weight
            if bit.inputs:
                by_net[bit.inputs[0]] += weight
        return cls(
            {literal(net) if w > 0 else ~literal(net): abs(w) for net, w in by_net.items() if w},
            offset + sum(weight for weight in by_net.values() if weight < 0),
        )

    @property
    def greatest(self) -> int:
        return self.offset + sum(self.weights.values())


def total(logic: Logic, terms: Terms, width: int) -> list[Function]:
    """The low `width` bits of the sum, in two's complement."""
    constant = terms.offset % (1 << width)
    needed = min(width, (constant + sum(terms.weights.values())).bit_length())
    weighted, excess = _in_signed_digits(terms.weights.items(), needed)
    heap = _heap(logic, [*weighted, (TRUE, (constant - excess) % (1 << needed))], needed)
    if heap:
        _reduce(logic, heap)
    bits = [column[0] if column else FALSE for column in heap]
    return logic.derived(*bits, *[FALSE] * (width - needed))


def reaches(logic: Logic, terms: Terms, threshold: int) -> Function:
    """Whether the sum is `threshold` or more, without building the sum itself."""
    if not terms.offset < threshold <= terms.greatest:
        return TRUE if threshold <= terms.offset else FALSE
    threshold -= terms.offset
    # A weight above the threshold can be clipped to it without changing the result.
    weights = {bit: min(weight, threshold) for bit, weight in terms.weights.items()}
    unit = gcd(*weights.values())
    weighted = [(bit, weight // unit) for bit, weight in weights.items()]
    threshold = -(-threshold // unit)
    if len(weighted) > logic.family.lut_inputs:
        weighted, excess = _in_signed_digits(weighted)
        threshold += excess
        heap = _heap(logic, weighted, sum(weight for _, weight in weighted).bit_length())
        shift = _reduce(logic, heap, threshold).shift
        weighted, threshold = _weighted(heap), -(-threshold >> shift) << shift
    return logic.derived(logic.table(_reaches(weighted, threshold)))[0]


def signed_digits(number: int) -> tuple[int, int]:
    """`number` as `plus - minus`, with the fewest ones between them."""
    triple = 3 * number
    return (triple & ~number) >> 1, (number & ~triple) >> 1


def _in_signed_digits(
    weighted: Iterable[tuple[Function, int]], width: int | None = None
) -> tuple[list[tuple[Function, int]], int]:
    """Terms that put fewer bits on the heap, and the constant by which their sum is too large.

    For example, 7 times a bit is 8 times the bit, plus its complement, less 1.
    """
    terms, excess, mask = [], 0, -1 if width is None else (1 << width) - 1
    for bit, weight in weighted:
        plus, minus = (digits & mask for digits in signed_digits(weight & mask))
        if plus.bit_count() + minus.bit_count() < (weight & mask).bit_count():
            terms += [(bit, plus), (~bit, minus)]
            excess += minus
        else:
            terms.append((bit, weight))
    return terms, excess


def _heap(logic: Logic, weighted: Sequence[tuple[Function, int]], width: int) -> Heap:
    return [
        sorted((bit for bit, weight in weighted if weight >> place & 1), key=logic.level)
        for place in range(width)
    ]


def _reduce(logic: Logic, heap: Heap, threshold: int | None = None) -> CounterPlan:
    absorb_votes(
        logic, heap, lambda heights: plan_sum(logic.costs, logic.goal, heights, threshold).luts
    )
    plan = plan_sum(logic.costs, logic.goal, tuple(map(len, heap)), threshold)
    for column, counter in plan.steps:
        if counter.positions and not logic.has_chains:
            return _reduce(logic, heap, threshold)  # The rest is planned again, in tables.
        heap += [[] for _ in range(column + counter.width - len(heap))]
        taken = []
        for bits, count in zip(heap[column:], counter.takes, strict=False):
            taken.append(bits[:count])
            del bits[:count]
        outputs = count_bits(logic, counter, taken)
        logic.counts.append(BuiltCounter(column, taken, outputs, counter.constant, counter.dropped))
        for place, bit in enumerate(outputs, column + counter.dropped):
            insort(heap[place], bit, key=logic.level)
    return plan


def count_bits(logic: Logic, counter: Counter, taken: Heap) -> list[Function]:
    """Build one counter on the bits of each of its columns, and return its outputs."""
    if counter.positions:
        return _chain(logic, counter, taken)[counter.dropped : counter.width]
    weighted = _weighted(taken)
    places = range(counter.dropped, counter.width)
    return [logic.table(_digit(weighted, counter.constant, place)) for place in places]


def _chain(logic: Logic, counter: Counter, taken: Heap) -> list[Function]:
    """One bit of each column is the left addend, and the count of the others is the right one."""
    taken = taken + [[] for _ in range(counter.positions - len(taken))]
    # The carry in and the left addends cannot be inverted, unless the whole adder is.
    plain = _lacking(taken, plain=True) <= _lacking(taken, plain=False)
    taken = [sorted(bits, key=lambda bit: bit.is_wire == plain) for bits in taken]
    taken[0] += [TRUE] * counter.constant
    carry_in = taken[0].pop() if len(taken[0]) > 2 else FALSE
    top = counter.grouped - 1
    top_is_free = not taken[top]
    left = [bits.pop() if bits else FALSE for bits in taken]
    group = _weighted(taken[: counter.grouped])
    right = [_digit(group, 0, place) for place in range(counter.grouped)]
    if top_is_free and sum(weight for _, weight in group) >> counter.grouped:
        # The group's top digit can be 2, so it takes both addends of its position.
        left[top], right[top] = _reaches(group, 2 << top), _reaches(group, 1 << top)
    right += [bits.pop() if bits else FALSE for bits in taken[counter.grouped :]]
    return logic.adder(left, right, carry_in)


def _lacking(taken: Heap, *, plain: bool) -> int:
    """How many of the carry in and the left addends have no bit of this polarity to take."""
    return sum(
        max(0, min(len(bits), 1 if place else 2) - sum(bit.is_wire == plain for bit in bits))
        for place, bits in enumerate(taken)
    )


def _weighted(heap: Heap) -> list[tuple[Function, int]]:
    return [(bit, 1 << place) for place, bits in enumerate(heap) for bit in bits]


def _digit(weighted: Sequence[tuple[Function, int]], constant: int, place: int) -> Function:
    weighted = [(bit, weight) for bit, weight in weighted if weight >> place <= 1]
    table = _digit_table(tuple([weight for _, weight in weighted]), constant, place)
    return apply(table, [bit for bit, _ in weighted])


def _reaches(weighted: Sequence[tuple[Function, int]], threshold: int) -> Function:
    table = _reaches_table(tuple([weight for _, weight in weighted]), threshold)
    return apply(table, [bit for bit, _ in weighted])


@lru_cache(maxsize=1 << 12)
def _digit_table(weights: tuple[int, ...], constant: int, place: int) -> int:
    return sum((each + constant >> place & 1) << index for index, each in enumerate(_sums(weights)))


@lru_cache(maxsize=1 << 12)
def _reaches_table(weights: tuple[int, ...], threshold: int) -> int:
    return sum((each >= threshold) << index for index, each in enumerate(_sums(weights)))


def _sums(weights: Sequence[int]) -> list[int]:
    """The weighted sum at each index of a table."""
    sums = [0]
    for weight in weights:
        sums += [each + weight for each in sums]
    return sums
