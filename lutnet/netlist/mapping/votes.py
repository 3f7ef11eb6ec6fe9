"""Lets the LUT of a node that feeds a sum act as a full adder too.

One position of a carry chain adds a wire and its carry in to a function of five inputs. So a node
of at most five inputs, which only a sum reads, removes a bit from the heap at no cost. Two nodes
that have five inputs between them do the same. This saves area only if the carry out can leave
through a latch.
"""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from lutnet.boolean.functions import Function, literal
from lutnet.netlist.mapping.cells import BuiltCounter
from lutnet.netlist.mapping.counters import Heights
from lutnet.netlist.mapping.logic import Logic

Heap = list[list[Function]]
"""The bits of each column, earliest first."""

_CHOICES = 3
"""How many adder counts are tried besides 0, since some heap sizes suit the counters better."""
_LONGEST_RUN = 3
"""A pair passes one wire on to the next pair, so this bounds the depth that pairs add."""


class _Host(NamedTuple):
    """One or two nodes whose LUT would also be an adder, and the extra LUT cost of that."""

    extra: float
    bits: tuple[Function, ...]


def absorb_votes(logic: Logic, heap: Heap, area: Callable[[Heights], float]) -> None:
    """Replace bits of `heap` by the outputs of such adders, wherever that lowers `area`.

    Carries out of the last column are dropped.
    """
    if logic.goal != "area" or not logic.family.chain.in_blocks or not logic.strategy.latches:
        return
    # A bit whose weight puts it in several columns needs its own LUT in any case.
    uses = Counter(bit for column in heap for bit in column)
    for place, column in enumerate(heap):
        if not (hosts := _hosts(logic, [bit for bit in column if uses[bit] == 1], len(column))):
            continue
        areas = {}
        for count in {0, *range(len(hosts), 0, -1)[:_CHOICES]}:
            heights = [len(bits) for bits in heap] + [0]
            heights[place] -= 2 * count
            heights[place + 1] += count
            areas[count] = area(tuple(heights[:-1])) + sum(host.extra for host in hosts[:count])
        hosts = hosts[: min(sorted(areas), key=areas.__getitem__)]
        hosted = {bit for host in hosts for bit in host.bits}
        column[:] = [bit for bit in column if bit not in hosted]
        for host in hosts:
            wires = [column.pop(0) for _ in range(3 - len(host.bits))]
            total, carry = _add(logic, host, wires)
            logic.counts.append(BuiltCounter(place, [[*wires, *host.bits]], [total, carry]))
            insort(column, total, key=logic.level)
            if place + 1 < len(heap):
                insort(heap[place + 1], carry, key=logic.level)


def _hosts(logic: Logic, votes: list[Function], height: int) -> list[_Host]:
    """The cheapest hosts first, as many as the column has other bits to feed their adders."""
    family = logic.family
    by_inputs: dict[frozenset[int], list[Function]] = defaultdict(list)
    for bit in votes:
        if (function := logic.inlined(bit)) and family.chain.fits(literal(0), function):
            by_inputs[frozenset(function.inputs)].append(bit)
    offers = []
    for inputs, bits in by_inputs.items():
        while family.dual_inputs and len(bits) > 1:
            offers.append(_Host(0, (bits.pop(), bits.pop())))
        if bits and not (family.dual_inputs and logic.has_twin(bits[0])):
            offers += [_Host(1 - family.share(len(inputs)), (bit,)) for bit in bits]
    hosts = []
    wires, pairs, singles = height, 0, 0
    for host in sorted(offers, key=lambda host: (host.extra, -len(host.bits))):
        wires -= len(host.bits)
        pairs, singles = pairs + (len(host.bits) == 2), singles + (len(host.bits) == 1)
        if wires <= singles or pairs > _LONGEST_RUN * wires or host.extra > 0.3:
            break
        hosts.append(host)
    return hosts


def _add(logic: Logic, host: _Host, wires: list[Function]) -> list[Function]:
    *others, carry_in = wires
    left, right = others + [logic.inlined(bit) or bit for bit in host.bits]
    logic.taken_over.update(bit.inputs[0] for bit in host.bits)
    # The LUT still counts towards the node's layer in the area report.
    with logic.in_layer(logic.private[host.bits[0].inputs[0]].layer):
        return logic.adder([left], [right], carry_in)
