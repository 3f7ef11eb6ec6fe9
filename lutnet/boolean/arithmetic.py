"""Textbook logic in a CircuitBuilder: wide gates and tables, adders and comparators."""

from collections import deque
from collections.abc import Iterable, Sequence

from lutnet.boolean.circuit import MAX_GATE_INPUTS, ONE, ZERO, CircuitBuilder, Nets
from lutnet.boolean.table import TruthTable

COPY, NOT, AND, OR, XOR = 0b10, 0b01, 0b1000, 0b1110, 0b0110
PARITY = TruthTable.of(3, lambda a, b, c: a ^ b ^ c).bits
MAJORITY = TruthTable.of(3, lambda a, b, c: a + b + c >= 2).bits
EXCEEDS = TruthTable.of(3, lambda a, b, so_far: so_far if a == b else a).bits
CHOOSE = TruthTable.of(3, lambda low, high, select: high if select else low).bits


def constant(number: int, width: int) -> Nets:
    return tuple(ONE if number >> position & 1 else ZERO for position in range(width))


def any_of(builder: CircuitBuilder, nets: Iterable[int]) -> int:
    result = ZERO
    for net in nets:
        result = builder.gate((result, net), OR)
    return result


def equals(builder: CircuitBuilder, nets: Nets, number: int) -> int:
    result, step = ONE, MAX_GATE_INPUTS - 1
    for first in range(0, len(nets), step):
        part = nets[first : first + step]
        row = (number >> first) % (1 << len(part))
        result = builder.gate((result, *part), 1 << 2 * row + 1)
    return result


def lookup(builder: CircuitBuilder, nets: Sequence[int], table: int) -> int:
    """Like `builder.gate`, but for any number of sources."""
    if table in (0, (1 << (1 << len(nets))) - 1):
        return ONE if table else ZERO
    if len(nets) <= MAX_GATE_INPUTS:
        return builder.gate(nets, table)
    half = 1 << len(nets) - 1
    low, high = table & (1 << half) - 1, table >> half
    if low == high:
        return lookup(builder, nets[:-1], low)
    halves = lookup(builder, nets[:-1], low), lookup(builder, nets[:-1], high)
    return builder.gate((*halves, nets[-1]), CHOOSE)


def rom(builder: CircuitBuilder, address: Nets, entries: Sequence[int], width: int) -> Nets:
    """The entry at `address`, or 0 past the last."""
    return tuple(lookup(builder, address, table) for table in columns_of(entries, width))


def columns_of(entries: Sequence[int], width: int) -> list[int]:
    """For each bit of the entries, its table."""
    return [
        int("".join("01"[entry >> position & 1] for entry in reversed(entries)), 2)
        for position in range(width)
    ]


def exceeds(builder: CircuitBuilder, left: Nets, right: Nets) -> int:
    """Whether `left > right`, both in two's complement."""
    result = ZERO
    for a, b in zip(left[:-1], right[:-1], strict=True):
        result = builder.gate((a, b, result), EXCEEDS)
    return builder.gate((right[-1], left[-1], result), EXCEEDS)


def at_most(builder: CircuitBuilder, nets: Nets, number: int) -> int:
    """Whether the unsigned `nets` are `number` or less."""
    if number >> len(nets):
        return ONE
    return exceeds(builder, constant(number + 1, len(nets) + 2), (*nets, ZERO, ZERO))


def add(
    builder: CircuitBuilder, bits: Sequence[int], weights: Sequence[int], bias: int, width: int
) -> Nets:
    """The low `width` bits of `bias` plus the weighted sum of `bits`."""
    columns: list[deque[int]] = [deque() for _ in range(width + 1)]
    bias += sum(weight for weight in weights if weight < 0)
    terms = [
        (bit if weight > 0 else builder.gate((bit,), NOT), abs(weight))
        for bit, weight in zip(bits, weights, strict=True)
    ]
    for bit, weight in [*terms, (ONE, bias % (1 << width))]:
        for position in range(min(width, weight.bit_length())):
            if weight >> position & 1:
                columns[position].append(bit)
    for position, column in enumerate(columns[:width]):
        while len(column) > 1:
            three = (column.popleft(), column.popleft(), column.popleft() if column else ZERO)
            column.append(builder.gate(three, PARITY))
            columns[position + 1].append(builder.gate(three, MAJORITY))
    return tuple(column[0] if column else ZERO for column in columns[:width])
