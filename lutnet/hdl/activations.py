"""Activations in hardware: the fast posit ones, a single shift, or a table."""

from typing import Any

import numpy as np
from amaranth.back import rtlil
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring

from lutnet.errors import LutnetError
from lutnet.hdl.verilog import to_verilog
from lutnet.numerics.activations import ways
from lutnet.numerics.formats import Format, parse_format

MOST_TABLE_BITS = 16


class Activation(wiring.Component):
    """`y` is the activation `name` of `x`, both codes of `number_format`. Combinational.

    For every code, NaR included, it equals `lutnet.numerics.activations.ways(name, format)[way]`.
    """

    def __init__(self, name: str, number_format: Format | str, way: str = "fast") -> None:
        self.name, self.number_format, self.way = name, parse_format(number_format), way
        known, bits = ways(name, self.number_format), self.number_format.bits
        if way not in known:
            raise LutnetError(
                f"{name} in {self.number_format} has no implementation {way!r}: "
                f"choose {' or '.join(known)}."
            )
        if way == "table" and bits > MOST_TABLE_BITS:
            raise LutnetError(f"A table takes at most {MOST_TABLE_BITS} bits, not {bits}.")
        self.model = known[way]
        super().__init__({"x": wiring.In(bits), "y": wiring.Out(bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self.way == "table":
            y = _table(m, self.x, self.model(self.number_format.codes()))
        else:
            y = _SHORTCUTS[self.name](self.x, self.way == "fast")
        m.d.comb += self.y.eq(y)
        return m

    def verilog(self, module: str) -> str:
        text = to_verilog(rtlil.convert(self, name=module, emit_src=False))
        return f"// {self.name} in {self.number_format} ({self.way}). Made by lutnet.\n{text}"


def _sigmoid(x: Value, rounded: bool) -> Value:
    quarter = Cat(x[2:-1], ~x[-1])
    is_nar = x[-1] & ~x[:-1].any()
    return Cat(quarter + x[1] if rounded else Cat(quarter, 0), is_nar)


def _elu(x: Value, fast: bool) -> Value:
    """fastELU's five steps reduce to 2 * ((x - 3) >> 2), clamped at -1.0. Code -1 gives 0."""
    is_real = x[:-1].any()
    if not fast:
        return Mux(x[-1], Cat(x[1:-1], is_real, 1), x)
    quarter = x[2:-1]
    lowered = (quarter - (quarter.any() & ~x[:2].all()))[: len(quarter)]
    return Mux(x[-1], Mux(x[:-1].all(), 0, Cat(0, lowered, is_real, 1)), x)


_SHORTCUTS = {"sigmoid": _sigmoid, "elu": _elu}


def _table(m: Module, x: Value, entries: np.ndarray) -> Value:
    """A decision diagram. A smooth curve repeats most parts of its table, and each is built once,
    which spares synthesis a multiplexer for every entry."""
    nodes: list[Value] = [Const(0, 1), Const(1, 1)]
    level = entries >> np.arange(len(x))[:, None] & 1
    for bit in x:
        pairs, places = np.unique(level.reshape(-1, 2), axis=0, return_inverse=True)
        numbers = []
        for low, high in pairs.tolist():
            numbers.append(low if low == high else len(nodes))
            if low != high:
                nodes.append(Signal(name=f"n{len(nodes)}"))
                m.d.comb += nodes[-1].eq(Mux(bit, nodes[high], nodes[low]))
        level = np.array(numbers)[places.ravel()]
    return Cat(nodes[number] for number in level.tolist())
