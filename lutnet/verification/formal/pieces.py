"""The steps of which a proof of nodes is made: small equalities between values on nets."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lutnet.boolean.arithmetic import AND
from lutnet.boolean.circuit import ONE, ZERO
from lutnet.boolean.functions import Function
from lutnet.boolean.graph import FALSE, TRUE, GateGraph, Literals
from lutnet.boolean.windows import Pair, equal, window
from lutnet.netlist.mapping.cells import (
    FIRST_INPUT,
)
from lutnet.netlist.nodes import (
    BIT,
    ValueRange,
)
from lutnet.verification.formal.sums import add_up, reaches


class UnprovedError(Exception):
    """A piece could not be proved. The argument names it."""


class Proved(NamedTuple):
    """A value of the Network, proved to be `offset` plus `bits` read as an unsigned number."""

    bits: Sequence[Function]
    offset: int
    value_range: ValueRange


class PieceProof:
    """What has been proved so far in `graph`, with `x` as the bits of the input port."""

    def __init__(self, graph: GateGraph, x: Literals, deadline: float) -> None:
        self.pieces = 0
        self.literals = {ZERO: FALSE, ONE: TRUE, **dict(enumerate(x, FIRST_INPUT))}
        """The graph's literal for each net."""
        self.names: dict[int, str] = {}
        """What each net is a part of."""
        self._graph, self._deadline = graph, deadline
        self._values: dict[int, Proved] = {}
        self._named: set[int] = set()
        self._piece = ""

    def _prove_on(
        self, values: Sequence[Proved], got: Sequence[int], wanted: Sequence[int]
    ) -> None:
        """Prove that `got` equals `wanted` whenever all `values` are within their ranges."""
        graph, valid, cut = self._graph, TRUE, []
        for value in values:
            bits = list(map(self._literal, value.bits))
            low, high = (limit - value.offset for limit in value.value_range)
            for bound in reaches(graph, bits, low), -reaches(graph, bits, high + 1):
                valid = graph.gate((valid, bound), AND)
            cut += bits
        pairs = [
            (graph.gate((ours, valid), AND), graph.gate((theirs, valid), AND))
            for ours, theirs in zip(got, wanted, strict=True)
            if ours != theirs
        ]
        self._require(self._equal(pairs, cut))

    def _equal(self, pairs: Iterable[Pair], sources: Iterable[int] = ()) -> bool:
        """Whether the pairs are equal, first taking `sources` as free, and then from the inputs."""
        if not (pairs := [(left, right) for left, right in pairs if left != right]):
            return True
        if time.monotonic() >= self._deadline:
            return False
        near = window(self._graph, pairs, set(map(abs, sources)))
        if (result := equal(self._graph, pairs, near, self._deadline)) is False:
            # The sources may depend on each other.
            seconds = (self._deadline - time.monotonic()) / 8
            result = equal(
                self._graph, pairs, window(self._graph, pairs), time.monotonic() + seconds
            )
        return bool(result)

    def _require(self, holds: bool) -> None:
        if not holds:
            raise UnprovedError(self._piece)

    def _value(self, number: int) -> Proved:
        self._require(number in self._values)
        return self._values[number]

    def _bit(self, number: int) -> Function:
        """A value that is 0 or 1."""
        value = self._value(number)
        self._require(BIT.low <= value.value_range.low and value.value_range.high <= BIT.high)
        return ~value.bits[0] if value.offset & 1 else value.bits[0]

    def _above(self, value: Proved, base: int, width: int) -> Literals:
        """The low `width` bits of the value minus `base`."""
        terms = [(self._literal(bit), 1 << place) for place, bit in enumerate(value.bits)]
        return add_up(self._graph, terms, value.offset - base, width)

    def _literal(self, function: Function) -> int:
        return self._graph.gate([self.literals[net] for net in function.inputs], function.table)

    def _name(self, bits: Iterable[Function], name: str) -> None:
        nets = {net for bit in bits for net in bit.inputs} - self._named
        self.names |= dict.fromkeys(nets, name)
        self._named |= nets
