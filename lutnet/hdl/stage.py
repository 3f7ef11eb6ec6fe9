"""What the stages of a streaming core are made of."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import and_
from typing import Any

from amaranth.hdl import Cat, Const, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from lutnet.hdl.core import Core
from lutnet.netlist.folding import Plan
from lutnet.netlist.network import Block
from lutnet.netlist.stages import Link
from lutnet.netlist.streams.memories import Style


class Stage(Component):
    """Takes one feature map on `i` and gives the next on `o`: a pixel a beat, channel 0 lowest.

    Only its control is reset.
    """

    i: Any
    o: Any

    def __init__(self, link: Link, gives: Sequence[int], registers: int, whole: Plan) -> None:
        self.reads, self.gives = link.widths, gives
        self.family, self.goal, self.registers = whole.family, whole.goal, registers
        self.runs = Signal(name="runs")
        """Low while a result waits, which stops every register on the way to it."""
        pixels = {
            "i": In(stream.Signature(sum(self.reads))),
            "o": Out(stream.Signature(sum(gives))),
        }
        super().__init__(pixels)

    def compute(
        self, m: Module, name: str, logic: Block, clocks: int, *inputs: Value
    ) -> list[Value]:
        """The outputs of `logic`, as the mapper builds it, `clocks` clocks later."""
        core = Core(logic, family=self.family, goal=self.goal, pipeline=clocks)
        m.submodules[name] = EnableInserter(self.runs)(core)
        m.d.comb += core.x.eq(Cat(*inputs))
        values, coding = logic.ports()["y"]
        words = split(core.y, [coding.width] * len(values))
        return [word.as_signed() for word in words] if coding.signed else words

    def later(
        self, m: Module, name: str, value: Value, clocks: int, *, reset: bool = False
    ) -> Value:
        for clock in range(clocks):
            value = register(m, f"{name}{clock + 1}", value, self.runs, reset=reset)
        return value

    def pixel(self, words: Sequence[Value]) -> Value:
        return Cat(map(resized, words, self.gives))


def split(value: Value, widths: Sequence[int]) -> list[Value]:
    ends = accumulate(widths)
    return [value[end - width : end] for end, width in zip(ends, widths, strict=True)]


def resized(value: Value, width: int) -> Value:
    spare = value[-1] if value.shape().signed else Const(0, 1)
    return Cat(value, spare.replicate(max(0, width - len(value))))[:width]


def register(m: Module, name: str, value: Value, enable: Value, *, reset: bool = False) -> Signal:
    held = Signal(len(value), name=name, reset_less=not reset)
    with m.If(enable):
        m.d.sync += held.eq(value)
    return held


def memory(
    m: Module, name: str, style: Style, width: int, depth: int, init: Sequence[int] = ()
) -> Memory:
    # A word that is read while being written is never used, so synthesis need not add collision
    # logic.
    attributes = {"ram_style": style, "no_rw_check": 1}
    m.submodules[name] = made = Memory(shape=width, depth=depth, init=init, attrs=attributes)
    return made


def lookup(index: Value, table: Sequence[int]) -> Value:
    """The entry at `index`. It suits a table with few entries that differ from the rest."""
    [(usual, _)] = Counter(table).most_common(1)
    result: Value = Const(usual)
    for place, entry in enumerate(table):
        if entry != usual:
            result = Mux(index == place, entry, result)
    return result


class Loops:
    """Nested counters, the outermost first, which take one step whenever `step` is high."""

    def __init__(self, m: Module, step: Value, **extents: int) -> None:
        self._m, self._step = m, step
        self._extents = {name: extent for name, extent in extents.items() if extent > 1}
        self.index: dict[str, Value] = {name: Const(0, 0) for name in extents}
        self._ends: dict[str, Value] = {}
        for name, extent in reversed(self._extents.items()):
            index = self.index[name] = Signal(range(extent), name=name)
            # Counting up, the first value with all these bits set is the last.
            last = Cat(bit for place, bit in enumerate(index) if extent - 1 >> place & 1).all()
            with m.If(step & self.at_end(*self._ends)):
                m.d.sync += index.eq(Mux(last, 0, index + 1) if extent & extent - 1 else index + 1)
            self._ends[name] = last

    def at_end(self, *names: str) -> Value:
        return reduce(and_, (self._ends[n] for n in names if n in self._extents), Const(1))

    def at_start(self, *names: str) -> Value:
        return ~Cat(Const(0, 1), *(self.index[name] for name in names)).any()

    def ends(self, name: str) -> Value:
        """Whether this loop, and every loop inside it, is at its end."""
        names = list(self.index)
        return self.at_end(*names[names.index(name) :])

    def linear(self, name: str, width: int, start: int = 0, lap: int = 0, **strides: int) -> Signal:
        """`start` plus each index times its stride, plus `lap` for each whole pass; it wraps."""
        total = Signal(width, name=name, init=start % (1 << width))
        rewind = sum(strides.get(loop, 0) * (n - 1) for loop, n in self._extents.items())
        change: Value = Const((lap - rewind) % (1 << width), width)
        for loop, extent in self._extents.items():
            rewind -= strides.get(loop, 0) * (extent - 1)
            forward = (strides.get(loop, 0) - rewind) % (1 << width)
            change = Mux(self._ends[loop], change, Const(forward, width))
        with self._m.If(self._step):
            self._m.d.sync += total.eq(total + change)
        return total
