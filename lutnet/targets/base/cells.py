"""The cells that a design is mapped to, and that each family writes in its own primitives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lutnet.boolean.circuit import ONE, ZERO, Nets
from lutnet.boolean.functions import FALSE, Function, nets_of
from lutnet.targets.base.family import Family

UNUSED = -1
"""The marker for the net of an output that nothing reads."""


class Table(NamedTuple):
    """One LUT, with one or two outputs."""

    layer: int
    functions: tuple[Function, ...]
    outputs: Nets

    @property
    def inputs(self) -> Nets:
        return self.functions[0].inputs if len(self.functions) == 1 else nets_of(*self.functions)

    @property
    def is_wire(self) -> bool:
        """Whether merging has left it with nothing to compute."""
        return self.functions[0].is_wire

    def rewired(self, rename: Callable[[int], int]) -> "Table":
        return self._replace(functions=_rewired(self.functions, rename))

    def luts(self, family: Family) -> int:
        return 0 if self.is_wire else 1 << max(0, len(self.inputs) - family.lut_inputs)


class Adder(NamedTuple):
    """A carry chain: `outputs` = `left` + `right` + `carry_in`, least significant bit first.

    There is one output for each position, and then the carry out.
    """

    layer: int
    left: tuple[Function, ...]
    right: tuple[Function, ...]
    carry_in: int
    outputs: Nets

    @property
    def inputs(self) -> Nets:
        return (self.carry_in, *nets_of(*self.left, *self.right))

    def rewired(self, rename: Callable[[int], int]) -> "Adder":
        left, right = _rewired(self.left, rename), _rewired(self.right, rename)
        return self._replace(left=left, right=right, carry_in=rename(self.carry_in))

    def luts(self, family: Family) -> int:
        carry_in, carry_out = self.carry_in != ZERO, self.outputs[-1] != UNUSED
        return family.chain.luts(len(self.left), carry_in=carry_in, carry_out=carry_out)

    def with_exit(self) -> "Adder":
        """Append a zero position to bring the carry out, if it and the last sum are both read."""
        if UNUSED in self.outputs[-2:]:
            return self
        left, right, outputs = (*self.left, FALSE), (*self.right, FALSE), (*self.outputs, UNUSED)
        return self._replace(left=left, right=right, outputs=outputs)

    def ends(self, family: Family) -> int:
        """The logic cells that placement adds at the chain's ends, beyond its LUTs."""
        if not family.chain.placer_adds_ends:
            return 0
        carries = {"carry_in": self.carry_in > ONE, "carry_out": self.outputs[-1] != UNUSED}
        return family.chain.placed(len(self.left), **carries) - len(self.left)


class MuxVoter(Table):
    """A majority voter made of a slice's wide multiplexer and the two LUTs in front of it.

    Each of those LUTs passes one copy on. A third LUT selects the first if that LUT's output agrees
    with the remaining copy, so it also detects an upset in the first LUT.
    """

    __slots__ = ()

    def luts(self, family: Family) -> int:
        return 3


def _rewired(functions: Sequence[Function], rename: Callable[[int], int]) -> tuple[Function, ...]:
    return tuple(Function(tuple(map(rename, inputs)), table) for inputs, table in functions)
