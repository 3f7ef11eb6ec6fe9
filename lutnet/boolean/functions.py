"""Small Boolean functions of numbered nets: the algebra that the passes and the mapper share."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from lutnet.boolean.arithmetic import CHOOSE, COPY, MAJORITY
from lutnet.boolean.table import column, compose, support


class Function(NamedTuple):
    """Bit `i` of `table`, where `inputs[0]` is bit 0 of `i`. It depends on each of its inputs.

    With no input it is a constant, and with one it is a literal: a net or its complement.
    """

    inputs: tuple[int, ...]
    table: int

    def __invert__(self) -> "Function":
        return Function(self.inputs, self.table ^ (1 << (1 << len(self.inputs))) - 1)

    @property
    def is_wire(self) -> bool:
        """Whether it needs no logic: a constant, or a net as it is."""
        return not self.inputs or (len(self.inputs) == 1 and self.table == COPY)

    def over(self, nets: Sequence[int]) -> int:
        """The table when its inputs are `nets`, which must include the present ones."""
        columns = [column(nets.index(net), len(nets)) for net in self.inputs]
        return compose(self.table, columns, (1 << (1 << len(nets))) - 1)

    def substitute(self, net: int, function: "Function") -> "Function":
        if net not in self.inputs:
            return self
        return apply(self.table, [function if old == net else literal(old) for old in self.inputs])


FALSE, TRUE = Function((), 0), Function((), 1)


def literal(net: int) -> Function:
    return Function((net,), COPY)


def constant_bits(value: int, width: int) -> list[Function]:
    return [TRUE if value >> position & 1 else FALSE for position in range(width)]


def nets_of(*functions: Function) -> tuple[int, ...]:
    """The distinct inputs of `functions`, in order of first use."""
    return tuple(dict.fromkeys([net for function in functions for net in function.inputs]))


def apply(table: int, arguments: Sequence[Function]) -> Function:
    """`table` of `arguments`, as one function of the nets that still matter."""
    nets = [inputs[0] for inputs, bits in arguments if bits == COPY and len(inputs) == 1]
    if len(set(nets)) == len(arguments) == len(support(table, len(arguments))):
        return Function(tuple(nets), table)
    places: dict[int, int] = {}
    shapes = tuple(
        (tuple([places.setdefault(net, len(places)) for net in inputs]), bits)
        for inputs, bits in arguments
    )
    used, table = _apply_to_places(table, shapes, len(places))
    nets = list(places)
    return Function(tuple([nets[place] for place in used]), table)


@lru_cache(maxsize=1 << 16)
def _apply_to_places(
    table: int, shapes: tuple[tuple[tuple[int, ...], int], ...], count: int
) -> tuple[list[int], int]:
    columns = [Function(*shape).over(range(count)) for shape in shapes]
    table = compose(table, columns, (1 << (1 << count)) - 1)
    used = support(table, count)
    if len(used) < count:
        columns = [column(used.index(p), len(used)) if p in used else 0 for p in range(count)]
        table = compose(table, columns, (1 << (1 << len(used))) - 1)
    return used, table


def mux(select: Function, if_false: Function, if_true: Function) -> Function:
    return apply(CHOOSE, (if_false, if_true, select))


def majority(first: Function, second: Function, third: Function) -> Function:
    return apply(MAJORITY, (first, second, third))


class Catalogue:
    """Remembers which net computes which function, whatever its order of inputs or polarity."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[tuple[int, ...], dict[int, int]]] = {}

    def count(self, inputs: Sequence[int]) -> int:
        """How many nets compute functions of just these inputs."""
        return len(self._entries[frozenset(inputs)][1])

    def share(self, function: Function, net: int) -> Function:
        """A literal that equals `function`: an earlier net if one matches, or else `net`."""
        order, nets = self._entries.setdefault(frozenset(function.inputs), (function.inputs, {}))
        if function.inputs != order:
            function = Function(order, function.over(order))
        if nets and (complement := (~function).table) in nets:
            return ~literal(nets[complement])
        return literal(nets.setdefault(function.table, net))
