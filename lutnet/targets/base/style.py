"""Tables and carry chains as plain expressions, and the base of each family's primitives."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from amaranth.hdl import Cat, Const, Instance, Module, Signal, Value

from lutnet.boolean.circuit import ZERO
from lutnet.boolean.functions import Function, apply, literal
from lutnet.targets.base.cells import UNUSED, Adder, MuxVoter, Table

LOW, HIGH = Const(0, 1), Const(1, 1)
NUMBERED_PINS = ("I0", "I1", "I2", "I3", "I4", "I5")


class Portable:
    """Adds cells to module `m`. `wire` gives the Value of a net."""

    has_primitives = False
    header = ""
    """Lines for the top of the Verilog file."""
    redundant_wire: ClassVar[dict[str, int]] = {}
    """The attributes of a triplicated net, where `keep_hierarchy` does not keep copies apart."""
    redundant_register: ClassVar[dict[str, int]] = {}
    clear_needs_enable = False
    """Whether a flip-flop's clear works only when it is enabled, so a gate must OR the two."""
    longest_shift = 0
    """The most flip-flops that `shift` can put in one LUT."""

    def __init__(self, m: Module, wire: Callable[[int], Value]) -> None:
        self.m = m
        self.wire = wire

    def table(self, table: Table) -> None:
        (function,), (net,) = table.functions, table.outputs
        if function.is_wire:
            self.m.d.comb += self.wire(net).eq(self.expression(function))
        else:
            self.lut(f"L{net}", function, self.wire(net))

    def lut(self, name: str, function: Function, output: Value) -> None:
        self.m.d.comb += output.eq(self.expression(function))

    def adder(self, adder: Adder) -> None:
        # Written as a subtraction, so that synthesis cannot swap the operands. The carry chain then
        # takes the left-hand wires directly, and each position needs one LUT.
        carry = self.wire(adder.carry_in)
        left = Cat(carry, *map(self.expression, adder.left), HIGH)
        right = Cat(~carry, *(self.expression(~addend) for addend in adder.right), LOW)
        self.m.d.comb += Cat(self.outputs(adder)).eq((left - right)[1:])

    def shift(self, source: int, enable: Value, length: int, output: int) -> None:
        raise NotImplementedError

    def expression(self, function: Function) -> Value:
        if not function.inputs:
            return Const(function.table, 1)
        index = [self.wire(net) for net in function.inputs]
        if len(index) == 1:
            return index[0] if function.is_wire else ~index[0]
        table: Value = Const(function.table, 1 << len(index))
        if len(index) > 4:
            # Picking the byte first spares Yosys a wide shifter, which takes it far longer.
            table, index = table.bit_select(Cat(Const(0, 3), *index[3:]), 8), index[:3]
        return table.bit_select(Cat(index), 1)

    def add(self, name: str, primitive: str, /, **connections: Any) -> None:
        self.m.submodules[name] = Instance(primitive, **connections)

    def pins(self, names: Sequence[str], nets: Sequence[int]) -> dict[str, Value]:
        """Connections for input pins in order, with those left over tied low."""
        wires = map(self.wire, padded(nets, len(names)))
        return {f"i_{name}": wire for name, wire in zip(names, wires, strict=True)}

    def outputs(self, adder: Adder) -> list[Value]:
        """A signal for every output, since lint objects to a pin that is left open."""
        return [
            Signal(name=f"{adder_name(adder)}_O{place}") if net == UNUSED else self.wire(net)
            for place, net in enumerate(adder.outputs)
        ]


class WideMuxes(Portable):
    """Four-input LUTs, which the slice's own multiplexers join into five and six inputs."""

    has_primitives = True

    def table(self, table: Table) -> None:
        if not isinstance(table, MuxVoter):
            return super().table(table)
        (first, second, third), name = table.inputs, f"L{table.outputs[0]}"
        low, high, agree = (Signal(name=f"{name}{part}_O") for part in "ABS")
        self.lut(f"{name}A", literal(third), low)
        self.lut(f"{name}B", literal(first), high)
        # On ECP5 the high LUT's output can be read as well as the multiplexer's, but the low LUT's
        # cannot.
        behind = type(self)(self.m, lambda net: high if net == first else self.wire(net))
        behind.lut(f"{name}S", ~differ(literal(first), literal(second)), agree)
        self.mux(name, 5, agree, low, high, self.wire(table.outputs[0]))

    def lut(self, name: str, function: Function, output: Value) -> None:
        self._tree(name, function.inputs, function.table, output)

    def _tree(self, name: str, nets: Sequence[int], table: int, output: Value) -> None:
        if len(nets) <= 4:
            self.lut4(name, nets, init_of(Function(tuple(nets), table), nets, 4), output)
            return
        halves = Signal(name=f"{name}A_O"), Signal(name=f"{name}B_O")
        high, low = divmod(table, 1 << (1 << len(nets) - 1))
        self._tree(f"{name}A", nets[:-1], low, halves[0])
        self._tree(f"{name}B", nets[:-1], high, halves[1])
        self.mux(name, len(nets), self.wire(nets[-1]), *halves, output)

    def lut4(self, name: str, nets: Sequence[int], init: Const, output: Value) -> None:
        raise NotImplementedError

    def mux(self, name: str, size: int, select: Value, low: Value, high: Value, out: Value) -> None:
        raise NotImplementedError


def adder_name(adder: Adder) -> str:
    return f"A{max(adder.outputs)}"


def differ(left: Function, right: Function) -> Function:
    """The propagate signal of an adder position. Where it is 0, the carry out is either addend."""
    return apply(0b0110, (left, right))


def padded(nets: Sequence[int], count: int) -> list[int]:
    return [*nets, *[ZERO] * (count - len(nets))]


def init_of(function: Function, nets: Sequence[int], pins: int) -> Const:
    """The INIT value of a LUT with `pins` inputs, the first of which are on `nets`."""
    return Const(function.over(padded(nets, pins)), 1 << pins)
