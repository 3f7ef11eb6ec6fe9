"""A Network as a Circuit of textbook adders and comparators.

This is the fast form of the definition, and the reference for verification. It must not use the
mapper's arithmetic plan, or a fault in the plan would appear on both sides of the check.
"""

from collections.abc import Sequence

from lutnet.boolean.arithmetic import CHOOSE, add, constant, exceeds, rom
from lutnet.boolean.circuit import ZERO, CircuitBuilder, Nets
from lutnet.netlist.network import Netlist
from lutnet.netlist.nodes import (
    Argmax,
    Bit,
    BitSlice,
    Delay,
    Lut,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)


def build_network(builder: CircuitBuilder, netlist: Netlist, x: Nets) -> list[Nets]:
    """The bits of every value, each as wide as its range, given the bits of port `x`.

    Of a model of a signal, only the values before the moving sums are built.
    """
    bits = iter(x)
    values = [tuple(next(bits) for _ in range(word.width)) for word in netlist.input_ranges]
    for number, _, node in netlist.numbered():
        sources = [values[each] for each in node.sources]
        values.append(() if number in netlist.summed else build_in(builder, netlist, node, sources))
    return values


def build_in(builder: CircuitBuilder, netlist: Netlist, node: Node, sources: list[Nets]) -> Nets:
    """The bits of a node of `netlist`. A delay is registers, which take one sample a clock."""
    if not isinstance(node, Delay):
        return build_node(builder, node, sources, [netlist.ranges[each] for each in node.sources])
    bits, rest = sources[0], netlist.at_rest[node.sources[0]]
    for _ in range(node.samples):
        bits = tuple(builder.register(bit, rest >> place & 1) for place, bit in enumerate(bits))
    return bits


def build_node(
    builder: CircuitBuilder, node: Node, sources: Sequence[Nets], ranges: Sequence[ValueRange]
) -> Nets:
    """The bits of any node but a delay, given the bits and the range of each source."""
    match node:
        case Bit() | BitSlice():
            end = node.position + node.value_range(ranges).width
            return _extend(sources[0], ranges[0], end)[node.position : end]
        case WordTable():
            words = zip(sources, ranges, node.widths, strict=True)
            address = [bit for word in words for bit in _extend(*word)[: word[2]]]
            return rom(builder, tuple(address), node.entries, node.value_range(ranges).width)
        case Lut():
            return (builder.gate([bits[0] for bits in sources], node.table),)
        case Threshold():
            limit = min(max(node.at_least - 1, ranges[0].low - 1), ranges[0].high)
            width = ranges[0].width + 2
            value = _extend(sources[0], ranges[0], width)
            return (exceeds(builder, value, constant(limit, width)),)
        case Sum():
            terms = [bit for bits in sources for bit in bits]
            width = node.value_range(ranges).width
            return add(builder, terms, bit_weights(node, ranges), node.bias, width)
        case Argmax():
            width = 1 + max(value_range.width for value_range in ranges)
            scores = [_extend(*word, width) for word in zip(sources, ranges, strict=True)]
            return _argmax(builder, scores, node.value_range(ranges).width)
    raise TypeError(f"no plain circuit is defined for a {type(node).__name__} node")


def bit_weights(node: Sum, ranges: Sequence[ValueRange]) -> list[int]:
    """What each bit of each source adds to the sum. A sign bit counts negatively."""
    return [
        (-weight if value_range.signed and place == value_range.width - 1 else weight) << place
        for weight, value_range in zip(node.weights, ranges, strict=True)
        for place in range(value_range.width)
    ]


def add_constant(
    builder: CircuitBuilder, bits: Nets, value_range: ValueRange, number: int, width: int
) -> Nets:
    """The low `width` bits of `number` plus the value that has these `bits` and this `range`."""
    bits = _extend(bits, value_range, width)[:width]
    if not number:
        return bits
    return add(builder, bits, [1 << position for position in range(width)], number, width)


def _extend(bits: Nets, value_range: ValueRange, width: int) -> Nets:
    return bits + (bits[-1] if value_range.signed else ZERO,) * (width - len(bits))


def _argmax(builder: CircuitBuilder, scores: Sequence[Nets], width: int) -> Nets:
    best = constant(0, width) + scores[0]
    for position, score in enumerate(scores[1:], 1):
        wins = exceeds(builder, score, best[width:])
        pairs = zip(best, constant(position, width) + score, strict=True)
        best = tuple(builder.gate((old, new, wins), CHOOSE) for old, new in pairs)
    return best[:width]
